/* Everything that the network needs to know, from a policy or from a bundle's annotations. */
#pragma once

#include "base/vec.h"

struct net_rule {
	const char *text; /* in host_rule_format's spelling */
	const char *origin;
	struct strlist methods, paths;
};

struct net_rules VEC_OF(struct net_rule);

struct net_config {
	struct net_rules allow, deny;
	struct strlist publish;
	bool learn; /* public hosts are open */
};
