/*
 * Memory for data that lives and dies together: a policy, a config, a parsed document. Allocation never
 * returns NULL: when memory runs out the process exits 125, which closes the sandbox.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/err.h"

/* The zero value is an empty arena. */
struct arena {
	struct arena_block *blocks;
	bool mapped;	       /* it has mappings of its own, where a page costs nothing until it is used */
	struct arena *earlier; /* the withheld one before it */
};

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
/* Copies LEN bytes and adds a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t len) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) printf_like(2)
	__attribute__((returns_nonnull));
/* Gives back all but KEPT of the SIZE bytes at MEMORY, if nothing was allocated since. The rest is still
 * zero. */
void arena_trim(struct arena *arena, void *memory, size_t size, size_t kept);
/* The bytes that it has handed out. */
size_t arena_size(const struct arena *arena);
/* No byte of what it held stays in the process. */
void arena_free(struct arena *arena);

/*
 * A new arena that children do not keep: see child_forget. It has mappings of its own, so a pointer into it
 * faults from then on. Only the main thread may call this.
 */
struct arena *arena_withheld(void) __attribute__((returns_nonnull));
/* Frees each of those, but for the one that SPARED points into. */
void arena_free_withheld(const void *spared);

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define auto_arena __attribute__((cleanup(arena_free)))
