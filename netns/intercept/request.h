/*
 * Judges one request's head and writes it anew for the server. The server gets the path that was judged and
 * framing headers of our own making, so it cannot read the request in another way than we did.
 */
#pragma once

#include "netns/intercept/destination.h"
#include "netns/intercept/framing.h"
#include "netns/wire/http.h"

struct request_verdict {
	unsigned refusal; /* the status to answer with; 0: allowed */
	struct intercept_record record;
	bool is_head, websocket, carries_secret;
};

/* BYTES are the whole head, and HEAD is their parse. Starts FRAMING; appends to OUT only if it is allowed. */
void request_judge(const struct destination *destination, struct bytes bytes, const struct http_head *head,
		   struct framing *framing, struct buffer *out, struct request_verdict *verdict);

void request_refuse(struct request_verdict *verdict, unsigned status, const char *format, ...) printf_like(3);
