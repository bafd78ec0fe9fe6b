/*
 * Follows both directions of an HTTP/1 connection, to find each request's head. The answers are read only to
 * learn whether the server accepts an upgrade or a CONNECT, after which nothing is HTTP.
 *
 * It keeps no bytes: what a call leaves in IN must start the next call's.
 */
#pragma once

#include "netns/wire/http_body.h"

/* A request whose answer is read in a way of its own. No other is let through until that has begun. */
enum http_awaited {
	AWAITS_NOTHING,
	AWAITS_HEAD,
	AWAITS_UPGRADE,
	AWAITS_CONNECT
};

/* The zero value is a new connection. */
struct http_flow {
	struct http_body request, response;
	uint64_t unanswered;
	enum http_awaited awaited;
	bool bars_http2; /* an upgrade to that is never taken as accepted */
	bool lost;	 /* the answers cannot be followed, so no upgrade is */
	bool opaque;
};

enum flow_stop {
	FLOW_MORE, /* IN is empty, or part of a head */
	FLOW_WAIT, /* for an answer */
	FLOW_HEAD, /* IN starts with HEAD: admit it, or end the connection */
	FLOW_BAD_HEAD,
	FLOW_BAD_BODY,
};

/* Takes from IN what may go to the server. */
enum flow_stop http_flow_read_requests(struct http_flow *flow, struct bytes *in, struct http_head *head);
void http_flow_admit(struct http_flow *flow, const struct http_head *head);
/* Leaves only part of a head in IN. */
void http_flow_read_responses(struct http_flow *flow, struct bytes *in);

/* Whether a server might find the end of the request's body elsewhere than we do. */
bool http_flow_is_ambiguous(const struct http_head *head);

static inline bool http_flow_is_answered(const struct http_flow *flow)
{
	return flow->unanswered == 0 && !http_body_goes_on(&flow->response);
}
