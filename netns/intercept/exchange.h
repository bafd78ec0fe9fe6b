/*
 * The HTTP/1 conversation on one connection, with no sockets: the caller fills each direction's `in`, calls
 * exchange_advance, and empties each `out`. Bodies stream. A request is read only once the answer before it
 * is whole, so each answer is known to belong to its request.
 */
#pragma once

#include "netns/intercept/keyring.h"
#include "netns/intercept/login_call.h"

enum stage {
	STAGE_HEAD,
	STAGE_BODY,
	STAGE_DONE,
	STAGE_TUNNEL /* after a WebSocket upgrade */
};

struct direction {
	struct buffer in, out;
	bool ended; /* nothing more will come `in` */
	enum stage stage;
	struct framing framing;
};

/* Start from { .destination = ..., .report = ... }. */
struct exchange {
	struct destination destination;
	void (*report)(uint32_t type, const struct intercept_record *record);
	struct direction request, response;
	bool closing; /* deliver response.out, and close */

	struct request_verdict verdict; /* of the request in hand */
	bool early;			/* its answer began before it was sent whole */
	struct scrubber scrubber;
	struct buffer content;
	struct keyring keyring;
	struct login_call call;
	struct buffer held; /* the call's message so far */
};

void exchange_advance(struct exchange *exchange);
/* Whether to read more for that direction now. Heeding it bounds the memory. */
bool exchange_wants(const struct exchange *exchange, const struct direction *direction);

/* Tells the user why the connection ends, and the client too with a 502 if it still waits for an answer. */
void exchange_fail(struct exchange *exchange, const char *format, ...) printf_like(2);
/* Likewise, with that STATUS. */
void exchange_fail_with(struct exchange *exchange, unsigned status, const struct err *err);
void exchange_free(struct exchange *exchange);

/* Whether the server's answer may hold tokens, and so must be read although the client has gone. */
static inline bool exchange_awaits_tokens(const struct exchange *exchange)
{
	return exchange->call.sent && !exchange->closing;
}

/* held.c, for a request to a token endpoint. Each body gathers in `content`. */
void held_begin(struct exchange *exchange); /* takes the head back out of request.out */
void held_request(struct exchange *exchange);
void held_answer_head(struct exchange *exchange, struct bytes head);
void held_answer(struct exchange *exchange, const char *fault);

#define NEEDS_HTTP1 \
	"the client insists on HTTP/2, but an intercepted host is served over HTTP/1.1; let it use HTTP/1.1"
