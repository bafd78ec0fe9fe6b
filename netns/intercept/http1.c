/*
 * The codec of HTTP/1. Bodies stream. A request is read only once the answer before it is whole, so each
 * answer is known to belong to its request.
 */
#include <stdio.h>
#include <stdlib.h>

#include "netns/intercept/http1_head.h"
#include "netns/intercept/inspection.h"
#include "netns/wire/http_body.h"

struct message {
	bool begun; /* its head has been read */
	struct http_body body;
	char minor;   /* of its version */
	bool chunked; /* as we write it */
};

struct http1 {
	struct inspection inspection;
	struct message messages[2]; /* by enum toward */
	bool last;		    /* the connection ends with this answer */
};

static struct http1 *http1_of(struct inspection *inspection)
{
	return inspection->exchange->state;
}

static struct direction *direction_of(struct exchange *exchange, enum toward toward)
{
	return toward == TO_SERVER ? &exchange->request : &exchange->response;
}

static void write_request(struct inspection *inspection, const struct request *request)
{
	struct message *message = &http1_of(inspection)->messages[TO_SERVER];

	message->chunked = request->has_body && !request->has_length;
	http1_write_request(request, message->minor, &inspection->exchange->request.out);
}

static void cut(struct inspection *inspection)
{
	buffer_free(&inspection->exchange->request.out);
	inspection->exchange->closing = true;
}

/* A server that answers early may not read the rest of the body, and could take that for a new request. */
static void write_response(struct inspection *inspection, const struct response *response)
{
	struct exchange *exchange = inspection->exchange;
	struct http1 *http1 = http1_of(inspection);
	struct message *message = &http1->messages[TO_CLIENT];
	bool close = response->made || (response->status >= 200 &&
					(!inspection->request_whole || exchange->request.out.len > 0));

	if (response->made) {
		*message = (struct message){ 0 };
		cut(inspection);
	}
	http1->last |= close;
	http1_write_response(response, message->minor == '0' ? '0' : '1', close, &exchange->response.out);
}

static void write_body(struct inspection *inspection, enum toward toward, struct bytes piece)
{
	struct direction *direction = direction_of(inspection->exchange, toward);
	struct buffer *out = &direction->out, in = direction->in;
	bool chunk =
		http1_of(inspection)->messages[toward].chunked && !inspection->exchange->tunnel && piece.len;

	/* All that was read goes on, so the buffers can change places. */
	if (!chunk && out->len == 0 && piece.data == in.data && piece.len == in.len) {
		direction->in = *out;
		*out = in;
		return;
	}
	if (chunk)
		out->len += (size_t)snprintf(buffer_room(out, 24), 24, "%zx\r\n", piece.len);
	buffer_add(out, piece);
	if (chunk)
		buffer_add_text(out, "\r\n");
}

static void write_end(struct inspection *inspection, enum toward toward, const struct fields *trailers)
{
	(void)trailers;
	if (http1_of(inspection)->messages[toward].chunked)
		buffer_add_text(&direction_of(inspection->exchange, toward)->out, "0\r\n\r\n");
}

static void begin_message(struct http1 *http1, enum toward toward, const struct http_head *head)
{
	struct message *message = &http1->messages[toward];

	message->begun = true;
	message->body = http_body_of(head, http_is(http1->inspection.trial.request.method, "HEAD"));
	message->minor = head->version.data[head->version.len - 1];
	http1->last |= head->closes || message->body.state == BODY_UNTIL_CLOSE;
}

static void refuse_malformed(struct inspection *inspection, const char *reason)
{
	verdict_refuse(&inspection->trial.verdict, 400, "%s", reason);
	inspection_refuse(inspection);
}

static void read_request_head(struct exchange *exchange, struct http1 *http1)
{
	struct trial *trial = &http1->inspection.trial;
	struct bytes in = buffer_bytes(&exchange->request.in);
	struct http_head head;
	enum parse result = http_parse_request(in.data, in.len, &head);

	if (result == PARSE_BAD && http_starts(in, "PRI * HTTP/2"))
		exchange_fail(exchange, "the client insists on HTTP/2, which an intercepted host takes only "
					"over TLS, agreed by ALPN");
	else if (result == PARSE_BAD)
		refuse_malformed(
			&http1->inspection,
			"an intercepted host takes only well-formed HTTP/1, with a head of at most 64 KiB");
	else if (result == PARSE_MORE)
		exchange->closing = exchange->request.ended;
	if (result != PARSE_DONE)
		return;
	trial->request = http1_request_of(&trial->arena, &head);
	begin_message(http1, TO_SERVER, &head);
	buffer_drop(&exchange->request.in, head.len);
	inspect_request(&http1->inspection);
}

static enum http_body_state read_body(struct exchange *exchange, struct http1 *http1, enum toward toward)
{
	struct buffer *in = &direction_of(exchange, toward)->in;
	struct http_body *body = &http1->messages[toward].body;
	struct bytes rest = buffer_bytes(in);

	while (rest.len > 0 && http_body_goes_on(body) && !exchange->closing)
		inspect_body(&http1->inspection, toward, http_body_read(body, &rest));
	buffer_drop(in, in->len - rest.len);
	return body->state;
}

static void read_request_body(struct exchange *exchange, struct http1 *http1)
{
	enum http_body_state state = read_body(exchange, http1, TO_SERVER);

	if (exchange->closing)
		return;
	if (state == BODY_BAD)
		refuse_malformed(&http1->inspection, "malformed HTTP: a bad chunk");
	else if (state == BODY_DONE)
		inspect_end(&http1->inspection, TO_SERVER, NULL);
	else if (exchange->request.ended && !http1->messages[TO_CLIENT].begun)
		exchange->closing = true;
}

static const char *take_answer_head(struct exchange *exchange, struct http1 *http1,
				    const struct http_head *head)
{
	struct inspection *inspection = &http1->inspection;
	struct message *message = &http1->messages[TO_CLIENT];
	auto_arena struct arena scratch = { 0 };
	struct response response = http1_response_of(&scratch, head);
	bool upgrade = head->status == 101;

	if (upgrade && (!inspection->trial.request.websocket || !inspection->request_whole ||
			!http_is(fields_get(&response.fields, "Upgrade"), "websocket")))
		return "an upgrade that is not a requested WebSocket";
	if (head->status >= 200)
		begin_message(http1, TO_CLIENT, head);
	if (message->body.state == BODY_BAD)
		return head->ambiguity;
	message->chunked = head->chunked && http_body_goes_on(&message->body);
	response.has_body = upgrade || http_body_goes_on(&message->body);
	inspect_response(inspection, &response);
	buffer_drop(&exchange->response.in, head->len);
	exchange->tunnel = upgrade && !exchange->closing;
	return NULL;
}

/* Returns whether a head was read. A server that closes an idle connection is mirrored, so clients retry. */
static bool read_answer_head(struct exchange *exchange, struct http1 *http1)
{
	struct bytes in = buffer_bytes(&exchange->response.in);
	struct http_head head;
	enum parse result = http_parse_response(in.data, in.len, &head);

	if (http1->inspection.stage != INSPECTION_SENT || result == PARSE_MORE) {
		exchange->closing =
			exchange->response.ended || (http1->inspection.stage != INSPECTION_SENT && in.len);
		return false;
	}

	const char *fault = result == PARSE_DONE ? take_answer_head(exchange, http1, &head)
						 : "it is not HTTP/1 with a head of at most 64 KiB";

	if (fault)
		inspection_fail(&http1->inspection, 502, "the server's answer is withheld: %s", fault);
	return !fault;
}

/* Returns whether the next request may be read. */
static bool read_answer_body(struct exchange *exchange, struct http1 *http1)
{
	struct inspection *inspection = &http1->inspection;
	enum http_body_state state = read_body(exchange, http1, TO_CLIENT);
	bool ended = exchange->response.ended,
	     whole = state == (ended && state ? BODY_UNTIL_CLOSE : BODY_DONE);

	if (exchange->closing || (!whole && !ended && state != BODY_BAD))
		return false;
	if (whole)
		inspect_end(inspection, TO_CLIENT, NULL);
	else if (inspection->call.sent)
		inspection_fail(inspection, 502, "the token endpoint's answer is withheld: it breaks off");
	exchange->closing |= http1->last || !whole;
	inspection_free(inspection);
	*http1 = (struct http1){ { exchange } };
	return true;
}

static void relay_tunnel(struct exchange *exchange, struct inspection *inspection)
{
	struct direction *request = &exchange->request, *response = &exchange->response;

	buffer_add(&request->out, buffer_bytes(&request->in));
	buffer_drop(&request->in, request->in.len);
	buffer_add(&response->out,
		   scrub(&inspection->scrubber, buffer_bytes(&response->in), response->ended));
	buffer_drop(&response->in, response->in.len);
}

static void advance(struct exchange *exchange)
{
	struct http1 *http1 = exchange->state;
	const struct message *request = &http1->messages[TO_SERVER], *answer = &http1->messages[TO_CLIENT];

	for (bool again = true; again && !exchange->closing && !exchange->tunnel;) {
		if (!request->begun)
			read_request_head(exchange, http1);
		if (request->begun && !http1->inspection.request_whole && !exchange->closing)
			read_request_body(exchange, http1);
		again = !exchange->closing && (answer->begun ? read_answer_body(exchange, http1)
							     : read_answer_head(exchange, http1));
	}
	if (exchange->tunnel && !exchange->closing)
		relay_tunnel(exchange, &http1->inspection);
}

static void fail(struct exchange *exchange, const char *reason)
{
	struct http1 *http1 = exchange->state;

	if (http1->messages[TO_SERVER].begun)
		inspection_answer_failure(&http1->inspection, 502, reason);
	exchange->closing = true;
}

static void free_state(struct exchange *exchange)
{
	struct http1 *http1 = exchange->state;

	inspection_free(&http1->inspection);
	free(http1);
}

void http1_open(struct exchange *exchange)
{
	static const struct codec codec = { advance,	    fail,	free_state, write_request,
					    write_response, write_body, write_end,  cut };
	struct http1 *http1 = heap_zeroed(sizeof(*http1));

	http1->inspection.exchange = exchange;
	exchange->codec = &codec;
	exchange->state = http1;
}
