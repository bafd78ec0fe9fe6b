/* Everything that the network needs to know, from a policy or from a bundle's annotations. */
#pragma once

#include "base/vec.h"

#define ANNOTATION_NETWORK "hedgerow.network."

struct net_rule {
	const char *text; /* in host_rule_format's spelling */
	const char *origin;
	struct strlist methods, paths, push;
};

/* Whether it is about requests, and not about whole connections. */
static inline bool net_rule_is_narrow(const struct net_rule *rule)
{
	return rule->methods.len || rule->paths.len || rule->push.len;
}

struct net_rules VEC_OF(struct net_rule);

static inline bool net_rules_have_narrow(const struct net_rules *rules)
{
	vec_each(rule, rules)
		if (net_rule_is_narrow(rule))
			return true;
	return false;
}

/* The operator's bound on all other rules. Its denials are among the run's own. */
struct net_ceiling {
	const char *file; /* NULL: there is none */
	struct net_rules allow;
	bool names_proxy;
};

struct net_config {
	struct net_rules allow, deny;
	struct net_ceiling ceiling;
	struct strlist publish;	    /* for publish_parse */
	const char *upstream_proxy; /* for upstream_parse; NULL: the launcher's HTTPS_PROXY and its kin */
	const char *stand_in_range; /* for synthetic_range_parse; or NULL */
	struct pairlist pinned;	    /* names, each with the address that the sandbox's hosts file gives it */
	bool learn;		    /* public hosts are open */
	bool ask;		    /* one with no rule waits for a live rule */

	bool ssh_keyless; /* set by compile_git: the first ssh connection gets a line about --ssh-agent */

	/* Set by compile_intercept. */
	struct net_rules secret_hosts; /* the hosts that receive a credential */
};

/*
 * Reads and checks the hedgerow.network.* annotations; an unknown one is an error. Returns 1 if there is any,
 * even an empty one, and 0 if there is none.
 */
int net_config_from_annotations(struct arena *arena, const struct pairlist *annotations,
				struct net_config *config, struct err *err);

/* Appends the annotations for CONFIG. A proxy's login is left out. */
int net_config_to_annotations(struct arena *arena, const struct net_config *config,
			      struct pairlist *annotations, struct err *err);

/* All but the proxy, in ARENA alone: for the network's processes, which keep nothing else of the policy. */
struct net_config *net_config_copy(struct arena *arena, const struct net_config *config);
