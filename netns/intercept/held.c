/* The HTTP/1 side of a login_call: both messages are held until they are whole, and written anew. */
#include <stdio.h>

#include "base/text.h"
#include "netns/intercept/exchange.h"
#include "netns/wire/http_text.h"

typedef bool field_filter(struct login_call *call, struct bytes name, struct bytes value);

static void hold_fields(struct exchange *exchange, struct bytes lines, field_filter *passes)
{
	struct reader reader = reader_of(lines.data, lines.len);
	struct bytes line, name, value;

	while (http_read_line(&reader, &line)) {
		if (!http_split_field(line, &name, &value) || !passes(&exchange->call, name, value))
			continue;
		buffer_add(&exchange->held, line);
		buffer_add_text(&exchange->held, "\r\n");
	}
}

static void complete(struct exchange *exchange, struct body body)
{
	buffer_add_text(&exchange->held,
			arena_printf(&exchange->call.arena, "%s%s%sContent-Length: %zu\r\n\r\n",
				     *body.type ? "Content-Type: " : "", body.type, *body.type ? "\r\n" : "",
				     body.text.len));
	buffer_add(&exchange->held, body.text);
}

static void release(struct exchange *exchange, struct buffer *out, struct bytes message)
{
	buffer_add(out, message);
	buffer_drop(&exchange->held, exchange->held.len);
	buffer_drop(&exchange->content, exchange->content.len);
}

void held_begin(struct exchange *exchange)
{
	struct buffer *out = &exchange->request.out;
	struct bytes head = buffer_bytes(out);

	exchange->call.route = exchange->verdict.route;
	buffer_add(&exchange->held, http_cut(&head, '\n'));
	buffer_add_text(&exchange->held, "\n");
	hold_fields(exchange, head, login_call_request_field);
	if (exchange->verdict.expects_continue)
		buffer_add_text(&exchange->response.out, "HTTP/1.1 100 Continue\r\n\r\n");
	buffer_drop(out, out->len);
}

void held_request(struct exchange *exchange)
{
	struct body body;
	struct err err;

	if (exchange->content.len > BODY_MAX) {
		exchange_fail(exchange, "the request to the token endpoint is longer than 256 KiB");
		return;
	}
	if (!exchange->request.framing.done)
		return;
	if (login_call_send(&exchange->call, exchange->destination.setup, buffer_bytes(&exchange->content),
			    &body, &err) < 0) {
		exchange_fail_with(exchange, 502, &err);
		return;
	}
	complete(exchange, body);
	release(exchange, &exchange->request.out, buffer_bytes(&exchange->held));
}

void held_answer_head(struct exchange *exchange, struct bytes head)
{
	unsigned status = exchange->response.framing.status;

	buffer_add_text(&exchange->held,
			arena_printf(&exchange->call.arena, "HTTP/1.1 %u %s\r\nConnection: close\r\n", status,
				     status < 400 ? "OK" : "Error"));
	hold_fields(exchange, head, login_call_answer_field);
}

static void pass_answer(struct exchange *exchange, struct body body)
{
	struct intercept_record notice = { 0 };
	const char *text = exchange->call.token.notice;

	if (text) {
		text_escape(notice.reason, sizeof(notice.reason), text, strlen(text));
		exchange->report(INTERCEPT_NOTICE, &notice);
	}
	complete(exchange, body);
	release(exchange, &exchange->response.out,
		scrub(&exchange->scrubber, buffer_bytes(&exchange->held), true));
	exchange->closing = true;
}

void held_answer(struct exchange *exchange, const char *fault)
{
	unsigned status = exchange->response.framing.status;
	struct body body;
	struct err err;

	if (!fault && exchange->content.len > BODY_MAX)
		fault = "it is longer than 256 KiB";
	if (!fault && !exchange->response.framing.done)
		return;
	exchange->response.stage = STAGE_HEAD; /* the client has had nothing yet */
	if (fault)
		exchange_fail(exchange, "the token endpoint's answer is withheld: %s", fault);
	/* A client tells a busy server from a dead login by the status. */
	else if (login_call_answer(&exchange->call, status, buffer_bytes(&exchange->content), &body, &err) <
			 0 ||
		 keyring_update(&exchange->keyring, &exchange->destination, &err) < 0)
		exchange_fail_with(exchange, status >= 400 ? status : 502, &err);
	else {
		exchange->scrubber.needles = &exchange->destination.secrets->needles;
		pass_answer(exchange, body);
	}
}
