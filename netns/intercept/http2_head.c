#include "netns/intercept/http2_head.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct endpoint *read_authority(struct arena *arena, struct request *request, struct bytes value)
{
	struct endpoint *host = arena_alloc(arena, sizeof(*host));

	if (request->authority.len == 0)
		request->authority = value;
	if (endpoint_parse(value.data, value.len, host))
		return host;
	request->fault = "malformed HTTP: the authority is not a host";
	return NULL;
}

/* A server may put the target into an HTTP/1 request line. */
static void read_target(struct request *request, struct bytes target)
{
	request_set_target(request, target);
	if (!http_starts(target, "/") && !http_is(target, "*"))
		request->fault = "malformed HTTP: the path does not start with /";
	for (size_t at = 0; at < target.len; at++)
		if ((unsigned char)target.data[at] <= ' ' || target.data[at] == 0x7f)
			request->fault = "malformed HTTP: the path has a space or a control byte";
}

static void read_field(struct arena *arena, struct request *request, struct bytes name, struct bytes value)
{
	if (http_is(name, ":method")) {
		request->method = value;
	} else if (http_is(name, ":path")) {
		read_target(request, value);
	} else if (http_is(name, ":authority")) {
		request->url = read_authority(arena, request, value);
	} else if (http_is(name, "host") && !request->host) {
		request->host = read_authority(arena, request, value);
	} else if (http_is(name, "content-length")) {
		request->has_length = true;
		request->length = strtoull(value.data, NULL, 10);
	} else if (!http_starts(name, ":") && !http_is(name, "trailer")) {
		vec_push(arena, &request->fields, { bytes_copy(arena, name), value });
	}
}

struct request http2_request_of(struct arena *arena, const struct fields *fields, bool end)
{
	struct request request = { bytes_of(""), bytes_of(""), bytes_of("") };

	vec_each(field, fields)
		read_field(arena, &request, field->name, bytes_copy(arena, field->value));
	if (http_token_len(request.method) != request.method.len)
		request.fault = "malformed HTTP: the method is not a word";
	request.has_body = !end && (!request.has_length || request.length > 0);
	return request;
}

/* :status comes first, and alone. */
struct response http2_response_of(const struct fields *fields, bool end)
{
	return (struct response){ (unsigned)strtoul(fields->items[0].value.data, NULL, 10),
				  bytes_of(""),
				  { fields->items + 1, fields->len - 1 },
				  !end };
}

static void push(struct arena *arena, struct fields *fields, const char *name, struct bytes value)
{
	vec_push(arena, fields, { bytes_of(name), value });
}

struct fields http2_fields_of_request(struct arena *arena, const struct request *request)
{
	struct fields fields = { 0 };

	push(arena, &fields, ":method", request->method);
	push(arena, &fields, ":scheme", bytes_of("https"));
	push(arena, &fields, ":authority", request->authority);
	push(arena, &fields, ":path",
	     bytes_of(arena_printf(arena, "%.*s%.*s", (int)request->path.len, request->path.data,
				   (int)request->query.len, request->query.data)));
	vec_each(field, &request->fields)
		vec_push(arena, &fields, *field);
	if (request->has_length)
		push(arena, &fields, "content-length",
		     bytes_of(arena_printf(arena, "%" PRIu64, request->length)));
	return fields;
}

struct fields http2_fields_of_response(struct arena *arena, const struct response *response)
{
	struct fields fields = { 0 };

	push(arena, &fields, ":status", bytes_of(arena_printf(arena, "%u", response->status)));
	vec_each(field, &response->fields)
		vec_push(arena, &fields, *field);
	return fields;
}
