#include "netns/intercept/exchange.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "netns/wire/http_text.h"
#include "netns/wire/writer.h"

enum {
	ANSWER_MAX = 4096
};

/* What an answer's header fields say. */
struct answer_fields {
	bool encoded, websocket;
};

static void answer_and_close(struct exchange *exchange, unsigned status, const char *text)
{
	struct buffer *out = &exchange->response.out;

	if (exchange->response.stage == STAGE_HEAD) {
		size_t len = http_build_refusal(status, text, buffer_room(out, ANSWER_MAX), ANSWER_MAX);

		out->len += len;
	}
	buffer_free(&exchange->request.out);
	exchange->closing = true;
}

static void fail(struct exchange *exchange, unsigned status, const char *reason)
{
	struct intercept_record record = { .target = exchange->destination.target };
	char text[1024];

	login_call_end(&exchange->call);
	text_escape(record.reason, sizeof(record.reason), reason, strlen(reason));
	exchange->report(INTERCEPT_FAILURE, &record);
	snprintf(text, sizeof(text), "%s: %s", endpoint_format(&exchange->destination.target).text, reason);
	if (exchange->request.stage != STAGE_HEAD)
		answer_and_close(exchange, status, text);
	exchange->closing = true;
}

void exchange_fail_with(struct exchange *exchange, unsigned status, const struct err *err)
{
	char reason[400];

	snprintf(reason, sizeof(reason), "%s%s%s", err->cause, *err->remedy ? "; " : "", err->remedy);
	fail(exchange, status, reason);
}

void exchange_fail(struct exchange *exchange, const char *format, ...)
{
	char reason[400];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	fail(exchange, 502, reason);
}

static void send_refusal(struct exchange *exchange)
{
	const struct intercept_record *record = &exchange->verdict.record;
	char text[2048];

	exchange->report(INTERCEPT_REQUEST, record);
	snprintf(text, sizeof(text), "refused %s%s%s%s (%s)", record->method, *record->method ? " " : "",
		 endpoint_format(&record->target).text, record->path, record->reason);
	answer_and_close(exchange, exchange->verdict.refusal, text);
}

/* An empty SETTINGS frame, then GOAWAY with the code HTTP_1_1_REQUIRED and our reason. */
static void refuse_http2(struct exchange *exchange)
{
	struct writer writer = writer_of(buffer_room(&exchange->response.out, ANSWER_MAX), ANSWER_MAX);

	put_bytes(&writer, "\0\0\0\4\0\0\0\0\0", 9);
	put_uint(&writer, 8 + strlen("hedgerow: " NEEDS_HTTP1), 3);
	put_bytes(&writer, "\7\0\0\0\0\0\0\0\0\0\0\0\0\15", 14);
	put_text(&writer, "hedgerow: " NEEDS_HTTP1);
	exchange->response.out.len += writer.len;
	exchange_fail(exchange, NEEDS_HTTP1);
}

static void refuse_unreadable(struct exchange *exchange)
{
	if (http_starts(buffer_bytes(&exchange->request.in), "PRI * HTTP/2")) {
		refuse_http2(exchange);
		return;
	}
	exchange->verdict = (struct request_verdict){ .record.target = exchange->destination.target };
	request_refuse(&exchange->verdict, 400,
		       "an intercepted host takes only well-formed HTTP/1, with a head of at most 64 KiB");
	send_refusal(exchange);
}

static bool update_secrets(struct exchange *exchange)
{
	struct err err;

	if (keyring_update(&exchange->keyring, &exchange->destination, &err) == 0)
		return true;
	exchange->request.stage = STAGE_DONE;
	exchange_fail_with(exchange, 502, &err);
	return false;
}

static void read_request_head(struct exchange *exchange)
{
	struct direction *request = &exchange->request;
	struct bytes in = buffer_bytes(&request->in);
	struct http_head head;
	enum parse result = http_parse_request(in.data, in.len, &head);

	if (result == PARSE_BAD)
		refuse_unreadable(exchange);
	else if (result == PARSE_MORE)
		exchange->closing = request->ended;
	if (result != PARSE_DONE || !update_secrets(exchange))
		return;
	request_judge(&exchange->destination, (struct bytes){ in.data, head.len }, &head, &request->framing,
		      &request->out, &exchange->verdict);
	buffer_drop(&request->in, head.len);
	if (exchange->verdict.refusal) {
		send_refusal(exchange);
		return;
	}
	exchange->report(INTERCEPT_REQUEST, &exchange->verdict.record);
	request->stage = STAGE_BODY;
	if (exchange->verdict.route)
		held_begin(exchange);
}

static void read_request_body(struct exchange *exchange)
{
	struct direction *request = &exchange->request;
	const char *fault = framing_read(&request->framing, &request->in, &exchange->content);

	if (fault) {
		request_refuse(&exchange->verdict, 400, "malformed HTTP: %s", fault);
		send_refusal(exchange);
		return;
	}
	if (exchange->call.route) {
		held_request(exchange);
	} else {
		framing_write(&request->framing, buffer_bytes(&exchange->content), &request->out);
		buffer_drop(&exchange->content, exchange->content.len);
	}
	if (request->framing.done)
		request->stage = STAGE_DONE;
	else if (request->ended && exchange->response.stage == STAGE_HEAD)
		exchange->closing = true;
}

/* The length of the head at the start of IN, or 0 if it is not whole. */
static size_t scan_answer(struct bytes in, struct answer_fields *fields)
{
	struct reader reader = reader_of(in.data, in.len);
	struct bytes line, name, value;

	while (http_read_line(&reader, &line)) {
		if (line.len == 0)
			return in.len - reader.left;
		if (!http_split_field(line, &name, &value))
			continue;
		if ((http_is(name, "Content-Encoding") && value.len && !http_is(value, "identity")) ||
		    (http_is(name, "Transfer-Encoding") && !http_is(value, "chunked")) ||
		    http_is(name, "Sec-WebSocket-Extensions"))
			fields->encoded = true;
		if (http_is(name, "Upgrade") && http_is(value, "websocket"))
			fields->websocket = true;
	}
	return 0;
}

static const char *check_answer(struct exchange *exchange, struct bytes head,
				const struct answer_fields *fields)
{
	struct framing *framing = &exchange->response.framing;
	const struct request_verdict *verdict = &exchange->verdict;
	const char *fault =
		framing_start(framing, verdict->is_head ? MESSAGE_RESPONSE_TO_HEAD : MESSAGE_RESPONSE, head);
	bool upgrade = framing->status == 101;

	if (fault)
		return fault;
	if (upgrade && (!verdict->websocket || !fields->websocket || exchange->request.stage != STAGE_DONE))
		return "an upgrade that is not a requested WebSocket";
	if (verdict->carries_secret && fields->encoded && (upgrade || !framing->done))
		return "it is compressed against our request, so it cannot be searched for the credential";
	return NULL;
}

/* A server that answers early may not read the rest of the body, and could take that for a new request. */
static void pass_answer_head(struct exchange *exchange, struct bytes head)
{
	struct direction *response = &exchange->response;

	exchange->scrubber.needles = destination_has_secrets(&exchange->destination)
					     ? &exchange->destination.secrets->needles
					     : NULL;
	exchange->early = response->framing.status >= 200 &&
			  (exchange->request.stage != STAGE_DONE || exchange->request.out.len > 0);

	struct bytes fields = scrub(&exchange->scrubber, head, true);

	buffer_add(&response->out, http_cut(&fields, '\n'));
	buffer_add_text(&response->out, exchange->early ? "\nConnection: close\r\n" : "\n");
	buffer_add(&response->out, fields);
	buffer_drop(&response->in, head.len);
	if (response->framing.status == 101)
		exchange->request.stage = response->stage = STAGE_TUNNEL;
	else if (response->framing.status >= 200)
		response->stage = STAGE_BODY;
}

static void hold_answer_head(struct exchange *exchange, struct bytes head)
{
	if (exchange->response.framing.status >= 200) {
		held_answer_head(exchange, head);
		exchange->response.stage = STAGE_BODY;
	}
	buffer_drop(&exchange->response.in, head.len);
}

/* Returns whether a head was passed on. A server that closes an idle connection is mirrored, so clients
 * retry. */
static bool read_answer_head(struct exchange *exchange)
{
	struct direction *response = &exchange->response;
	struct answer_fields fields = { 0 };
	struct bytes head = buffer_bytes(&response->in);
	const char *fault;

	if (exchange->request.stage == STAGE_HEAD || (exchange->call.route && !exchange->call.sent)) {
		exchange->closing = response->ended || response->in.len > 0;
		return false;
	}
	head.len = scan_answer(head, &fields);
	if (head.len == 0 && response->in.len < HTTP_HEAD_MAX) {
		exchange->closing = response->ended;
		return false;
	}
	fault = head.len ? check_answer(exchange, head, &fields) : "a head of more than 64 KiB";
	if (fault)
		exchange_fail(exchange, "the server's answer is withheld: %s", fault);
	else if (exchange->call.route)
		hold_answer_head(exchange, head);
	else
		pass_answer_head(exchange, head);
	return !fault;
}

static void finish_answer(struct exchange *exchange)
{
	struct direction *request = &exchange->request, *response = &exchange->response;

	exchange->closing = exchange->early || !request->framing.keep_alive || !response->framing.keep_alive;
	request->stage = response->stage = STAGE_HEAD;
}

static void read_answer_body(struct exchange *exchange)
{
	struct direction *response = &exchange->response;
	struct framing *framing = &response->framing;
	const char *fault = framing_read(framing, &response->in, &exchange->content);

	if (!fault && response->ended)
		fault = framing_end(framing);
	if (exchange->call.route) {
		held_answer(exchange, fault);
		return;
	}
	framing_write(framing, scrub(&exchange->scrubber, buffer_bytes(&exchange->content), framing->done),
		      &response->out);
	buffer_drop(&exchange->content, exchange->content.len);
	if (fault)
		exchange->closing = true;
	else if (framing->done)
		finish_answer(exchange);
}

static void relay_tunnel(struct exchange *exchange)
{
	struct direction *request = &exchange->request, *response = &exchange->response;

	buffer_add(&request->out, buffer_bytes(&request->in));
	buffer_drop(&request->in, request->in.len);
	buffer_add(&response->out, scrub(&exchange->scrubber, buffer_bytes(&response->in), response->ended));
	buffer_drop(&response->in, response->in.len);
}

void exchange_advance(struct exchange *exchange)
{
	struct direction *request = &exchange->request, *response = &exchange->response;
	bool again = true;

	while (again && !exchange->closing) {
		if (request->stage == STAGE_HEAD)
			read_request_head(exchange);
		if (request->stage == STAGE_BODY && !exchange->closing)
			read_request_body(exchange);
		again = response->stage == STAGE_HEAD && !exchange->closing && read_answer_head(exchange);
		if (response->stage == STAGE_BODY && !exchange->closing) {
			read_answer_body(exchange);
			again = response->stage == STAGE_HEAD;
		}
		if (response->stage == STAGE_TUNNEL)
			relay_tunnel(exchange);
	}
	if (exchange->closing)
		login_call_end(&exchange->call);
}

bool exchange_wants(const struct exchange *exchange, const struct direction *direction)
{
	return !exchange->closing && !direction->ended &&
	       (direction->out.len == 0 || (direction == &exchange->response && exchange->call.sent)) &&
	       direction->in.len < HTTP_HEAD_MAX;
}

void exchange_free(struct exchange *exchange)
{
	struct buffer *buffers[] = {
		&exchange->request.in,	 &exchange->request.out,     &exchange->response.in,
		&exchange->response.out, &exchange->scrubber.window, &exchange->content,
		&exchange->held
	};

	array_each(buffer, buffers)
		buffer_free(*buffer);
	login_call_end(&exchange->call);
	keyring_free(&exchange->keyring);
}
