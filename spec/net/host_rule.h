/* One host rule, as typed in a policy or a flag. */
#pragma once

#include "base/err.h"
#include "spec/net/endpoint.h"

enum host_kind {
	HOST_EXACT,	/* example.com */
	HOST_BELOW,	/* *.example.com */
	HOST_TREE,	/* **.example.com */
	HOST_ANY,	/* * */
	HOST_RANGE,	/* 10.2.0.0/16, 192.0.2.1, [2001:db8::1], [2001:db8::/32] */
	HOST_LOCALHOST, /* localhost:PORT, which stands for 127.0.0.1 and ::1 */
};

struct host_rule {
	enum host_kind kind;
	struct hostname name;	/* EXACT, BELOW, TREE and LOCALHOST */
	struct address address; /* RANGE */
	uint8_t prefix;		/* RANGE: in bits of a struct address */
	uint16_t port;		/* 0: every port */
};

/* The error quotes TEXT and gives the form to use. A name that is not ASCII starts a helper program. */
int host_rule_parse(const char *text, struct host_rule *rule, struct err *err);
/* As host_rule_parse, but pure: it refuses a name that is not ASCII. */
int host_rule_parse_ascii(const char *text, struct host_rule *rule, struct err *err);

struct host_rule_text {
	char text[HOSTNAME_MAX + sizeof("**.:65535")];
};

/* The one spelling: ASCII, without commas or spaces. */
struct host_rule_text host_rule_format(const struct host_rule *rule);

/* Whether this rule alone covers ENDPOINT; its port 0 stands for any. A run's decisions are rule_set.h's. */
bool host_rule_covers(const struct host_rule *rule, const struct endpoint *endpoint);
/* Whether some host and port is covered by both. */
bool host_rule_overlaps(const struct host_rule *a, const struct host_rule *b);
