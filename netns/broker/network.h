/*
 * A sandbox's network, as its launcher sees it. The calls come in the order below, and only network_ready and
 * network_finish wait, so the gateway is built while the sandbox makes its mounts. The network's processes
 * end when the sandbox's first process does, or, before network_attach, when `channel` closes.
 */
#pragma once

#include <sys/types.h>

#include "netns/forwarder/forwarder.h"
#include "spec/net/net_config.h"
#include "spec/oci/config.h"

struct network_options {
	const struct net_config *config;
	const char *audit_log; /* or NULL */
	bool controlled;       /* it takes live changes, and waits for network_control */
	bool always;	       /* it has a gateway even with no rule */
	bool on_demand; /* if it needs none at the start, it gets one at the first query or live change */
	const char *dial_netns;		 /* dial from this namespace in place of ours; or NULL */
	const char *resolv_conf, *hosts; /* resolve by these files in place of ours; or NULL */
	int *interceptor;		 /* its channel or -1, which network_begin takes; or NULL */
	int *ssh_agent;			 /* likewise, of its filter */
};

struct network {
	pid_t pid;
	int channel; /* once ready, it carries MSG_NOTICE lines, and ends if the forwarder dies; -1: no
			gateway */
	struct published_ports chosen; /* once ready: those whose outer port the config left open */
};

/* Whether a gateway is needed. Without one the sandbox has only its loopback, and the calls below do nothing.
 */
bool network_wanted(const struct network_options *options);

/* Before the sandbox exists. The caller has one thread. */
int network_begin(struct network *network, const struct network_options *options, struct err *err);
/* PIDFD is the sandbox's first process, whose namespaces exist and whose ids are mapped. */
int network_attach(struct network *network, pid_t pid, int pidfd, struct err *err);
/* LISTENER is the socket for live changes, which stays the caller's; or -1 for none after all. */
int network_control(const struct network *network, int listener, struct err *err);
int network_ready(struct network *network, struct err *err);

/*
 * After the command: asks the network to stop. The caller then reads `channel` to its end, which comes as
 * soon as the last notice is sent, the audit log is whole and the published ports are free.
 */
void network_finish(struct network *network);
