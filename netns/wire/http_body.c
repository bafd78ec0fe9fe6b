#include "netns/wire/http_body.h"

#include "netns/wire/http_text.h"

struct http_body http_body_of(const struct http_head *head, bool bodiless)
{
	unsigned status = head->status;

	if (status && (bodiless || status < 200 || status == 204 || status == 304))
		return (struct http_body){ BODY_DONE };
	if (head->ambiguity)
		return (struct http_body){ BODY_BAD };
	if (head->chunked)
		return (struct http_body){ BODY_SIZE_START };
	if (status && !head->has_length)
		return (struct http_body){ BODY_UNTIL_CLOSE, UINT64_MAX };
	return (struct http_body){ head->length ? BODY_SIZED : BODY_DONE, head->length };
}

void http_body_skip(struct http_body *body, uint64_t count)
{
	body->left -= count;
	body->overhead = 0;
	if (count > 0 && body->left == 0)
		body->state = body->state == BODY_CHUNK ? BODY_CHUNK_END : BODY_DONE;
}

static enum http_body_state after_line(struct http_body *body)
{
	switch (body->state) {
	case BODY_CHUNK_END:
		return BODY_SIZE_START;
	case BODY_SIZE:
	case BODY_SIZE_END:
	case BODY_EXTENSION:
		body->left = body->size;
		body->size = 0;
		return body->left ? BODY_CHUNK : BODY_TRAILER_START;
	case BODY_TRAILER_START:
		return BODY_DONE;
	case BODY_TRAILER_VALUE:
		return BODY_TRAILER_START;
	default:
		return BODY_BAD;
	}
}

static enum http_body_state after_size_byte(struct http_body *body, unsigned char byte)
{
	if (isxdigit(byte) && body->state != BODY_SIZE_END && body->size >> 59 == 0) {
		body->size =
			body->size << 4 | (unsigned)(isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);
		return BODY_SIZE;
	}
	if (body->state == BODY_SIZE_START)
		return BODY_BAD;
	if (byte == ';')
		return BODY_EXTENSION;
	return byte == ' ' || byte == '\t' ? BODY_SIZE_END : BODY_BAD;
}

/* A trailer must be a field, or a server that reads none could take it for a request line. */
static enum http_body_state after_byte(struct http_body *body, unsigned char byte)
{
	switch (body->state) {
	case BODY_SIZE_START:
	case BODY_SIZE:
	case BODY_SIZE_END:
		return after_size_byte(body, byte);
	case BODY_TRAILER_START:
	case BODY_TRAILER_NAME:
		if (byte == ':' && body->state == BODY_TRAILER_NAME)
			return BODY_TRAILER_VALUE;
		return http_is_token_byte((char)byte) ? BODY_TRAILER_NAME : BODY_BAD;
	case BODY_EXTENSION:
	case BODY_TRAILER_VALUE:
		return byte >= ' ' || byte == '\t' ? body->state : BODY_BAD;
	default:
		return BODY_BAD;
	}
}

struct bytes http_body_read(struct http_body *body, struct bytes *in)
{
	for (; in->len > 0 && body->left == 0 && http_body_goes_on(body); *in = http_skip(*in, 1)) {
		unsigned char byte = (unsigned char)in->data[0];

		if (++body->overhead > HTTP_HEAD_MAX || body->owes_lf != (byte == '\n'))
			body->state = BODY_BAD;
		else if (byte != '\r')
			body->state = body->owes_lf ? after_line(body) : after_byte(body, byte);
		body->owes_lf = byte == '\r';
	}

	struct bytes content = { in->data, body->left < in->len ? (size_t)body->left : in->len };

	if (content.len > 0)
		http_body_skip(body, content.len);
	*in = http_skip(*in, content.len);
	return content;
}
