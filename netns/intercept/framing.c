#include "netns/intercept/framing.h"

#include <http_parser.h>
#include <stdio.h>

enum {
	SKIP_BODY = 1
};

_Static_assert(sizeof(http_parser) <= sizeof((struct framing){ 0 }.parser), "the parser's state fits");

static int on_headers_complete(http_parser *parser)
{
	struct framing *framing = parser->data;
	unsigned status = parser->status_code;

	framing->status = status;
	if (framing->kind == MESSAGE_RESPONSE_TO_HEAD ||
	    (framing->kind == MESSAGE_RESPONSE && (status < 200 || status == 204 || status == 304)))
		return SKIP_BODY;
	framing->chunked = parser->flags & F_CHUNKED;
	framing->has_length = parser->flags & F_CONTENTLENGTH;
	framing->length = framing->has_length ? parser->content_length : 0;
	return 0;
}

static int on_body(http_parser *parser, const char *bytes, size_t len)
{
	struct framing *framing = parser->data;

	buffer_add(framing->content, (struct bytes){ bytes, len });
	return 0;
}

static int on_message_complete(http_parser *parser)
{
	struct framing *framing = parser->data;

	framing->done = true;
	framing->keep_alive = http_should_keep_alive(parser);
	http_parser_pause(parser, 1);
	return 0;
}

static const char *run(struct framing *framing, struct bytes bytes, size_t *used)
{
	static const http_parser_settings settings = {
		.on_headers_complete = on_headers_complete,
		.on_body = on_body,
		.on_message_complete = on_message_complete,
	};
	http_parser *parser = (http_parser *)framing->parser;

	parser->data = framing;
	*used = http_parser_execute(parser, &settings, bytes.data, bytes.len);

	enum http_errno error = HTTP_PARSER_ERRNO(parser);

	return error == HPE_OK || error == HPE_PAUSED ? NULL : http_errno_description(error);
}

const char *framing_start(struct framing *framing, enum message_kind kind, struct bytes head)
{
	auto_buffer struct buffer body = { 0 };
	size_t used;

	*framing = (struct framing){ .kind = kind, .content = &body };
	http_parser_init((http_parser *)framing->parser,
			 kind == MESSAGE_REQUEST ? HTTP_REQUEST : HTTP_RESPONSE);

	const char *fault = run(framing, head, &used);

	framing->content = NULL;
	return fault || (used == head.len && body.len == 0) ? fault : "the head ends in two places";
}

const char *framing_read(struct framing *framing, struct buffer *in, struct buffer *content)
{
	size_t used;

	if (framing->done || in->len == 0)
		return NULL;
	framing->content = content;

	const char *fault = run(framing, buffer_bytes(in), &used);

	framing->content = NULL;
	buffer_drop(in, used);
	return fault;
}

const char *framing_end(struct framing *framing)
{
	size_t used;

	if (!framing->done)
		run(framing, (struct bytes){ "", 0 }, &used);
	return framing->done ? NULL : "the stream ended inside a message";
}

void framing_write(const struct framing *framing, struct bytes content, struct buffer *out)
{
	char size[24];

	if (!framing->chunked) {
		buffer_add(out, content);
		return;
	}
	if (content.len > 0) {
		snprintf(size, sizeof(size), "%zx\r\n", content.len);
		buffer_add_text(out, size);
		buffer_add(out, content);
		buffer_add_text(out, "\r\n");
	}
	if (framing->done)
		buffer_add_text(out, "0\r\n\r\n");
}
