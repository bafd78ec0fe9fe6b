/*
 * Judges one request's head and writes it anew for the server. The server gets the path that was judged and
 * framing headers of our own making, so it cannot read the request in another way than we did.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "netns/intercept/login_call.h"
#include "netns/wire/http_text.h"
#include "spec/net/request_rule.h"

struct judging {
	const struct destination *destination;
	const struct http_head *head;
	const struct framing *framing;
	struct request_verdict *verdict;
	struct bytes path, query; /* the query starts with its '?' */
	char normal[REQUEST_PATH_MAX];
	unsigned codings;
};

/* Frameworks let these override the request line. */
static const char *const overriding_fields[] = {
	"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override", "X-Original-URL", "X-Rewrite-URL",
};

static const char *const framing_fields[] = { "Content-Length", "Transfer-Encoding", "Host" };

void request_refuse(struct request_verdict *verdict, unsigned status, const char *format, ...)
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

/* CGI and its heirs read '_' in a field's name as '-'. */
static bool reads_as(struct bytes name, const char *word)
{
	if (name.len != strlen(word))
		return false;
	for (size_t at = 0; at < name.len; at++)
		if (tolower(name.data[at] == '_' ? '-' : (unsigned char)name.data[at]) !=
		    tolower((unsigned char)word[at]))
			return false;
	return true;
}

static bool lists(struct bytes list, const char *word)
{
	while (list.len > 0)
		if (http_is(http_trim(http_cut(&list, ',')), word))
			return true;
	return false;
}

static void check_field(struct judging *judging, struct bytes name, struct bytes value)
{
	struct request_verdict *verdict = judging->verdict;

	if (http_is(name, "Transfer-Encoding") &&
	    (judging->codings++ || !http_is(value, "chunked") || !judging->framing->chunked ||
	     http_is(judging->head->version, "HTTP/1.0")))
		request_refuse(verdict, 400, "ambiguous framing: Transfer-Encoding is not plain chunked");
	if (http_is(name, "Upgrade") && http_is(value, "websocket"))
		verdict->websocket = true;
	verdict->expects_continue |= http_is(name, "Expect");
	array_each(field, framing_fields)
		if ((reads_as(name, *field) && !http_is(name, *field)) ||
		    (http_is(name, "Connection") && lists(value, *field)))
			request_refuse(verdict, 400, "ambiguous framing: a disguised or hop-by-hop %s",
				       *field);
	array_each(field, overriding_fields)
		if (reads_as(name, *field) &&
		    (judging->destination->restricted || destination_has_routes(judging->destination)))
			request_refuse(verdict, 403, "%s would get around the method and path rules", *field);
}

static void check_framing(struct judging *judging, struct bytes bytes)
{
	const struct http_head *head = judging->head;
	struct reader reader = reader_of(head->headers.data, head->headers.len);
	struct bytes line, name, value;

	for (size_t at = 0; at < bytes.len; at++)
		if (bytes.data[at] == '\n' && (at == 0 || bytes.data[at - 1] != '\r'))
			request_refuse(judging->verdict, 400, "ambiguous framing: a line ends without CR");
	while (http_read_line(&reader, &line) && http_split_field(line, &name, &value))
		check_field(judging, name, value);
	/* A server that ignores such a body would read it as the next request. */
	if (judging->destination->restricted && (judging->framing->chunked || judging->framing->length) &&
	    (http_is(head->method, "GET") || http_is(head->method, "HEAD")))
		request_refuse(judging->verdict, 400, "ambiguous framing: a body on GET or HEAD");
}

static void check_host(struct judging *judging)
{
	const struct http_head *head = judging->head;
	const struct destination *destination = judging->destination;

	if (head->form == HTTP_CONNECT)
		request_refuse(judging->verdict, 403, "CONNECT is not passed to an intercepted host");
	else if (!head->has_host)
		request_refuse(judging->verdict, 400, "no Host header");
	else if (!destination_agrees(destination, &head->host))
		request_refuse(judging->verdict, 403,
			       "the Host header names %s, which is not this connection's host",
			       endpoint_format(&head->host).text);
	else if (head->form == HTTP_ABSOLUTE && !destination_agrees(destination, &head->target))
		request_refuse(judging->verdict, 403, "the URL names %s, which is not this connection's host",
			       endpoint_format(&head->target).text);
}

static void check_rules(struct judging *judging)
{
	struct intercept_record *record = &judging->verdict->record;
	struct question question = question_about(&judging->destination->judged);
	const char *fault = request_path_normalise(judging->path.data, judging->path.len, judging->normal);

	if (fault) {
		request_refuse(judging->verdict, 403, "ambiguous path: it has %s", fault);
		return;
	}
	judging->path = (struct bytes){ judging->normal, strlen(judging->normal) };

	struct decision decision = rule_set_decide_request(judging->destination->setup->rules, &question,
							   record->method, judging->normal);
	struct decision_text text = decision_describe(&decision, &question);

	if (!decision.allow)
		request_refuse(judging->verdict, 403, "%s", text.reason);
	else
		text_escape(record->reason, sizeof(record->reason), text.reason, strlen(text.reason));
}

static void check_route(struct judging *judging)
{
	struct request_verdict *verdict = judging->verdict;
	const char *fault = login_route_find(judging->destination, judging->head->method, judging->path,
					     judging->query.len > 0, &verdict->route);

	if (fault)
		request_refuse(verdict, 403, "%s", fault);
	if (verdict->route) {
		verdict->websocket = false;
		verdict->carries_secret = true;
	}
}

static bool is_dropped(const struct judging *judging, struct bytes name)
{
	if (http_is(name, "Content-Length") || http_is(name, "Transfer-Encoding") ||
	    http_is(name, "Trailer") || http_is(name, "Upgrade") || http_is(name, "HTTP2-Settings"))
		return true;
	/* A compressed answer could not be searched for the real value. */
	return (http_is(name, "Accept-Encoding") || http_is(name, "TE") ||
		http_is(name, "Sec-WebSocket-Extensions")) &&
	       destination_has_secrets(judging->destination);
}

static void write_own_fields(const struct judging *judging, struct buffer *out)
{
	char length[48];

	snprintf(length, sizeof(length), "Content-Length: %" PRIu64 "\r\n", judging->framing->length);
	if (judging->framing->chunked)
		buffer_add_text(out, "Transfer-Encoding: chunked\r\n");
	else if (judging->framing->has_length)
		buffer_add_text(out, length);
	if (judging->verdict->websocket)
		buffer_add_text(out, "Upgrade: websocket\r\n");
	if (destination_has_secrets(judging->destination))
		buffer_add_text(out, "Accept-Encoding: identity\r\n");
}

static void write_head(struct judging *judging, struct buffer *out)
{
	const struct http_head *head = judging->head;
	struct reader reader = reader_of(head->headers.data, head->headers.len);
	struct bytes line, name, value, space = { " ", 1 };
	const struct bytes first_line[] = { head->method, space,	 judging->path, judging->query,
					    space,	  head->version, { "\r\n", 2 } };

	array_each(part, first_line)
		buffer_add(out, *part);
	while (http_read_line(&reader, &line) && http_split_field(line, &name, &value)) {
		if (is_dropped(judging, name))
			continue;
		buffer_add(out, name);
		buffer_add_text(out, ": ");
		if (http_is(name, "Host"))
			buffer_add(out, value);
		else if (destination_substitute(judging->destination, value, out))
			judging->verdict->carries_secret = true;
		buffer_add_text(out, "\r\n");
	}
	write_own_fields(judging, out);
	buffer_add_text(out, "\r\n");
}

void request_judge(const struct destination *destination, struct bytes bytes, const struct http_head *head,
		   struct framing *framing, struct buffer *out, struct request_verdict *verdict)
{
	struct judging judging = {
		.destination = destination, .head = head, .framing = framing, .verdict = verdict
	};
	struct intercept_record *record = &verdict->record;
	struct bytes rest = head->path.len ? head->path : (struct bytes){ "/", 1 }, whole = rest;
	const char *fault = framing_start(framing, MESSAGE_REQUEST, bytes);

	*verdict = (struct request_verdict){
		.record = { .target = destination->target,
			    .allow = true,
			    .reason = "no method or path rule" },
		.is_head = http_is(head->method, "HEAD"),
	};
	judging.path = http_cut(&rest, '?');
	judging.query = http_skip(whole, judging.path.len);
	if (judging.path.len == 0)
		judging.path = (struct bytes){ "/", 1 };
	text_escape(record->method, sizeof(record->method), head->method.data, head->method.len);
	if (fault)
		request_refuse(verdict, 400, "malformed HTTP: %s", fault);
	check_framing(&judging, bytes);
	check_host(&judging);
	if (destination->restricted && !verdict->refusal)
		check_rules(&judging);
	check_route(&judging);
	text_escape(record->path, sizeof(record->path), judging.path.data, judging.path.len);
	if (!verdict->refusal)
		write_head(&judging, out);
}
