/* Between the files of the broker and the socket maker: see netns/wire/protocol.h. */
#pragma once

#include "netns/broker/network.h"
#include "netns/broker/published.h"
#include "netns/forwarder/forwarder.h"
#include "netns/gateway/gateway.h"

/* In a fresh child of the launcher. AUDIT, SSH_AGENT and INTERCEPTOR may be -1. */
_Noreturn void broker_main(const struct network_options *options, int channel, int audit, int ssh_agent,
			   int interceptor);

/* Returns its channel, once it is in the namespace SANDBOX and has dropped its privileges. */
int socket_maker_start(int sandbox, struct err *err);

/* What the broker has made for the forwarder. */
struct works {
	struct gateway gateway;
	int sandbox;	  /* its network namespace; -1 once the socket maker is started */
	int socket_maker; /* its channel, if it was started before it was asked for; or -1 */
};

/* What takes CAP_NET_RAW to make, so that the socket maker need not keep that. Each is given once, and may be
 * a negative errno. */
struct raw_sockets {
	int tap, sender4, sender6;
};

/* What a channel is for, which settles the calls that it may carry and the CONTEXT that they get. */
enum service {
	SERVICE_START,	  /* the launcher's */
	SERVICE_CONTROL,  /* the same, next */
	SERVICE_GATEWAY,  /* a struct works */
	SERVICE_RESOLVER, /* net_config's `pinned` */
	SERVICE_INSIDE,	  /* a struct raw_sockets */
};

/* Receives one call. -EBADMSG if it is not permitted: its sender is then not to be heard again. */
int calls_receive(enum service service, int channel, struct msg *call);
/* Also carries it out. One that is permitted and fails is answered so, and is no failure here. */
int calls_serve(enum service service, int channel, void *context);

/* Looks the struct host_query QUERY up, and answers on CHANNEL when that is done. */
int resolver_start(int channel, void *pinned, const void *query);
/* Likewise for a struct record_query, whose answer goes to STREAM. It keeps a copy of that. */
int resolver_fetch(int stream, void *pinned, const void *query);
void resolver_read_search_list(struct search_list *list);

/* The socket for live rules. The broker checks who calls, and the forwarder hears them. */
struct control_socket {
	int listener;
	uid_t owner;
};

/* Accepts one client. The owner's goes to FORWARDER as an EVENT_CONTROL, unless it is in a sandbox. */
void control_socket_admit(const struct control_socket *control, int forwarder);

/* From CONFIG or, failing that, from the environment. For an https:// one it starts the TLS helper. */
int outside_read_proxies(struct arena *arena, const struct net_config *config, struct forwarder_setup *setup,
			 struct err *err);
/* Moves this process to the namespace and the resolver files that OPTIONS names, if any. */
int outside_enter(const struct network_options *options, struct err *err);
