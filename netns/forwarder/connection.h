/*
 * One client, from its SYN or its accept to its close. connection.c has the table of what runs in each state,
 * and alone changes the state: a step in another file does its work and returns the next one.
 *
 *        NEW ─┬─► DNS
 *             ├─► PROXY_REQUEST ─┬─► SOCKS_REQUEST
 *             │                  ▼         │
 *             ▼             COMPLETING ◄───┘
 *          DECIDING ◄────────────┘
 *             ├◄──► ASKING (no rule)
 *             ├────────────────┬────────────────────────────────────┐ a name, chained
 *             │ published      ▼       an address, chained          ▼
 *             │            RESOLVING ─────────────────────► RESOLVING_UPSTREAM
 *             ▼                ▼                                    │
 *          DIALLING ◄──────────┴────────────────────────────────────┘
 *             ├───────────────┬──────────────┬─► SOCKS_TUNNELLING
 *             │               ▼              ▼         │
 *             │           SECURING ────► TUNNELLING    │
 *             ▼                              │         │
 *          CONNECTED ◄───────────────────────┴─────────┘
 *             ├─► ACCEPTING (it began with a SYN)
 *             ▼       │
 *          RELAYING ◄─┘         Any state can lead to ENDED.
 */
#pragma once

#include "netns/forwarder/dial.h"
#include "netns/forwarder/lookup.h"
#include "netns/forwarder/relay.h"
#include "netns/forwarder/search.h"
#include "netns/gateway/packet.h"
#include "netns/wire/socks.h"

enum {
	CONNECTIONS_MAX = 16384
};

enum entrance {
	ENTRANCE_DIRECT,  /* to a synthetic or real address, or a loopback port */
	ENTRANCE_HTTP,	  /* a request in absolute form, or one not yet read */
	ENTRANCE_CONNECT, /* HTTP's */
	ENTRANCE_SOCKS,
	ENTRANCE_DNS,
	ENTRANCE_PUBLISHED, /* the client is outside, and is the target's host */
};

enum connection_state {
	STATE_NEW,
	STATE_DNS,		  /* answers queries, until the client leaves */
	STATE_PROXY_REQUEST,	  /* awaits an HTTP head or a SOCKS greeting */
	STATE_SOCKS_REQUEST,	  /* has answered the greeting */
	STATE_COMPLETING,	  /* awaits the resolver's word on what a short name stands for */
	STATE_DECIDING,		  /* has its target, and asks the rules */
	STATE_ASKING,		  /* awaits the user's answer; nothing is read, resolved or dialled */
	STATE_RESOLVING,	  /* awaits the target's addresses */
	STATE_RESOLVING_UPSTREAM, /* awaits those of the proxy that it is chained through */
	STATE_DIALLING,
	STATE_SECURING,	  /* awaits the TLS handshake with that proxy */
	STATE_TUNNELLING, /* awaits its answer to CONNECT */
	STATE_SOCKS_TUNNELLING,
	STATE_CONNECTED, /* has its server: asks the rules again, and tells the client */
	STATE_ACCEPTING, /* has let the client's SYN through, and awaits its socket */
	STATE_RELAYING,
	STATE_ENDED, /* its sockets are closed */
};

/* The search for a server. */
struct outbound {
	struct connection *connection;
	const struct upstream *proxy; /* or NULL */
	enum socks_turn turn;	      /* what that proxy was last sent */
	struct search search;
	struct lookup_waiter waiter;
	struct dial dial;
};

struct connection {
	struct relay relay;
	enum connection_state state;
	enum entrance entrance;
	bool logged;	 /* the audit log has its start, and is owed its end */
	bool resolved;	 /* `peer` is the address that the target's name led to */
	bool restricted; /* the interceptor has it, and reads every request */
	struct endpoint target;
	struct host_address peer;
	struct outbound *outbound;   /* from COMPLETING or DECIDING until CONNECTED */
	struct partial *partial;     /* name_check.c's, while the first message is incomplete */
	struct requests *requests;   /* requests.c's, while it is cleartext HTTP/1 */
	struct handshake *handshake; /* if it began with a SYN: no client socket until RELAYING */
	struct dns_call *dns_call;   /* dns_stub.c's, while a query is unanswered */
	struct endpoint *named;	     /* the other hosts that the client has named, and may still hear from */
	size_t named_count;
	uint64_t started;
	struct timer deadline;
	LIST_ENTRY(connection) link;
};

/* Takes FD. TARGET is NULL if the client has yet to name one. Past the limit it resets the client. */
void connection_open(int fd, enum entrance entrance, const struct endpoint *target);
/* For a client whose SYN no listener has seen. */
void connection_knock(const struct packet *syn, const struct endpoint *target);
/* Takes FD if that is the socket of such a client. */
bool connection_adopt(int fd, const struct address_port *from, const struct address_port *to);

/* Cuts the connections that the rules no longer allow, and decides anew on those that wait for an answer. */
void connections_review(void);
/* The sandbox is gone: closes those with nothing more of its to deliver, and says whether any is left. */
bool connections_settle(void);
void connections_abort(void);
