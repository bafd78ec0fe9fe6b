/*
 * The network's processes and what they say to each other.
 *
 *   broker        a child of the launcher. It builds the gateway, then opens ports in it and resolves names.
 *                 It keeps its view of the files, for the resolver, and reads nothing from the sandbox.
 *   forwarder     a child of the broker, with no privilege. It reads the sandbox's bytes, decides and dials.
 *   socket maker  a child of the broker, in the sandbox's network namespace, where it makes sockets for the
 *                 forwarder. It is started for the first published port or localhost rule.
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

/* Between the forwarder and the broker, with no waiting. */
enum {
	EVENT_RESOLVE = MSG_FIRST, /* to the broker: a struct endpoint without a port */
	EVENT_RESOLVED,		   /* a struct resolution */
	EVENT_CONTROL,		   /* to the forwarder; fds: a client of the control socket */
};

enum {
	RESOLVED_MAX = 16
};

struct host_address {
	struct address address;
	bool own; /* one of the dialling namespace's own */
};

struct resolution {
	struct endpoint host;
	size_t count;
	struct host_address items[RESOLVED_MAX];
	char failure[96]; /* if there are none */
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
