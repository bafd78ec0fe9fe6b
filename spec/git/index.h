/* git's index, versions 2 to 4, for the one thing in it that makes git enter another repository. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	GIT_SHA1_LEN = 20,
	GIT_SHA256_LEN = 32,
	GIT_LINKS_MAX = 4096
};

/*
 * Appends the path of each submodule entry to PATHS. Returns false if the list may be incomplete: the index
 * is damaged or newer, or has more than GIT_LINKS_MAX of them. INDEX need not end in a NUL.
 * A split index leaves the name of a replaced entry to its shared half; such a path is "".
 */
bool git_index_links(struct arena *arena, struct bytes index, size_t hash_len, struct strlist *paths);
