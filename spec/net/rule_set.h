/*
 * A run's host rules, and the one function that decides. DNS, the relay, the proxy and `explain` all ask it.
 *
 * Deny always wins. Among allow rules the most specific host pattern decides; once a pattern has a rule with
 * methods or paths, wider patterns no longer open its hosts, on any port. A rule with push binds its hosts
 * as a denial does: on every port, whichever rule opens it. Only HTTP can be judged, so it closes the rest.
 */
#pragma once

#include "spec/net/host_rule.h"
#include "spec/net/net_config.h"

enum rule_list {
	RULES_ALLOW,
	RULES_DENY,
	RULES_SECRET, /* hosts that receive a credential; this list allows nothing */
	RULE_LISTS
};

struct rule_set;

/* The set keeps ARENA, for the rules that are added later. With LEARN, what has no rule is judged as by "*".
 */
struct rule_set *rule_set_new(struct arena *arena, bool learn);
/* At any time; pure. RULE's text and origin are copied, its methods and paths are not. */
int rule_set_add(struct rule_set *set, enum rule_list list, const struct net_rule *rule, struct err *err);
int rule_set_add_all(struct rule_set *set, enum rule_list list, const struct net_rules *rules,
		     struct err *err);
/* From now on it allows only what CEILING allows too, whatever is added. CEILING's file is not copied. */
int rule_set_bound(struct rule_set *set, const struct net_ceiling *ceiling, struct err *err);

/*
 * name                  may DNS answer it: is any port open?
 * name, port            may this connection go on to be resolved?
 * name, address, port   the address check: may this address, which the name resolved to, be dialled?
 * address, port         may this literal be dialled?
 */
struct question {
	const struct hostname *name;
	const struct address *address;
	uint16_t port;
	bool own; /* `address` is one of the host's own */
};

/* The question for ENDPOINT, which it points into. */
struct question question_about(const struct endpoint *endpoint);

enum reason {
	REASON_NO_RULE,
	REASON_DENY_RULE,
	REASON_CLOSED_ADDRESS, /* the address is not public, and has no rule of its own */
	REASON_AROUND_RULE,    /* it would get around the methods and paths of `rule` */
	REASON_REQUEST,	       /* the method or the path is outside `rule` */
	REASON_CEILING,	       /* no rule could allow it */
	REASON_ALLOW_RULE,
	REASON_LEARNING,
};

/* The zero value is deny. */
struct decision {
	bool allow;
	bool intercept;	 /* the connection must go through the interceptor */
	bool restricted; /* ... because methods or paths apply, and not only for a credential */
	enum reason reason;
	const struct net_rule *rule; /* the rule that decided, or NULL */
};

/* Its cost depends on the name's labels and the ranges' lengths, not on the number of rules. */
struct decision rule_set_decide(const struct rule_set *set, const struct question *question);

/* For a host that is dialled on the sandbox's behalf, and that needs no rule: it must be within the ceiling.
 */
int rule_set_check_ceiling(const struct net_config *config, const char *what, const char *host, uint16_t port,
			   struct err *err);

/* Applies methods and paths to one request on a connection that was allowed. PATH is normalised. */
struct decision rule_set_decide_request(const struct rule_set *set, const struct question *question,
					const char *method, const char *path);

/* Whether the host's pushes are limited. If so, BRANCHES gets those that this request may move, if any. */
bool rule_set_limits_push(struct arena *arena, const struct rule_set *set, const struct question *question,
			  const char *method, const char *path, struct strlist *branches);

struct decision_text {
	char reason[512]; /* "no rule", "denied by ok.test:22 (policy.yaml:7)", "127.0.0.1 is a loopback
			     address" */
	char add[sizeof(struct endpoint_text)]; /* the allow rule that would permit it; "" if none would */
};

struct decision_text decision_describe(const struct decision *decision, const struct question *question);
