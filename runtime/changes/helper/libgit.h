/*
 * libgit2 sits behind this file. It is given bytes and scratch files, and never opens a repository, so no
 * setting, attribute or hook has a say. SCRATCH is a folder of ours. It knows only SHA-1.
 */
#pragma once

#include "base/file.h"

struct hunks {
	struct bytes text; /* from the first "@@", or "GIT binary patch" */
	size_t added, removed;
	bool binary;
};

int libgit_diff(struct arena *arena, struct bytes from, struct bytes to, unsigned context,
		struct hunks *hunks, struct err *err);

/* These two have no data if the changes collide, or cannot be merged. */
struct bytes libgit_merge_text(struct arena *arena, struct bytes base, struct bytes ours,
			       struct bytes theirs);
/* OURS with each entry that differs between BASE and THEIRS. One that ours has changed too stays, and counts.
 */
struct bytes libgit_merge_index(struct arena *arena, const char *scratch, const struct bytes sides[3],
				size_t *collisions);

/* Whether the loose object in the folder OBJECTS has the hash ID. */
bool libgit_verify_loose(const char *objects, const char *id);
/* Hashes all of the pack in FD, and leaves it with an index in SCRATCH. Returns their name, less its ending.
 */
const char *libgit_index_pack(struct arena *arena, const char *scratch, int fd);

bool libgit_has_object(const char *objects, const char *id);
bool libgit_is_ref_name(const char *name);
