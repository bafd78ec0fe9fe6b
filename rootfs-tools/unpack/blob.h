/* A run of bytes in a file, or all that comes down a pipe. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

enum {
	BLOB_CHUNK = 256 << 10
};

struct blob {
	int fd;
	bool stream; /* then `offset` and `size` do not count */
	uint64_t offset, size;
};

/* As read(2). What it returns is taken from the front of BLOB. */
static inline ssize_t blob_read(struct blob *blob, void *buffer, size_t size)
{
	if (blob->stream)
		return TEMP_FAILURE_RETRY(read(blob->fd, buffer, size));
	ssize_t got = pread(blob->fd, buffer, size < blob->size ? size : blob->size, (off_t)blob->offset);

	if (got > 0) {
		blob->offset += (uint64_t)got;
		blob->size -= (uint64_t)got;
	}
	return got;
}
