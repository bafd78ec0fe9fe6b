/*
 * The process that reads the sandbox's bytes. It has one thread and one of everything, so each of its files
 * keeps its own state.
 *
 *   tap, dns_stub, listeners   what arrives from the sandbox
 *   inquiry, search            what a query is answered with
 *   handshake                  keeps a client waiting until it has a server
 *   connection                 one client's states: proxy or dns_stub reads it, outbound and tunnel find its
 *                              server, name_check holds its first bytes back, relay moves the rest, and
 *                              outcome ends it
 *   rules, ask, control        the decision, questions about it, and changes to it
 *   report, audit, page        what the user and the command are told
 */
#pragma once

#include "netns/wire/protocol.h"
#include "spec/net/host_rule.h"
#include "spec/net/net_config.h"
#include "spec/net/upstream.h"

struct proxies {
	struct upstream http, other; /* for port 80 and for the rest; both are set or neither */
	const char *exempt;	     /* NO_PROXY; or NULL */
};

struct published_port {
	int listener;
	struct address_port outer;
	uint16_t inner;
	bool announce; /* the outer port was ours to choose */
};

struct published_ports VEC_OF(struct published_port);

struct forwarder_setup {
	const struct net_config *config;
	struct proxies *proxies;
	struct published_ports published;
	int launcher, calls, events;
	int tripwire;				      /* with the queries that woke the network; or -1 */
	int audit, interceptor, ssh_agent, proxy_tls; /* may be -1 */
	bool controlled;			      /* rules may be added later */
};

/* In a fresh child of the broker, which holds no descriptor but those in SETUP. */
_Noreturn void forwarder_main(const struct forwarder_setup *setup);

enum {
	NEEDS_SOCKET_MAKER = 1, /* it opens a port on the sandbox's own loopback */
	NEEDS_IPV6 = 2,
};

/* What an allow rule needs, beyond the gateway that every rule gets. */
unsigned forwarder_rule_needs(const struct host_rule *rule);
