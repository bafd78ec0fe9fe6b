#include "spec/git/hash.h"

#include <sha1.h>
#include <sha2.h>
#include <stdio.h>

struct git_id git_hash(size_t hash_len, struct bytes prefix, struct bytes content)
{
	struct git_id id = { 0 };
	SHA1_CTX old;
	SHA2_CTX new;

	if (hash_len == GIT_SHA1_LEN) {
		SHA1Init(&old);
		SHA1Update(&old, (const uint8_t *)prefix.data, prefix.len);
		SHA1Update(&old, (const uint8_t *)content.data, content.len);
		SHA1Final(id.bytes, &old);
	} else {
		SHA256Init(&new);
		SHA256Update(&new, (const uint8_t *)prefix.data, prefix.len);
		SHA256Update(&new, (const uint8_t *)content.data, content.len);
		SHA256Final(id.bytes, &new);
	}
	return id;
}

struct git_id git_blob_id(size_t hash_len, struct bytes content)
{
	char header[32];
	int len = snprintf(header, sizeof(header), "blob %zu", content.len);

	return git_hash(hash_len, (struct bytes){ header, (size_t)len + 1 }, content);
}

const char *git_id_text(struct arena *arena, struct git_id id, size_t hash_len)
{
	char *text = arena_alloc(arena, 2 * hash_len + 1);

	for (size_t i = 0; i < hash_len; i++)
		snprintf(text + 2 * i, 3, "%02x", id.bytes[i]);
	return text;
}
