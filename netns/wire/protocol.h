/*
 * The network's processes and what they say to each other.
 *
 *   broker        a child of the launcher. It builds the gateway, then opens ports in it and resolves names.
 *                 It keeps its view of the files, for the resolver, and reads nothing from the sandbox.
 *   forwarder     a child of the broker, with no privilege. It reads the sandbox's bytes, decides and dials.
 *   socket maker  a child of the broker, in the sandbox's network namespace, where it makes sockets for the
 *                 forwarder. It is started for the first published port or localhost rule.
 *   TLS helper    a child of the broker, for an https:// proxy. It reads the launcher's trust, and is then
 * confined.
 *
 * A run that allows nothing has at first only the broker, asleep on a tripwire and on the control socket.
 *
 * Each ends when its channel to another does, so the death of any one closes the network. The broker and the
 * socket maker also end on a message that the table in netns/broker/calls.c does not permit.
 */
#pragma once

#include "base/msg.h"
#include "spec/net/endpoint.h"

/* On the launcher's channel, beside MSG_NOTICE, MSG_EVENT and MSG_FAILED. */
enum {
	NETWORK_ATTACH = MSG_FIRST, /* to the broker; fds: the sandbox's pidfd and its network namespace */
	NETWORK_CONTROL, /* to the broker, if it expects one; fds: the control socket, if there is one */
	NETWORK_CHOSEN,	 /* from the forwarder, before it is ready; body: a published_port */
	NETWORK_READY,	 /* from the forwarder; before that from a broker that sleeps */
	NETWORK_FINISH,	 /* to the forwarder */
};

/* The forwarder's calls, which it waits for. The answer is a CALL_DONE or a MSG_FAILED. */
enum {
	CALL_GATEWAY = MSG_FIRST, /* from the broker, unasked and first; fds: enum gateway_fd */
	CALL_ROUTE,		  /* to the broker: deliver an address_port to its port's listener */
	CALL_LISTEN,		  /* to either: a listener for an address_port */
	CALL_SOCKET,		  /* to the socket maker: a socket that can reach an address_port */
	CALL_SOCKET_MAKER,	  /* to the broker: start that process, and return its channel */
	CALL_IPV6,		  /* to the broker: let the link carry IPv6 */
	CALL_SEARCH_LIST,	  /* to the broker: the answer's body is a struct search_list */
	CALL_TAP,		  /* to the socket maker: a packet socket on the loopback */
	CALL_SENDER,		  /* to the socket maker: a socket that sends IP packets to an address_port */
	CALL_SETTLE,		  /* to the socket maker: no more listeners will be asked for */
	CALL_DONE,
};

enum gateway_fd {
	GATEWAY_FD_SANDBOX, /* its pidfd */
	GATEWAY_FD_TAP,
	GATEWAY_FD_REPLAY,
	GATEWAY_FD_DNS,
};

struct address_port {
	struct address address;
	uint16_t port;
};

/* The host's resolv.conf. libc tells of no more domains than these. */
struct search_list {
	unsigned ndots, count;
	struct hostname domains[6];
};

/* Between the forwarder and the broker, with no waiting. */
enum {
	EVENT_RESOLVE = MSG_FIRST, /* to the broker: a struct host_query */
	EVENT_RESOLVED,		   /* a struct resolution */
	EVENT_CONTROL,		   /* to the forwarder; fds: a client of the control socket */
	EVENT_FETCH, /* to the broker: a struct record_query; fds: a stream, for an absence and the DNS
			message */
};

enum scope {
	SCOPE_EXACT,	/* that very name, with no search domain */
	SCOPE_LOCAL,	/* only the pins and the hosts file */
	SCOPE_SEARCHED, /* as any program would: for a proxy, which no rule judges */
};

struct host_query {
	struct endpoint host; /* its port does not count */
	enum scope scope;
};

struct record_query {
	struct hostname name;
	uint16_t type;
};

/* What the host's resolver lacks. */
enum absence {
	ABSENT_ANSWER,
	ABSENT_NAME,
	ABSENT_RECORD,
	ABSENT_NOTHING,
};

enum {
	RESOLVED_MAX = 16
};

struct host_address {
	struct address address;
	bool own; /* one of the dialling namespace's own */
};

struct resolution {
	struct host_query asked;
	size_t count;
	struct host_address items[RESOLVED_MAX];
	enum absence absence; /* these two, if there are none */
	char failure[96];
};

/*
 * With the TLS helper. For each connection it is sent the proxy as a struct endpoint; fds: a stream to the
 * forwarder, and the socket to the proxy. It writes what is wrong with the handshake, if anything, and a NUL.
 * It then relays.
 */
#define PROXY_TLS_HELPER "hedgerow-proxy-tls"
enum {
	PROXY_TLS_FD = 3,
	PROXY_TLS_READY = MSG_FIRST,
	PROXY_TLS_CONNECTION,
};

/* On the control socket. The body is a rule; the answer is a CONTROL_DONE, with any warning, or a MSG_FAILED.
 */
enum {
	CONTROL_ALLOW = MSG_FIRST,
	CONTROL_DENY,
	CONTROL_DONE,
	CONTROL_CLIENT,	 /* a uint16_t; fds: a connection to lead to that port inside, as if it were published
			  */
	CONTROL_NOTICE,	 /* a line for the user */
	CONTROL_PUBLISH, /* the body is a port inside, as a uint16_t; fds: a listener on the host */
};
