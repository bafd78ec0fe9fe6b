/* The rules in force: the config's, and those added since. A decision's `rule` lasts until the next change.
 */
#pragma once

#include "spec/net/rule_set.h"

enum {
	LIVE_RULES_MAX = 4096
};

int rules_init(const struct net_config *config, struct err *err);

struct decision rules_decide(const struct question *question);
/* Decides on a connection, and reports it if it is refused. */
bool rules_admit(const struct question *question);

bool rules_is_localhost(const struct endpoint *endpoint);

/*
 * Adds a live rule. An allow rule takes back a live deny rule that is spelled the same. It fails if other
 * deny rules leave it no effect, and puts a line in WARNING if they leave it less.
 */
int rules_change(enum rule_list list, const char *text, char *warning, size_t size, struct err *err);
