/* Seccomp programs: ours are compiled at build time, and any other once, into a cache. */
#pragma once

#include <linux/filter.h>

#include "base/file.h"
#include "spec/oci/config.h"
#include "spec/seccomp/owners.h"

/* PROGRAM is empty if the config has no filter. */
int filter_get(struct arena *arena, const struct oci_seccomp *seccomp, struct sock_fprog *program,
	       struct err *err);

/* The variant of our own profile that SECCOMP is, or -1. */
int filter_variant(const struct oci_seccomp *seccomp);

/* The flags for seccomp(2); filter_get refuses those that this passes over. */
unsigned filter_flags(const struct oci_seccomp *seccomp);

/* Everything that decides the program, as text: two filters with one key are the same. NULL without memory.
 */
const char *filter_key(struct arena *arena, const struct oci_seccomp *seccomp);

/* Written by generate/filters.c; the last key is NULL. */
struct built_filter {
	const char *key;
	struct sock_fprog program;
};

extern const struct built_filter built_filters[];
extern const struct chown_calls built_chown_calls[2];
