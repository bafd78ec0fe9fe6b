/* SOCKS5, as a server that asks for no login and offers only CONNECT. */
#pragma once

#include "netns/wire/reader.h"
#include "spec/net/endpoint.h"

enum {
	SOCKS_VERSION = 5, /* a client's first byte */
	SOCKS_MESSAGE_MAX = 262,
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
