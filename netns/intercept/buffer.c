#include "netns/intercept/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *heap_zeroed(size_t size)
{
	void *block = calloc(1, size);

	if (!block)
		_exit(EXIT_HEDGEROW);
	return block;
}

char *buffer_room(struct buffer *buffer, size_t len)
{
	size_t need = buffer->len + len;

	if (buffer->block && (size_t)(buffer->data - buffer->block) + need <= buffer->size)
		return buffer->data + buffer->len;
	if (buffer->block)
		memmove(buffer->block, buffer->data, buffer->len);
	if (!buffer->block || need + need / 16 > buffer->size) {
		buffer->size = need + need / 4 + 64;
		buffer->block = realloc(buffer->block, buffer->size); // NOLINT: failure ends the process
		if (!buffer->block)
			_exit(EXIT_HEDGEROW);
	}
	buffer->data = buffer->block;
	return buffer->data + buffer->len;
}

void buffer_add(struct buffer *buffer, struct bytes bytes)
{
	if (bytes.len == 0)
		return;
	memcpy(buffer_room(buffer, bytes.len), bytes.data, bytes.len);
	buffer->len += bytes.len;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, (struct bytes){ text, strlen(text) });
}

void buffer_drop(struct buffer *buffer, size_t len)
{
	buffer->len -= len;
	buffer->data = buffer->len ? buffer->data + len : buffer->block;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->block);
	*buffer = (struct buffer){ 0 };
}
