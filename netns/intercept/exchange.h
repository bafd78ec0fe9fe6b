/*
 * The conversation on one connection, with no sockets: the caller fills each direction's `in`, calls
 * exchange_advance, and empties each `out`. A codec finds the messages in those bytes, passes each request
 * and its answer through an inspection, and writes what comes back from there.
 */
#pragma once

#include "netns/intercept/keyring.h"
#include "netns/intercept/message.h"

struct exchange;
struct inspection;

enum toward {
	TO_SERVER,
	TO_CLIENT
};

struct codec {
	void (*advance)(struct exchange *exchange);
	/* Gives each request under way to inspection_answer_failure. */
	void (*fail)(struct exchange *exchange, const char *reason);
	void (*free)(struct exchange *exchange);

	/* What an inspection lets through. Each head that is not interim is followed by an `end` or a `cut`.
	 */
	void (*request)(struct inspection *inspection, const struct request *request);
	void (*response)(struct inspection *inspection, const struct response *response);
	void (*body)(struct inspection *inspection, enum toward toward, struct bytes piece);
	void (*end)(struct inspection *inspection, enum toward toward, const struct fields *trailers);
	void (*cut)(struct inspection *inspection); /* the answer breaks off */
};

struct direction {
	struct buffer in, out;
	bool ended; /* nothing more will come `in` */
};

/* Start from { .destination = ..., .report = ... }, and open a codec. */
struct exchange {
	struct destination destination;
	void (*report)(uint32_t type, const struct intercept_record *record);
	struct direction request, response;
	bool tunnel;  /* the bytes are not HTTP, and each direction ends by itself */
	bool closing; /* deliver response.out, and close */

	const struct codec *codec;
	void *state; /* the codec's */
	struct keyring *keyring;
	struct inspection *caller; /* the one whose request is at a token endpoint, with the login locked */
	uint64_t call_deadline;
};

void http1_open(struct exchange *exchange);
void http2_open(struct exchange *exchange);

void exchange_advance(struct exchange *exchange);
/* Whether to read more for that direction now. Heeding it bounds the memory. */
bool exchange_wants(const struct exchange *exchange, const struct direction *direction);

void exchange_tell(const struct exchange *exchange, uint32_t type, const char *text);
/* Tells the user why there is no server, and the client too with a 502 if it still waits for an answer. */
void exchange_fail(struct exchange *exchange, const char *format, ...) printf_like(2);
/* Gives up the call to a token endpoint if it is overdue. Returns the milliseconds that it has left, or -1.
 */
int exchange_time_call(struct exchange *exchange);
void exchange_free(struct exchange *exchange);

/* Whether the server's answer may hold tokens, and so must be read although the client has gone. */
static inline bool exchange_awaits_tokens(const struct exchange *exchange)
{
	return exchange->caller && !exchange->closing;
}
