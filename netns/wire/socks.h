/* SOCKS5, with CONNECT alone: as a server that asks for no login, and as a client. */
#pragma once

#include "netns/wire/reader.h"
#include "spec/net/endpoint.h"

enum {
	SOCKS_VERSION = 5, /* a client's first byte */
	SOCKS_MESSAGE_MAX = 262,
	SOCKS_LOGIN_MAX = 513,
	SOCKS_CHOICE_LEN = 2,
	SOCKS_REPLY_LEN = 10,
};

enum socks_code {
	SOCKS_OK,
	SOCKS_FAILURE,
	SOCKS_NOT_ALLOWED,
	SOCKS_NETWORK_UNREACHABLE,
	SOCKS_HOST_UNREACHABLE,
	SOCKS_REFUSED,
	SOCKS_TIMED_OUT,
	SOCKS_BAD_COMMAND,
	SOCKS_BAD_ADDRESS_TYPE,
};

struct socks_greeting {
	size_t len;
	bool acceptable;		  /* if not, close after sending `choice` */
	uint8_t choice[SOCKS_CHOICE_LEN]; /* the answer */
};

enum parse socks_parse_greeting(const void *bytes, size_t len, struct socks_greeting *greeting);

struct socks_request {
	size_t len;
	enum socks_code fault; /* if set, reply with it and close */
	struct endpoint target;
};

enum parse socks_parse_request(const void *bytes, size_t len, struct socks_request *request);
void socks_build_reply(enum socks_code code, uint8_t out[SOCKS_REPLY_LEN]);

enum socks_method {
	SOCKS_NO_LOGIN = 0,
	SOCKS_PASSWORD = 2,
	SOCKS_NO_METHOD = 0xff,
};

/* A client's messages, in their order. */
enum socks_turn {
	SOCKS_GREETING,
	SOCKS_LOGIN,
	SOCKS_REQUEST,
};

/* Returns the length, or 0 if it does not fit. LOGIN is USER:PASSWORD, or empty. */
size_t socks_build_turn(enum socks_turn turn, const char *login, const struct endpoint *target,
			uint8_t out[SOCKS_LOGIN_MAX]);

struct socks_answer {
	size_t len;
	unsigned value; /* a socks_method for the greeting; otherwise 0, or a socks_code that says why not */
};

enum parse socks_parse_answer(enum socks_turn turn, const void *bytes, size_t len,
			      struct socks_answer *answer);
