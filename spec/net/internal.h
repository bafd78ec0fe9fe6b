/* Between this folder's files. */
#pragma once

#include "spec/net/rule_set.h"

/* TYPED, in UTF-8, as the xn-- name that clients look up. */
int idna_parse(const char *typed, struct hostname *name, struct err *err);

struct rule_link {
	const struct net_rule *rule;
	uint16_t port;
	struct rule_link *next;
};

/* The rules of one pattern on one port. */
struct port_rules {
	const struct net_rule *whole[RULE_LISTS]; /* the first without methods or paths */
	struct rule_link *requests[RULE_LISTS];	  /* those with */
};

struct pattern {
	bool exact;			    /* one name, as opposed to a wildcard or a range */
	const struct net_rule *restriction; /* an allow rule with methods or paths, on any port */
	struct rule_link *pushes;	    /* the allow rules with push, on any port */
	struct rule_link *allows;	    /* an allow rule for each port that has one */
	struct port_rules every_port;
};

/* The patterns that cover one host, the most specific first. */
struct patterns {
	size_t len;
	const struct pattern *items[ADDRESS_BITS + 3];
};

void rule_table_for_name(const struct rule_set *set, const struct hostname *name, struct patterns *found);
void rule_table_for_address(const struct rule_set *set, const struct address *address,
			    struct patterns *found);
/* The pattern "*", which the two above leave out. */
const struct pattern *rule_table_any(const struct rule_set *set);
/* The rules that name PORT itself; never NULL. */
const struct port_rules *rule_table_port(const struct rule_set *set, const struct pattern *pattern,
					 uint16_t port);
bool rule_table_learning(const struct rule_set *set);
/* NULL if there is none. *NAME is a rule whose text is its file. */
const struct rule_set *rule_table_ceiling(const struct rule_set *set, const struct net_rule **name);
