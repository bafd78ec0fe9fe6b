/* git's object ids. */
#pragma once

#include <stdint.h>

#include "base/file.h"

enum {
	GIT_SHA1_LEN = 20,
	GIT_SHA256_LEN = 32,
};

/* A SHA-1 is followed by zeros. */
struct git_id {
	uint8_t bytes[GIT_SHA256_LEN];
};

/* The hash of PREFIX's bytes and then CONTENT's. */
struct git_id git_hash(size_t hash_len, struct bytes prefix, struct bytes content);
struct git_id git_blob_id(size_t hash_len, struct bytes content);
const char *git_id_text(struct arena *arena, struct git_id id, size_t hash_len);
