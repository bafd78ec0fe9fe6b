/* A queue of bytes on the heap. The zero value is empty. When memory runs out the process exits. */
#pragma once

#include "base/file.h"

struct buffer {
	char *data; /* the first byte not yet taken */
	size_t len;
	char *block;
	size_t size;
};

/* Room for LEN more bytes; add what was written there to `len`. */
char *buffer_room(struct buffer *buffer, size_t len);
void buffer_add(struct buffer *buffer, struct bytes bytes);
void buffer_add_text(struct buffer *buffer, const char *text);
/* Takes LEN bytes from the front. */
void buffer_drop(struct buffer *buffer, size_t len);
void buffer_free(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
	return (struct bytes){ buffer->data ? buffer->data : "", buffer->len };
}

void *heap_zeroed(size_t size);

#define auto_buffer __attribute__((cleanup(buffer_free)))
