/* The way to a container's files as its command sees them, with every volume, protection and guard in place.
 */
#pragma once

#include "rootfs-tools/store/helper.h"
#include "runtime/cli/command.h"
#include "runtime/container/store.h"

struct door {
	struct doorway way;
	pid_t keeper; /* for a container that is not running: the process that keeps its files mounted */
	int channel, lock;
	struct strlist fleeting; /* of an idle container: the device numbers of its own tmpfs mounts */
};

#define DOOR_INIT                     \
	{                             \
		{ -1, -1 }, 0, -1, -1 \
	}

int door_open(struct arena *arena, const struct state *state, struct door *door, struct err *err);
/* Waits until the guard has dealt with what was written. */
void door_close(struct door *door);
#define auto_door __attribute__((cleanup(door_close)))

/* Whether its files have the owners of --userns=keep-id. */
bool container_keeps_id(struct arena *arena, const struct state *state);
