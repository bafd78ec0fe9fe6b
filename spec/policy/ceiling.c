#include "spec/policy/ceiling.h"

#include "base/text.h"

static const char *const enforced[] = {
	"version",
	"security",
	"nested",
	"subprocess",
	"network",
	"network.host",
	"network.allow",
	"network.allow.host",
	"network.deny",
	"network.deny.host",
	"network.deny.methods",
	"network.deny.paths",
	"network.upstream_proxy",
	"filesystem",
	"filesystem.deny_read",
	"filesystem.deny_write",
	"env",
	"env.deny",
	"output",
	"output.redact",
	"output.max_bytes",
	"limits",
	"limits.timeout",
	"limits.memory",
	"limits.cpus",
	"limits.pids",
};

static bool holds(const struct policy *ceiling, const char *key)
{
	if (streq(key, "security"))
		return ceiling->security == SECURITY_SANDBOX;
	if (streq(key, "env") && ceiling->env.inherit != INHERIT_DEFAULT)
		return pairlist_get(&ceiling->origins, "env.inherit");
	array_each(known, enforced)
		if (streq(*known, key))
			return true;
	return false;
}

int ceiling_check(const struct policy *ceiling, struct err *err)
{
	vec_each(given, &ceiling->origins) {
		if (holds(ceiling, given->key))
			continue;
		err_msg(err, EINVAL, "%s: %s: this cannot be enforced as a ceiling", given->value,
			given->key);
		return err_remedy(err,
				  "the operator must remove it; a ceiling takes hosts, denials and limits");
	}
	return 0;
}

int ceiling_refuse(struct err *err, const char *what)
{
	err_msg(err, EPERM, "the ceiling " CEILING_FILE " forbids %s", what);
	return err_remedy(err, "leave that out, since " CEILING_REMEDY);
}

bool ceiling_denies_paths(const struct policy *ceiling)
{
	return ceiling->filesystem.deny_read.len || ceiling->filesystem.deny_write.len;
}

bool ceiling_lets_mount(const struct policy *ceiling)
{
	return pairlist_get(&ceiling->origins, "nested") ? ceiling->nested : !ceiling_denies_paths(ceiling);
}

struct net_ceiling ceiling_of_network(const struct policy *ceiling)
{
	if (!ceiling)
		return (struct net_ceiling){ 0 };
	return (struct net_ceiling){ CEILING_FILE, ceiling->network.allow,
				     ceiling->network.upstream_proxy != NULL };
}

struct lowering {
	struct arena *arena;
	struct policy *policy;
	struct strlist *notes;
};

/* If NEEDED, notes that the ceiling decides KEY, in place of what the user GAVE, if anything. */
static bool takes_over(const struct lowering *lowering, const char *key, bool needed, bool gave)
{
	struct policy *policy = lowering->policy;
	const char *origin = pairlist_get(&policy->ceiling->origins, key);

	if (needed && gave)
		vec_push(lowering->arena, lowering->notes,
			 arena_printf(lowering->arena, "%s: %s gives way to the %s",
				      pairlist_get(&policy->origins, key), key, origin));
	if (needed)
		vec_push(lowering->arena, &policy->origins, { key, origin });
	return needed;
}

/* 0 is no limit. */
#define LOWER(key, member)                                                                                   \
	if (takes_over(lowering, key, most->member > 0 && !(own->member > 0 && own->member <= most->member), \
		       own->member > 0))                                                                     \
	own->member = most->member

static void lower_values(const struct lowering *lowering, struct policy *own, const struct policy *most)
{
	const char *proxy = most->network.upstream_proxy, *chosen = own->network.upstream_proxy;

	LOWER("limits.timeout", limits.timeout_ms);
	LOWER("limits.memory", limits.memory);
	LOWER("limits.cpus", limits.cpus);
	LOWER("limits.pids", limits.pids);
	LOWER("output.max_bytes", output.max_bytes);
	own->output.redact |= takes_over(lowering, "output.redact", most->output.redact, false);
	own->no_subprocess |= takes_over(lowering, "subprocess", most->no_subprocess, false);
	if (takes_over(lowering, "network.upstream_proxy", proxy, proxy && chosen && !streq(proxy, chosen)))
		own->network.upstream_proxy = proxy;
}

int ceiling_apply(struct arena *arena, struct policy *policy, const struct policy *ceiling,
		  struct strlist *notes, struct err *err)
{
	const struct lowering lowering = { arena, policy, notes };
	const char *key = policy->security != SECURITY_SANDBOX		   ? "security"
			  : policy->trusted_commands.len		   ? "trusted_commands"
			  : policy->nested && !ceiling_lets_mount(ceiling) ? "nested"
									   : NULL;

	if (key)
		return ceiling_refuse(
			err, arena_printf(arena, "%s%s%s (%s)", key, streq(key, "security") ? ": " : "",
					  streq(key, "security") ? policy_mode_name(policy->security) : "",
					  pairlist_get(&policy->origins, key)));
	vec_each(credential, &policy->credentials)
		if (credential->command.len)
			return ceiling_refuse(err, arena_printf(arena, "credentials with a command (%s)",
								credential->origin));
	policy->ceiling = ceiling;
	takes_over(&lowering, "env.deny", ceiling->env.deny.len, false);
	policy_add_denials(arena, policy, ceiling, NULL);
	lower_values(&lowering, policy, ceiling);
	return 0;
}
