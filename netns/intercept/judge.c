/* The server gets the path that was judged, so it cannot read the request in another way than we did. */
#include "netns/intercept/judge.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "netns/intercept/exclusive/exclusive.h"
#include "netns/intercept/login_call.h"
#include "netns/intercept/push.h"
#include "spec/net/request_rule.h"

/* Frameworks let these override the request line. */
static const char *const overriding_fields[] = {
	"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override", "X-Original-URL", "X-Rewrite-URL",
};

static const char *const framing_fields[] = { "Content-Length", "Transfer-Encoding", "Host" };

/* A compressed answer could not be searched for the real value. gRPC and Connect compress each message. */
static const char *const offering_fields[] = { "Accept-Encoding", "Grpc-Accept-Encoding",
					       "Connect-Accept-Encoding" };
static const char *const coding_fields[] = { "Content-Encoding", "Grpc-Encoding",
					     "Connect-Content-Encoding" };

void verdict_refuse(struct verdict *verdict, unsigned status, const char *format, ...)
{
	char reason[sizeof(verdict->record.reason)];
	va_list args;

	if (verdict->refusal)
		return;
	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	text_escape(verdict->record.reason, sizeof(reason), reason, strlen(reason));
	verdict->record.allow = false;
	verdict->refusal = status;
}

static void check_field(struct trial *trial, const struct field *field)
{
	array_each(name, framing_fields)
		if (field_reads_as(field, *name) ||
		    (http_is(field->name, "Connection") && http_lists(field->value, *name)))
			verdict_refuse(&trial->verdict, 400,
				       "ambiguous framing: a disguised or hop-by-hop %s", *name);
	array_each(name, overriding_fields)
		if (field_reads_as(field, *name) &&
		    (trial->destination.restricted || destination_has_routes(&trial->destination)))
			verdict_refuse(&trial->verdict, 403, "%s would get around the method and path rules",
				       *name);
}

static void check_form(struct trial *trial)
{
	const struct request *request = &trial->request;

	if (request->fault)
		verdict_refuse(&trial->verdict, 400, "%s", request->fault);
	vec_each(field, &request->fields)
		check_field(trial, field);
	/* A server that ignores such a body would read it as the next request. */
	if (trial->destination.restricted && request->has_body &&
	    (http_is(request->method, "GET") || http_is(request->method, "HEAD")))
		verdict_refuse(&trial->verdict, 400, "ambiguous framing: a body on GET or HEAD");
}

static void check_host(struct trial *trial)
{
	const struct request *request = &trial->request;
	struct verdict *verdict = &trial->verdict;

	if (http_is(request->method, "CONNECT"))
		verdict_refuse(verdict, 403, "CONNECT is not passed to an intercepted host");
	else if (request->authority.len == 0)
		verdict_refuse(verdict, 400, "no Host header");
	else if (request->host && !destination_agrees(&trial->destination, request->host))
		verdict_refuse(verdict, 403, "the Host header names %s, which is not this connection's host",
			       endpoint_format(request->host).text);
	else if (request->url && !destination_agrees(&trial->destination, request->url))
		verdict_refuse(verdict, 403, "the URL names %s, which is not this connection's host",
			       endpoint_format(request->url).text);
}

static void check_rules(struct trial *trial)
{
	struct intercept_record *record = &trial->verdict.record;
	struct bytes *path = &trial->request.path;
	struct question question = question_about(&trial->destination.judged);
	char normal[REQUEST_PATH_MAX];
	const char *fault = request_path_normalise(path->data, path->len, normal);

	if (fault) {
		verdict_refuse(&trial->verdict, 403, "ambiguous path: it has %s", fault);
		return;
	}
	*path = bytes_copy(&trial->arena, bytes_of(normal));

	struct decision decision =
		rule_set_decide_request(trial->destination.setup->rules, &question, record->method, normal);
	struct decision_text text = decision_describe(&decision, &question);

	if (!decision.allow)
		verdict_refuse(&trial->verdict, 403, "%s", text.reason);
	else
		text_escape(record->reason, sizeof(record->reason), text.reason, strlen(text.reason));
}

static void check_route(struct trial *trial)
{
	struct request *request = &trial->request;
	struct verdict *verdict = &trial->verdict;
	const char *fault = login_route_find(&trial->destination, request->method, request->path,
					     request->query.len > 0, &verdict->route);

	if (fault)
		verdict_refuse(verdict, 403, "%s", fault);
	if (verdict->route) {
		request->websocket = false;
		verdict->carries_secret = true;
	}
}

void judge_head(struct trial *trial)
{
	const struct request *request = &trial->request;
	struct intercept_record *record = &trial->verdict.record;

	*record = (struct intercept_record){ trial->destination.target, true,
					     .reason = "no method or path rule" };
	text_escape(record->method, sizeof(record->method), request->method.data, request->method.len);
	check_form(trial);
	check_host(trial);
	exclusive_judge_head(trial);
	if (trial->destination.restricted && !trial->verdict.refusal)
		check_rules(trial);
	if (trial->destination.restricted && !trial->verdict.refusal)
		push_judge_head(trial);
	check_route(trial);
	text_escape(record->path, sizeof(record->path), request->path.data, request->path.len);
}

void judge_body(struct trial *trial, struct bytes start, bool end)
{
	push_judge_body(trial, start, end);
}

void judge_sent(struct trial *trial, struct bytes piece)
{
	exclusive_note_body(trial, piece);
}

static void ask_for_plain_answer(struct trial *trial)
{
	struct fields *fields = &trial->request.fields;

	fields_remove(fields, "Sec-WebSocket-Extensions");
	if (!http_is(fields_get(fields, "TE"), "trailers"))
		fields_remove(fields, "TE");
	array_each(name, offering_fields) {
		if (name != offering_fields && !fields_get(fields, *name).data)
			continue;
		fields_remove(fields, *name);
		fields_add(&trial->arena, fields, bytes_of(*name), bytes_of("identity"));
	}
}

void judge_release(struct trial *trial)
{
	auto_buffer struct buffer real = { 0 };

	if (!destination_has_secrets(&trial->destination))
		return;
	ask_for_plain_answer(trial);
	vec_each(field, &trial->request.fields) {
		buffer_drop(&real, real.len);
		field->secret = destination_substitute(&trial->destination, field->value, &real);
		if (field->secret)
			field->value = bytes_copy(&trial->arena, buffer_bytes(&real));
		trial->verdict.carries_secret |= field->secret;
	}
}

static bool tells_of_compression(const struct field *field)
{
	array_each(name, coding_fields)
		if (http_is(field->name, *name))
			return field->value.len && !http_is(field->value, "identity");
	return (http_is(field->name, "Transfer-Encoding") && !http_is(field->value, "chunked")) ||
	       http_is(field->name, "Sec-WebSocket-Extensions");
}

const char *judge_answer_head(struct trial *trial, struct response *response)
{
	vec_each(field, &response->fields)
		if (trial->verdict.carries_secret && response->has_body && tells_of_compression(field))
			return "it is compressed against our request, so it cannot be searched for the "
			       "credential; turn compression off";
	exclusive_answer_head(trial, response);
	return NULL;
}

const char *judge_answer_body(struct trial *trial, struct bytes piece, bool end)
{
	(void)end;
	exclusive_answer_body(trial, piece);
	return NULL;
}
