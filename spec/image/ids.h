/* The host ids that stand for an image's owners. */
#pragma once

#include "base/idmap.h"

/* The zero value is one id: the user's own stands for every owner. */
struct id_space {
	bool unowned; /* real root's: owner N is UNOWNED_ID_FIRST + N */
	/* A subordinate range: owner 0 is the user, and owner N is start + N - 1. */
	uint32_t uid_start, gid_start, count;
};

struct id_maps {
	struct id_map uids, gids;
};

/* How many owners the space tells apart. */
uint32_t id_space_size(const struct id_space *space);

/* "one", "root" or "UID_START-GID_START-COUNT". */
const char *id_space_format(struct arena *arena, const struct id_space *space);
bool id_space_parse(const char *text, struct id_space *space);

/* The longest range that subuid and subgid, given as text, grant to the user NAME (or NULL) or UID. */
struct id_space id_space_from_subids(const char *subuid, const char *subgid, const char *name, uint32_t uid);

struct id_pair {
	uint32_t uid, gid;
};

/* From "UID:GID" in digits. What is missing, TEXT itself too, gives 0. */
struct id_pair id_pair_parse(const char *text);

/* The maps in which the user, OWN outside, appears as INSIDE; the other ids keep their order around that. */
struct id_maps id_space_maps(struct arena *arena, const struct id_space *space, struct id_pair own,
			     struct id_pair inside);

/* What OWNER, in the maps where the user is KEPT, is called in those where the user is 0. */
uint32_t id_shift(uint32_t owner, uint32_t kept);
