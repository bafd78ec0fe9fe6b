/* The id maps of a user namespace. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

/* What root starts runs under host ids from here up, which own nothing. systemd's ranges end just below. */
enum {
	UNOWNED_ID_FIRST = 0x70000000,
	UNOWNED_ID_COUNT = 65536
};

struct id_range {
	uint32_t inside, outside, count;
};

struct id_map VEC_OF(struct id_range);

/* Whether some range holds the id INSIDE; if so, and OUTSIDE is not NULL, the id that it stands for. */
bool id_map_lookup(const struct id_map *map, uint32_t inside, uint32_t *outside);

/* Writes PID's maps: directly where the kernel lets us, and through newuidmap and newgidmap for subordinate
 * ids. */
int id_map_write(pid_t pid, const struct id_map *uids, const struct id_map *gids, struct err *err);
