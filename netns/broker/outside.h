/* The side that connections are dialled from: its namespace, its resolver settings and its proxies. */
#pragma once

#include "netns/broker/network.h"
#include "netns/forwarder/forwarder.h"

/* From CONFIG or, failing that, from the environment. */
int outside_read_proxies(struct arena *arena, const struct net_config *config, struct proxies *proxies,
			 struct err *err);

/* Moves this process to the namespace and the resolver files that OPTIONS names, if any. */
int outside_enter(const struct network_options *options, struct err *err);
