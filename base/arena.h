/*
 * Memory for data that lives and dies together: a policy, a config, a parsed document. Allocation never
 * returns NULL: when memory runs out the process exits 125, which closes the sandbox.
 */
#pragma once

#include <stddef.h>

#include "base/err.h"

/* The zero value is an empty arena. */
struct arena {
	struct arena_block *blocks;
};

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
/* Copies LEN bytes and adds a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t len) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) printf_like(2)
	__attribute__((returns_nonnull));
void arena_free(struct arena *arena);
/* Overwrites everything, then frees it. For an arena that held secrets. */
void arena_wipe(struct arena *arena);

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define auto_arena __attribute__((cleanup(arena_free)))
