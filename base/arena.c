#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	BLOCK_SIZE = 32 * 1024,
	MAPPED_SIZE = 512 * 1024, /* a page that is never used costs nothing */
};

struct arena_block {
	struct arena_block *next;
	size_t size, used;
	alignas(max_align_t) char bytes[];
};

static struct arena *last_withheld;

static void *checked(void *memory)
{
	if (memory)
		return memory;
	say("out of memory");
	_exit(EXIT_HEDGEROW);
}

static void *map_block(size_t size)
{
	void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return block == MAP_FAILED ? NULL : block;
}

/* A large block goes second in the list, so that the first one's free space stays in use. */
static struct arena_block *add_block(struct arena *arena, size_t need)
{
	size_t usual = arena->mapped ? MAPPED_SIZE : BLOCK_SIZE, size = need > usual / 4 ? need : usual;
	struct arena_block *block = checked(
		size < SIZE_MAX / 4 ? (arena->mapped ? map_block : malloc)(sizeof(*block) + size) : NULL);
	struct arena_block **link = size == need && arena->blocks ? &arena->blocks->next : &arena->blocks;

	*block = (struct arena_block){ .next = *link, .size = size };
	*link = block;
	ASAN_POISON_MEMORY_REGION(block->bytes, size);
	return block;
}

static size_t padded(size_t size)
{
	return size < SIZE_MAX / 4 ? (size | (alignof(max_align_t) - 1)) + 1 : SIZE_MAX;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size_t need = padded(size);
	struct arena_block *block = arena->blocks;

	if (!block || block->size - block->used < need)
		block = add_block(arena, need);
	char *memory = block->bytes + block->used;

	block->used += need;
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return arena->mapped ? memory : memset(memory, 0, size);
}

void arena_trim(struct arena *arena, void *memory, size_t size, size_t kept)
{
	struct arena_block *block = arena->blocks;

	if ((char *)memory + padded(size) != block->bytes + block->used)
		return;
	block->used -= padded(size) - padded(kept);
	ASAN_POISON_MEMORY_REGION((char *)memory + kept, size - kept);
}

char *arena_copy(struct arena *arena, const void *bytes, size_t len)
{
	char *copy = arena_alloc(arena, len + 1);

	return len ? memcpy(copy, bytes, len) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	char usual[256];
	va_list args;

	va_start(args, format);
	int len = vsnprintf(usual, sizeof(usual), format, args);
	va_end(args);
	if (len >= 0 && (size_t)len < sizeof(usual)) {
		char *copy = arena_copy(arena, usual, (size_t)len);

		explicit_bzero(usual, (size_t)len);
		return copy;
	}
	explicit_bzero(usual, sizeof(usual));
	size_t size = len < 0 ? SIZE_MAX : (size_t)len + 1;
	char *text = arena_alloc(arena, size);

	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

size_t arena_size(const struct arena *arena)
{
	size_t size = 0;

	for (const struct arena_block *block = arena->blocks; block; block = block->next)
		size += block->used;
	return size;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		ASAN_UNPOISON_MEMORY_REGION(block->bytes, block->size);
		if (arena->mapped && munmap(block, sizeof(*block) + block->size) == 0)
			continue;
		explicit_bzero(block->bytes, block->used);
		if (!arena->mapped)
			free(block);
	}
}

struct arena *arena_withheld(void)
{
	struct arena *arena = checked(malloc(sizeof(*arena)));

	*arena = (struct arena){ .mapped = true, .earlier = last_withheld };
	return last_withheld = arena;
}

static bool holds(const struct arena *arena, const void *address)
{
	for (const struct arena_block *block = arena->blocks; block; block = block->next)
		if ((uintptr_t)address - (uintptr_t)block->bytes < block->used)
			return true;
	return false;
}

void arena_free_withheld(const void *spared)
{
	for (struct arena *arena = last_withheld; arena; arena = arena->earlier)
		if (!holds(arena, spared))
			arena_free(arena);
}
