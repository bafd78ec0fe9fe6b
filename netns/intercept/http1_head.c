#include "netns/intercept/http1_head.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const own_fields[] = { "Host",    "Content-Length", "Transfer-Encoding",
					  "Trailer", "Upgrade",	       "HTTP2-Settings" };

static const struct endpoint *endpoint_copy(struct arena *arena, const struct endpoint *endpoint)
{
	return memcpy(arena_alloc(arena, sizeof(*endpoint)), endpoint, sizeof(*endpoint));
}

static void add_request_field(struct arena *arena, struct request *request, struct bytes name,
			      struct bytes value)
{
	if (http_is(name, "Host"))
		request->authority = bytes_copy(arena, value);
	request->websocket |= http_is(name, "Upgrade") && http_is(value, "websocket");
	array_each(own, own_fields)
		if (http_is(name, *own))
			return;
	fields_add(arena, &request->fields, name, value);
}

struct request http1_request_of(struct arena *arena, const struct http_head *head)
{
	struct reader reader = reader_of(head->headers.data, head->headers.len);
	struct bytes line, name, value;
	const char *ambiguity = head->bare_lf ? "a line ends without CR" : head->ambiguity;
	struct request request = {
		.method = bytes_copy(arena, head->method),
		.host = head->has_host ? endpoint_copy(arena, &head->host) : NULL,
		.url = head->form != HTTP_ORIGIN ? endpoint_copy(arena, &head->target) : NULL,
		.has_body = head->chunked || head->length,
		.has_length = head->has_length,
		.length = head->length,
	};

	request_set_target(&request, bytes_copy(arena, head->path));
	while (http_read_line(&reader, &line) && http_split_field(line, &name, &value))
		add_request_field(arena, &request, name, value);
	if (ambiguity)
		request.fault = arena_printf(arena, "ambiguous framing: %s", ambiguity);
	return request;
}

/* A folded line goes on as part of the one before it. */
struct response http1_response_of(struct arena *arena, const struct http_head *head)
{
	struct response response = { head->status, bytes_copy(arena, head->phrase) };
	struct bytes lines = bytes_copy(arena, head->headers), line, name, value;
	struct reader reader = reader_of(lines.data, lines.len);
	char *text = (char *)lines.data;

	for (size_t at = 2; at < lines.len; at++)
		if (text[at - 1] == '\n' && (text[at] == ' ' || text[at] == '\t'))
			text[at - 1] = text[at - 1 - (text[at - 2] == '\r')] = ' ';
	while (http_read_line(&reader, &line))
		if (http_split_field(line, &name, &value))
			vec_push(arena, &response.fields, { name, value });
	return response;
}

static void write_field(struct bytes name, struct bytes value, struct buffer *out)
{
	buffer_add(out, name);
	buffer_add_text(out, ": ");
	buffer_add(out, value);
	buffer_add_text(out, "\r\n");
}

void http1_write_request(const struct request *request, char minor, struct buffer *out)
{
	const struct bytes first_line[] = { request->method, bytes_of(" "),	   request->path,
					    request->query,  bytes_of(" HTTP/1."), { &minor, 1 },
					    bytes_of("\r\n") };
	char length[48];

	array_each(part, first_line)
		buffer_add(out, *part);
	write_field(bytes_of("Host"), request->authority, out);
	vec_each(field, &request->fields)
		write_field(field->name, field->value, out);
	snprintf(length, sizeof(length), "Content-Length: %" PRIu64 "\r\n", request->length);
	if (request->has_length || request->has_body)
		buffer_add_text(out, request->has_length ? length : "Transfer-Encoding: chunked\r\n");
	buffer_add_text(out, request->websocket ? "Upgrade: websocket\r\n\r\n" : "\r\n");
}

void http1_write_response(const struct response *response, char minor, bool close, struct buffer *out)
{
	char start[32];

	snprintf(start, sizeof(start), "HTTP/1.%c %u ", minor, response->status);
	buffer_add_text(out, start);
	buffer_add(out, response->phrase);
	buffer_add_text(out, close ? "\r\nConnection: close\r\n" : "\r\n");
	vec_each(field, &response->fields)
		write_field(field->name, field->value, out);
	buffer_add_text(out, "\r\n");
}
