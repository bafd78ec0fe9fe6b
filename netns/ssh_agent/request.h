/* What a client asks of an ssh agent, and whether that can be passed on. All is pure. */
#pragma once

#include "netns/ssh_agent/key.h"

enum {
	AGENT_MESSAGE_MAX = 256 * 1024, /* as in OpenSSH */
	SESSION_ID_MAX = 128,
};

enum agent_message {
	AGENT_FAILURE = 5,
	AGENT_SUCCESS = 6,
	AGENT_LIST = 11,
	AGENT_KEYS = 12,
	AGENT_SIGN = 13,
	AGENT_SIGNATURE = 14,
	AGENT_EXTENSION = 27,
};

enum request_kind {
	REQUEST_OTHER, /* malformed ones too */
	REQUEST_QUERY, /* for the agent's extensions, which clients do without */
	REQUEST_CHANGE,
	REQUEST_SIGN_OTHER,
	REQUEST_LIST,
	REQUEST_BIND,
	REQUEST_LOGIN,
	REQUEST_SIGN_GIT,
};

/* It points into the message. */
struct agent_request {
	enum request_kind kind;
	struct reader key;	  /* the user's, to sign with */
	struct reader session_id; /* of a bind or a login */
	struct reader host_key;	  /* likewise, but a login need not name it */
	struct reader signature;  /* of a bind: the host's, over the session's id */
	struct reader user;	  /* of a login */
	bool forwarded;		  /* of a bind */
};

/* MESSAGE is without its length. */
struct agent_request agent_request_parse(struct reader message);

/*
 * Why REQUEST is refused on a connection whose accepted bind is BOUND (zeroed if there is none); or NULL. The
 * caller must still verify a bind's signature, and judge a login's host.
 */
const char *agent_request_refusal(const struct agent_request *request, const struct agent_request *bound);
