/* What -v, --mount, --tmpfs and --device ask for, in podman's spellings. */
#pragma once

#include "base/vec.h"

enum volume_kind {
	VOLUME_BIND,
	VOLUME_TMPFS,
	VOLUME_DEVICE
};

struct volume {
	enum volume_kind kind;
	const char *origin; /* the flag with its value, for messages */
	const char *source; /* a host path: as typed, and canonical once surveyed. NULL for a tmpfs */
	const char *target; /* clean and absolute */
	bool managed;	    /* a named or an anonymous volume, whose `source` is found at the start */
	const char *name;   /* of a named one */
	bool read_only, no_exec;
	bool suid, dev;
	bool shallow;	     /* a bind without its submounts */
	bool no_copy;	     /* a tmpfs or a managed volume that does not take the image's files */
	struct strlist data; /* a tmpfs's size=, mode= and the like */
};

struct volumes VEC_OF(struct volume);

/* Each appends to VOLUMES, and refuses a target that is there already. */
int volume_parse_bind(struct arena *arena, const char *text, struct volumes *volumes, struct err *err);
int volume_parse_mount(struct arena *arena, const char *text, struct volumes *volumes, struct err *err);
int volume_parse_tmpfs(struct arena *arena, const char *text, struct volumes *volumes, struct err *err);
int volume_parse_device(struct arena *arena, const char *text, struct volumes *volumes, struct err *err);

/* A letter or a digit, and then those and "_.-". */
int volume_check_name(const char *name, struct err *err);

/* The innermost bind, other than the root, that holds TARGET and is not on it; or NULL. */
const struct volume *volume_around(const struct volumes *volumes, const char *target);

/* The volume on TARGET, or NULL. */
const struct volume *volume_at(const struct volumes *volumes, const char *target);
