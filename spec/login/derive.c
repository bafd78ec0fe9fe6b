#include "spec/login/derive.h"

#include <string.h>

#include "spec/git/hash.h"

static struct git_id block(struct arena *arena, const char *seed, const char *label, size_t number)
{
	const char *key = arena_printf(arena, "%zu %s", number, seed);

	return git_hash(GIT_SHA256_LEN, (struct bytes){ key, strlen(key) + 1 },
			(struct bytes){ label, strlen(label) });
}

const uint8_t *derive_bytes(struct arena *arena, const char *seed, const char *label, size_t len)
{
	uint8_t *bytes = arena_alloc(arena, len + GIT_SHA256_LEN);

	for (size_t at = 0; at < len; at += GIT_SHA256_LEN)
		memcpy(bytes + at, block(arena, seed, label, at).bytes, GIT_SHA256_LEN);
	return bytes;
}

const char *derive_hex(struct arena *arena, const char *seed, const char *label, size_t digits)
{
	return git_id_text(arena, block(arena, seed, label, 0), digits / 2);
}
