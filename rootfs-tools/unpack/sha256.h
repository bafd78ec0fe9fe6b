/* Digests. libcrypto sits behind this file. */
#pragma once

#include "base/file.h"
#include "rootfs-tools/unpack/blob.h"

struct digest {
	char hex[65];
};

int sha256_bytes(struct bytes bytes, struct digest *digest, struct err *err);

/* Reads BLOB to its end, and passes it on to COPY unless that is -1. Gives -EPIPE if COPY's reader is gone.
 */
int sha256_blob(struct blob blob, int copy, struct digest *digest, uint64_t *size, struct err *err);

/* WHAT names the content for the message. */
int digest_check(const struct digest *digest, const char *expected, const char *what, struct err *err);
