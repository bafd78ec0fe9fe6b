/* The audit log, in JSON Lines. Refusals are rationed, so that a flood of them cannot fill the disk. */
#pragma once

#include "base/vec.h"
#include "spec/net/endpoint.h"

#define AUDIT_DNS "dns"
#define AUDIT_CONNECT "connect"
#define AUDIT_REQUEST "request"
#define AUDIT_SSH "ssh"

enum {
	REFUSALS_BURST = 1000,
	REFUSALS_PER_SECOND = 10,
	REFUSALS_MAX = 50000,
};

/* FD may be -1, and then nothing is written. */
void audit_init(int fd);
bool audit_enabled(void);

/* The texts are printable. */
struct audit_decision {
	const char *event, *host, *reason;
	const char *method, *path; /* or NULL */
	uint16_t port;		   /* or 0 */
	bool allow;
	bool novel;	     /* the first refusal of its target, which is never dropped */
	struct pair more[3]; /* further fields; those with no value are left out, as is a NULL host */
};

void audit_decision(const struct audit_decision *decision);

/* As the sandbox sees them. */
struct audit_totals {
	uint64_t sent, received, duration_ms;
	bool inbound;
	const char *error; /* or NULL */
};

void audit_close(const struct endpoint *target, const struct audit_totals *totals);

/* Writes the count of what was dropped since the last record. */
void audit_finish(void);
