/* Between the interceptor's files. */
#pragma once

#include <pthread.h>

#include "netns/intercept/launch.h"
#include "netns/intercept/protocol.h"
#include "netns/intercept/scrub.h"
#include "netns/wire/http.h"
#include "spec/net/rule_set.h"
#include "spec/net/token_url.h"
#include "spec/policy/policy.h"

struct host_rules VEC_OF(struct host_rule);

enum {
	RENEWAL_KEPT = 4 /* a server may still echo an earlier value */
};

/* A value that a command gives anew when its lifetime is over. */
struct renewal {
	size_t number;
	uint64_t lifetime_ms;
	pthread_mutex_t turn; /* for the rest */
	uint64_t due, changes;
	char *values[RENEWAL_KEPT]; /* on the heap, the newest first; none before the first renewal */
	int result;
	struct err failure;
};

uint64_t renewal_clock(void);

struct secret {
	const char *stand_in, *value;
	struct host_rules hosts;
	bool is_tag;		 /* the stand-in is any word that ends so */
	struct renewal *renewal; /* or NULL */
};

struct secrets {
	VEC(struct secret) list;
	struct needles needles;
};

struct kept_login {
	struct login policy; /* its name, hosts and account */
	struct host_rules hosts, endpoints;
	int store;
	bool may_share;
	pthread_mutex_t *turn; /* threads share the store's lock */
};

struct login_route {
	struct token_url url;
	bool key_url;
	size_t login;
};

struct trust_text {
	enum setup_item use;
	const char *pem, *file;
};

/* What the interceptor knows. Only what has a mutex changes after the start. */
struct setup {
	struct rule_set *rules;
	struct secrets secrets; /* as they are at the start */
	VEC(struct kept_login) logins;
	VEC(struct login_route) routes;
	const char *project;
	struct host_rules hosts;      /* all for which TLS may be terminated */
	struct host_rules open_hosts; /* those that take other logins than ours */
	struct strlist git_users;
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
	const struct secrets *secrets; /* see keyring_update */
	struct short_names short_names;
};

/* Whether HOST names the target. localhost, 127.0.0.1 and ::1 are one host; a missing port agrees. */
bool destination_agrees(const struct destination *destination, const struct endpoint *host);
bool destination_is_short_name(const struct destination *destination, const struct endpoint *host);
bool destination_is_localhost(const struct endpoint *host);

/* These hold only over TLS. */
bool destination_is(const struct destination *destination, const struct endpoint *host);
bool destination_receives(const struct destination *destination, const struct host_rules *hosts);
bool destination_serves_login(const struct destination *destination, const struct kept_login *login);
bool destination_has_routes(const struct destination *destination);
bool destination_has_secrets(const struct destination *destination);

/* Appends a header's value, with each stand-in replaced whose real value DESTINATION receives. */
bool destination_substitute(const struct destination *destination, struct bytes value, struct buffer *out);

/* Serves one connection to its end, on a thread of its own. Takes both descriptors. */
void session_start(const struct setup *setup, const struct intercept_connection *connection, int client,
		   int server);
