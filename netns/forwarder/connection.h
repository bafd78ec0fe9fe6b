/* One client, from its accept to its close. Whatever may close a connection must not touch it afterwards. */
#pragma once

#include "netns/forwarder/relay.h"
#include "netns/wire/protocol.h"
#include "spec/net/rule_set.h"

enum {
	CONNECTIONS_MAX = 16384,
	PEEK_MAX = 65536,
};

enum entrance {
	ENTRANCE_DIRECT,  /* to a synthetic or real address, or a loopback port */
	ENTRANCE_HTTP,	  /* a request in absolute form, or one not yet read */
	ENTRANCE_CONNECT, /* HTTP's */
	ENTRANCE_SOCKS,
	ENTRANCE_DNS,
	ENTRANCE_PUBLISHED, /* the client is outside, and is the target's host */
};

struct connection {
	struct relay relay;
	void (*stage)(struct connection *connection); /* runs after every event */
	enum entrance entrance;
	bool logged;   /* the audit log has its start, and is owed its end */
	bool relaying; /* it has its server */
	bool resolved; /* `peer` is the address that the target's name led to */
	struct endpoint target;
	struct host_address peer;
	struct attempt *attempt; /* outbound.c's, until it relays */
	struct partial *partial; /* name_check.c's, while the first message is incomplete */
	uint64_t started;
	struct timer deadline;
	LIST_ENTRY(connection) link;
};

/* For any stage to peek into. */
extern char peeked[PEEK_MAX];

/* Takes FD. Past the limit it resets the client, tells the user and returns NULL. */
struct connection *connection_open(int fd, enum entrance entrance,
				   void (*stage)(struct connection *connection));

/* For the server's watch. */
void connection_on_server(struct watch *watch, uint32_t events);

/* Gives the present stage HANDSHAKE_SECONDS from now. */
void connection_extend(struct connection *connection);

/* About its target and, once that is known, the address that was dialled. */
struct question connection_question(const struct connection *connection);

/* Once it has its server. */
void connection_relay(struct connection *connection);

/* After our own last answer, which a reset would put at risk. WHY is for the audit log, and may be NULL. */
void connection_close(struct connection *connection, const char *why);
void connection_reset(struct connection *connection, const char *why);

/* Cuts the connections that the rules no longer allow. */
void connections_review(void);
/* The sandbox is gone: closes those that have nothing more of its to deliver, and says whether any is left.
 */
bool connections_settle(void);
void connections_abort(void);
