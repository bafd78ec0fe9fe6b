/* The bounded writer behind every builder. A write that does not fit is dropped and sets `overrun`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct writer {
	uint8_t *bytes;
	size_t size, len;
	bool overrun;
};

static inline struct writer writer_of(void *bytes, size_t size)
{
	return (struct writer){ .bytes = bytes, .size = size };
}

static inline void put_bytes(struct writer *writer, const void *bytes, size_t len)
{
	if (len > writer->size - writer->len)
		writer->overrun = true;
	if (writer->overrun || len == 0)
		return;
	memcpy(writer->bytes + writer->len, bytes, len);
	writer->len += len;
}

static inline void put_text(struct writer *writer, const char *text)
{
	put_bytes(writer, text, strlen(text));
}

/* A big-endian number of SIZE bytes, at most 4. */
static inline void put_uint(struct writer *writer, uint32_t value, size_t size)
{
	while (size-- > 0)
		put_bytes(writer, &(uint8_t){ (uint8_t)(value >> 8 * size) }, 1);
}

/* The length written, or 0 if something did not fit. */
static inline size_t writer_finish(const struct writer *writer)
{
	return writer->overrun ? 0 : writer->len;
}
