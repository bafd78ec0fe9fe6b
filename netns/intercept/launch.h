/*
 * How the launcher starts the interceptor. The helper reads its set-up from one memory file, confines itself,
 * writes the sandbox's trust files to four others, and sends INTERCEPT_READY. The channel then passes to the
 * forwarder.
 */
#pragma once

#include "netns/intercept/protocol.h"

#define INTERCEPT_HELPER "hedgerow-intercept"

enum {
	INTERCEPT_FD_CHANNEL = 3,
	INTERCEPT_FD_SETUP,
	INTERCEPT_FD_BUNDLE,  /* PEM: the run's CA, and every certificate of the set-up */
	INTERCEPT_FD_EXTRA,   /* PEM: the run's CA, and those of SETUP_TRUST_EXTRA */
	INTERCEPT_FD_JAVA,    /* the bundle as a Java key store */
	INTERCEPT_FD_NSS,     /* the run's CA as NSS's cert9.db */
	INTERCEPT_FD_RENEWER, /* a channel, if some credential has a lifetime */
	INTERCEPT_FD_LOGINS,  /* and up: the logins' stores */
};

/* On the renewer's channel. The answer may be a MSG_FAILED. */
#define RENEWER "the process that renews credentials"
enum {
	RENEW_ASK = MSG_FIRST, /* a size_t, which counts the secrets with a lifetime */
	RENEW_VALUE,	       /* fds: a file that holds it */
};

enum {
	INTERCEPT_READY = INTERCEPT_NOTICE + 1,
	/* The set-up is written. fds: the renewer's channel and the stores; the body has the number for each.
	 */
	INTERCEPT_BEGIN,
	INTERCEPT_SETUP_MAX = 64 << 20,
};

/* The set-up is a series of items: one of these bytes, a text, and a NUL. */
enum setup_item {
	SETUP_ALLOW = 'a', /* starts a rule */
	SETUP_DENY = 'd',
	SETUP_ORIGIN = 'o',
	SETUP_METHOD = 'm',
	SETUP_PATH = 'p',
	SETUP_PUSH = 'b',
	SETUP_OPEN_HOST = 'O', /* one with exclusive: false */
	SETUP_STAND_IN = 's',  /* starts a secret */
	SETUP_VALUE = 'v',
	SETUP_HOST = 'h',
	SETUP_GIT_USER = 'g',
	SETUP_LIFETIME = 't', /* in milliseconds */
	SETUP_PROJECT = 'P',
	SETUP_LOGIN = 'L', /* starts a login, with its name */
	SETUP_STORE = 'D', /* a descriptor's number */
	SETUP_TOKEN_URL = 'T',
	SETUP_KEY_URL = 'K',
	SETUP_LOGIN_HOST = 'H',
	SETUP_ACCOUNT = 'A',
	SETUP_ANY_ACCOUNT = '*',
	SETUP_MAY_SHARE = 'S',
	SETUP_TRUST_UPSTREAM = 'u', /* PEM that verifies servers */
	SETUP_TRUST_CLIENT = 'c',   /* PEM that only the sandbox's clients go on trusting */
	SETUP_TRUST_EXTRA = 'x',    /* ... and that node has on top of its own roots */
	SETUP_TRUST_FILE = 'f',	    /* the host's file to read in place of the last PEM, which is empty */
};
