/* Ports that let traffic in, in podman's syntax: [[ADDRESS:][HOST_PORT]:]PORT[/tcp], with ranges as A-B. */
#pragma once

#include <stdint.h>

#include "base/err.h"

enum {
	PUBLISH_PORTS_MAX = 1024 /* in one sandbox */
};

struct publish {
	char address[46];   /* an IPv4 or IPv6 address without brackets; empty if none is given */
	uint16_t host_port; /* 0: any free port */
	uint16_t port, count;
};

int publish_parse(const char *text, struct publish *publish, struct err *err);
