/* An intercepted connection without sockets, for unit tests and the fuzz target. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "netns/intercept/exchange.h"

#define REAL "ghp_Real/Value+0123456789abc"
#define STAND_IN "ghp_StandInXXXXXXXXXXXXXXXXX"

struct intercepted {
	struct exchange exchange;
	struct buffer at_server, at_client;
};

static struct intercept_record last_record;

static inline void keep_record(uint32_t type, const struct intercept_record *record)
{
	(void)type;
	last_record = *record;
}

/* ok.test gets the credential. Both hosts are open to GET, HEAD and POST below /in/, if RESTRICTED. */
static inline struct intercepted intercepted_new(const char *target, bool secure, bool restricted)
{
	static const char text[] =
		"a*.test\0opolicy.yaml:3\0mGET\0mHEAD\0mPOST\0p/in/*\0s" STAND_IN "\0v" REAL "\0hok.test";
	static struct arena arena;
	static struct setup setup;
	struct intercepted made = { { .destination = { &setup, .restricted = restricted, .secure = secure },
				      keep_record } };
	struct err err;

	if ((!setup.rules && setup_parse(&arena, (struct bytes){ text, sizeof(text) }, &setup, &err) < 0) ||
	    !endpoint_parse(target, strlen(target), &made.exchange.destination.target))
		abort();
	made.exchange.destination.judged = made.exchange.destination.target;
	return made;
}

static inline void move_out(struct buffer *from, struct buffer *to)
{
	buffer_add(to, buffer_bytes(from));
	buffer_drop(from, from->len);
	*buffer_room(to, 1) = '\0';
}

/* Delivers BYTES in pieces of STEP. What each side has received is then a string. */
static inline void intercepted_feed(struct intercepted *it, bool from_client, struct bytes bytes, size_t step)
{
	struct direction *direction = from_client ? &it->exchange.request : &it->exchange.response;
	size_t at = 0;

	if (!it->exchange.codec)
		http1_open(&it->exchange);
	do {
		size_t len = bytes.len - at < step ? bytes.len - at : step;

		buffer_add(&direction->in, (struct bytes){ bytes.data + at, len });
		exchange_advance(&it->exchange);
		move_out(&it->exchange.request.out, &it->at_server);
		move_out(&it->exchange.response.out, &it->at_client);
		at += len;
	} while (at < bytes.len);
}

static inline void intercepted_free(struct intercepted *it)
{
	exchange_free(&it->exchange);
	buffer_free(&it->at_server);
	buffer_free(&it->at_client);
}

#define auto_intercepted __attribute__((cleanup(intercepted_free)))
