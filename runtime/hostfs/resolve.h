/* Follows a path on the host one name at a time, to learn where it leads and which links it passes. */
#pragma once

#include <sys/types.h>

#include "spec/paths/view.h"

struct resolved {
	const char *path; /* link-free. If it is absent, where it would be */
	enum path_kind kind;
	bool blocked;	       /* `path` is a folder on the way that cannot be searched */
	bool loops;	       /* the links end at no name, or never, so `path` means nothing */
	struct pairlist links; /* each link passed: its link-free path, and its text */
};

/* Remembers its last answers, so that neighbours cost one system call each. Start from { .arena = ARENA }. */
struct resolver {
	struct arena *arena;
	const char *folder, *absent;
};

/* PATH is absolute, and may hold "..", which is taken as the kernel takes it. */
struct resolved resolve_path(struct resolver *resolver, const char *path);

enum path_kind kind_of_mode(mode_t mode);

/* False if it cannot be read. */
bool folder_is_empty(const char *path);
