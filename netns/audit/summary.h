/* An audit log, added up by host. All is pure. */
#pragma once

#include <stdint.h>

#include "base/file.h"
#include "base/vec.h"

enum {
	AUDIT_LINE_MAX = 64 * 1024,
	AUDIT_HOSTS_MAX = 1000000,
	AUDIT_PORTS_SHOWN = 4,
};

struct audit_host {
	const char *name; /* untrusted text; first, as the tree's key */
	uint16_t ports[AUDIT_PORTS_SHOWN];
	size_t port_count;
	bool more_ports;
	uint64_t connections, refusals, sent, received;
	const char *first_refusal; /* its reason; or NULL */
};

/* Start from { .arena = ARENA }. */
struct audit_summary {
	struct arena *arena;
	VEC(struct audit_host *) hosts;
	uint64_t records, dropped, trusted;
	void *tree;
};

/* Adds one line, which may be blank. -EBADMSG: it is no record. -E2BIG: it names one host too many. */
int audit_summary_add(struct audit_summary *summary, struct bytes line);

/* Sorts `hosts` by name, and frees what the arena does not hold. */
void audit_summary_finish(struct audit_summary *summary);
