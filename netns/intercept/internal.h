/* Between the interceptor's files. */
#pragma once

#include "netns/intercept/framing.h"
#include "netns/intercept/launch.h"
#include "netns/intercept/scrub.h"
#include "netns/wire/http.h"
#include "spec/net/rule_set.h"

struct host_rules VEC_OF(struct host_rule);

struct secret {
	const char *stand_in, *value; /* the stand-in is at least as long */
	struct host_rules hosts;
};

struct trust_text {
	enum setup_item use;
	const char *pem, *file;
};

/* What the interceptor knows. It does not change after the start, so every thread may read it. */
struct setup {
	struct rule_set *rules;
	VEC(struct secret) secrets;
	struct needles needles;
	struct host_rules hosts; /* all for which TLS may be terminated */
	VEC(struct trust_text) trust;
};

/* SETUP points into TEXT, which is followed by a NUL. */
int setup_parse(struct arena *arena, struct bytes text, struct setup *setup, struct err *err);

/* What the pure parts know of one connection. */
struct destination {
	const struct setup *setup;
	struct endpoint target;
	/* For rules and credentials: the target, but on the loopback the address that was dialled. */
	struct endpoint judged;
	bool restricted; /* methods and paths apply */
	bool secure;	 /* TLS on both sides, and the server's is verified before a byte is sent */
};

/* Whether HOST names the target. localhost, 127.0.0.1 and ::1 are one host; a missing port agrees. */
bool destination_agrees(const struct destination *destination, const struct endpoint *host);
bool destination_is_localhost(const struct endpoint *host);

bool destination_receives(const struct destination *destination, const struct secret *secret);
bool destination_has_secrets(const struct destination *destination);

/* Appends a header's value, with each stand-in replaced whose real value DESTINATION receives. */
bool destination_substitute(const struct destination *destination, struct bytes value, struct buffer *out);

struct request_verdict {
	unsigned refusal; /* the status to answer with; 0: allowed */
	struct intercept_record record;
	bool is_head, websocket, carries_secret;
};

/* BYTES are the whole head, and HEAD is their parse. Starts FRAMING; appends to OUT only if it is allowed. */
void request_judge(const struct destination *destination, struct bytes bytes, const struct http_head *head,
		   struct framing *framing, struct buffer *out, struct request_verdict *verdict);

void request_refuse(struct request_verdict *verdict, unsigned status, const char *format, ...) printf_like(3);

/* Serves one connection to its end, on a thread of its own. Takes both descriptors. */
void session_start(const struct setup *setup, const struct intercept_connection *connection, int client,
		   int server);
