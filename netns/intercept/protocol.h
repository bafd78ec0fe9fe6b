/*
 * Between the forwarder and the interceptor. The forwarder decides and dials as for any connection. It then
 * makes a Unix stream pair, hands one end and the dialled socket to the interceptor, and relays the sandbox's
 * bytes to the other end as if that were the server. Closing that end cuts the connection.
 *
 * The interceptor may wait for room on the channel, so the forwarder must not. It ends when the channel does.
 */
#pragma once

#include "base/msg.h"
#include "spec/net/endpoint.h"

enum {
	INTERCEPT_CONNECTION = MSG_FIRST, /* to the interceptor; fds: its end of the pair, the dialled one */
	INTERCEPT_REQUEST,		  /* to the forwarder, before the request is sent on or refused */
	INTERCEPT_FAILURE, /* to the forwarder: a connection that ended for a cause worth telling */
	INTERCEPT_NOTICE,  /* to the forwarder: a record whose reason is a line for the user */
};

/* The starts of a target's name that a search domain completes to it. */
struct short_names {
	uint8_t lens[6]; /* 0 for none */
};

struct intercept_connection {
	struct endpoint target;
	struct endpoint judged; /* as in struct destination */
	bool restricted;	/* as in struct decision */
	struct short_names short_names;
};

/* The body of INTERCEPT_REQUEST, and of INTERCEPT_FAILURE without method and path. The texts are printable.
 */
struct intercept_record {
	struct endpoint target;
	bool allow;
	char method[24];
	char path[1024]; /* without the query */
	char reason[512];
};

_Static_assert(sizeof(struct intercept_record) <= MSG_BODY_MAX, "a record is one message");
