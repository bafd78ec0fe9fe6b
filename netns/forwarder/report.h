/* Tells the user, once for each target, and the audit log, every time. */
#pragma once

#include "base/event.h"
#include "netns/forwarder/audit.h"
#include "netns/intercept/protocol.h"
#include "spec/net/rule_set.h"

enum {
	NOTICES_MAX = 100 /* targets */
};

/* CHANNEL is the launcher's. A notice that does not fit into it is dropped. */
void report_init(int channel);

void report_decision(const char *event, const struct decision *decision, const struct question *question);
/* ADD is the rule that would allow it, or "". */
void report_refusal(const char *event, const struct question *question, const char *reason, const char *add);
/* A query for bytes that are no host name. */
void report_bad_name(const char *bytes, size_t len);
void report_request(const struct intercept_record *record);
/* A connection or a name beyond one of our limits. */
void report_limit(const char *format, ...) printf_like(1);

/* These are for the user alone. */
void report_failure(const struct endpoint *target, const char *why);
void report_unserved(uint16_t published_port, const char *why);
void report_notice(const char *format, ...) printf_like(1);

void report_event(const struct event *event);

/* Those that were told. The caller may change their kind. */
struct refusals VEC_OF(struct event);
struct refusals report_refusals(void);

const char *report_errno(int code);

/* "refused TARGET (REASON; add --allow ADD)" */
struct refusal_line {
	char text[1900];
};

struct refusal_line refusal_line(const char *target, const char *reason, const char *add);
