/* The heads of HTTP's messages, whichever version carries them. The bytes have no NUL after them. */
#pragma once

#include "base/vec.h"
#include "netns/wire/http_text.h"
#include "spec/net/endpoint.h"

struct field {
	struct bytes name, value;
	bool secret; /* the value holds a real credential */
};

struct fields VEC_OF(struct field);

struct request {
	struct bytes method, path, query; /* the query starts with its '?' */
	struct bytes authority;		  /* as the client spelled it */
	/* What the Host header names, and what a whole URL or :authority does. Each may be NULL. */
	const struct endpoint *host, *url;
	struct fields fields; /* less Host, Content-Length and Transfer-Encoding, which the codec writes */
	bool has_body, has_length;
	uint64_t length;
	bool websocket;	   /* it asks for that upgrade */
	const char *fault; /* why the codec finds it malformed, or NULL */
};

struct response {
	unsigned status;
	struct bytes phrase;
	struct fields fields;
	bool has_body; /* or a WebSocket's stream */
	bool made;     /* by us: it has a Content-Length, and is the last on an HTTP/1 connection */
};

static inline struct bytes bytes_of(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

static inline struct bytes bytes_copy(struct arena *arena, struct bytes bytes)
{
	return (struct bytes){ arena_copy(arena, bytes.len ? bytes.data : "", bytes.len), bytes.len };
}

/* Copies both. */
static inline void fields_add(struct arena *arena, struct fields *fields, struct bytes name,
			      struct bytes value)
{
	vec_push(arena, fields, { bytes_copy(arena, name), bytes_copy(arena, value) });
}

/* CGI and its heirs read '_' in a field's name as '-'. */
static inline bool field_reads_as(const struct field *field, const char *word)
{
	struct bytes name = field->name;

	if (name.len != strlen(word))
		return false;
	for (size_t at = 0; at < name.len; at++)
		if (tolower(name.data[at] == '_' ? '-' : (unsigned char)name.data[at]) !=
		    tolower((unsigned char)word[at]))
			return false;
	return true;
}

/* The first value of that name; its `data` is NULL if there is none. */
static inline struct bytes fields_get(const struct fields *fields, const char *name)
{
	vec_each(field, fields)
		if (http_is(field->name, name))
			return field->value;
	return (struct bytes){ 0 };
}

static inline void fields_remove(struct fields *fields, const char *name)
{
	size_t kept = 0;

	vec_each(field, fields)
		if (!http_is(field->name, name))
			fields->items[kept++] = *field;
	fields->len = kept;
}

static inline void request_set_target(struct request *request, struct bytes target)
{
	struct bytes rest = target;

	request->path = http_cut(&rest, '?');
	request->query = http_skip(target, request->path.len);
	if (request->path.len == 0)
		request->path = bytes_of("/");
}
