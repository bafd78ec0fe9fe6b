/* Where an HTTP/1 message's body starts and ends. http-parser sits behind this file. */
#pragma once

#include "netns/intercept/buffer.h"
#include "netns/wire/reader.h"

enum message_kind {
	MESSAGE_REQUEST,
	MESSAGE_RESPONSE,
	MESSAGE_RESPONSE_TO_HEAD
};

struct framing {
	/* Known after framing_start. With neither a length nor chunks, a response lasts until the stream
	 * ends. */
	bool chunked, has_length, keep_alive;
	uint64_t length;
	unsigned status;
	bool done;

	enum message_kind kind;
	struct buffer *content;
	uint64_t parser[8]; /* room for the library's state, since its header's names clash with ours */
};

/* HEAD is whole. Each of these returns NULL, or what is wrong with the message. */
const char *framing_start(struct framing *framing, enum message_kind kind, struct bytes head);
/* Moves the body's bytes from IN to CONTENT, without chunk headers or trailers. What follows the body stays.
 */
const char *framing_read(struct framing *framing, struct buffer *in, struct buffer *content);
/* The stream ended. */
const char *framing_end(struct framing *framing);

/* Appends CONTENT to OUT in the message's framing, and the last chunk if the message is done. */
void framing_write(const struct framing *framing, struct bytes content, struct buffer *out);
