/* The sources of variables, lowest first: each offers values, and the last offer that may enter wins. */
#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/env/env.h"
#include "spec/paths/facts.h"
#include "spec/request/intercept_facts.h"
#include "spec/secrets/in_file.h"
#include "spec/secrets/names.h"
#include "spec/secrets/value.h"

struct decision {
	struct arena *arena;
	const struct request *request;
	const struct policy *policy;
	const struct facts *facts;
	bool confined;
	struct pairlist launcher;
	struct env_variables variables;
};

static struct env_variable *offer(struct decision *decision, struct pair variable, const char *reason)
{
	vec_push(decision->arena, &decision->variables,
		 { variable.key, variable.value, reason, .enters = true, .rank = decision->variables.len });
	return &decision->variables.items[decision->variables.len - 1];
}

static void drop(struct env_variable *variable, const char *why)
{
	if (why) {
		variable->enters = false;
		variable->reason = why;
	}
}

static struct pairlist split_entries(struct arena *arena, const char *const *entries)
{
	struct pairlist variables = { 0 };

	for (; entries && *entries; entries++) {
		const char *equals = strchr(*entries, '=');

		if (equals && equals > *entries)
			vec_push(arena, &variables,
				 { arena_copy(arena, *entries, (size_t)(equals - *entries)), equals + 1 });
	}
	return variables;
}

static void offer_image(struct decision *decision)
{
	struct pairlist image = split_entries(decision->arena, decision->facts->image_env.items);

	vec_each(variable, &image)
		offer(decision, *variable, "the image");
}

static bool is_confined(const struct policy *policy)
{
	return policy->security == SECURITY_SANDBOX || policy->security == SECURITY_CUSTOM;
}

enum env_inherit env_inherit_mode(const struct request *request)
{
	const struct policy *policy = &request->policy;

	if (policy->env.inherit != INHERIT_DEFAULT)
		return policy->env.inherit;
	if (!is_confined(policy))
		return INHERIT_ALL;
	return request_has_image(request) || policy->security == SECURITY_CUSTOM ? INHERIT_NONE
										 : INHERIT_FILTERED;
}

static bool is_kept_proxy(const struct decision *decision, const char *name)
{
	return decision->confined && !decision->request->podman.host_network && name_is_proxy(name);
}

static bool moves_settings(const struct policy *policy, const char *name)
{
	vec_each(item, &policy->settings)
		if (policy->security == SECURITY_SANDBOX && streq(item->moved_by ?: "", name))
			return true;
	return false;
}

static const char *why_not_inherited(const struct decision *decision, struct pair variable)
{
	const struct env_policy *env = &decision->policy->env;
	enum env_inherit mode = env_inherit_mode(decision->request);
	bool socket =
		env_names_granted_socket(decision->policy, decision->facts, variable.key, variable.value);

	if (env->has_allow && !name_in(&env->allow, variable.key))
		return "not in env.allow";
	if (!env->has_allow &&
	    (mode == INHERIT_NONE || (mode == INHERIT_MINIMAL && !socket && !name_is_minimal(variable.key))))
		return "not inherited";
	if (moves_settings(decision->policy, variable.key))
		return "names the host's settings, which are copied";
	if (is_kept_proxy(decision, variable.key))
		return "a proxy setting of the launcher's";
	if (decision->confined &&
	    env_points_outside(decision->policy, decision->facts, variable.key, variable.value))
		return "points to something that the sandbox does not have";
	return mode != INHERIT_ALL && !socket && name_looks_secret(variable.key) ? "looks secret by its name"
										 : NULL;
}

static bool is_whole_of(const struct secret_part *part, const char *value)
{
	const char *end = value && strlen(value) >= SECRET_LEN_MIN ? text_after(part->from, value) : NULL;

	return end && end >= part->to;
}

/* compile_intercept replaces such a part. `explain` surveys no stand-ins, so it goes by the policy. */
static bool gets_stand_in(const struct decision *decision, const struct secret_part *part)
{
	if (decision->facts->intercept) {
		vec_each(stand_in, &decision->facts->intercept->stand_ins)
			if (is_whole_of(part, stand_in->value))
				return true;
		return false;
	}
	vec_each(credential, &decision->policy->credentials)
		if (credential->env && credential->hosts.len &&
		    is_whole_of(part,
				env_credential_value(decision->request, decision->facts, credential->env)))
			return true;
	return false;
}

static const char *secret_in(const struct decision *decision, const char *value)
{
	struct secret_parts parts = value_secret_parts(decision->arena, value);

	vec_each(part, &parts)
		if (!gets_stand_in(decision, part))
			return part->what;
	return NULL;
}

static void offer_inherited(struct decision *decision)
{
	struct arena *arena = decision->arena;
	bool filters = env_inherit_mode(decision->request) != INHERIT_ALL;

	vec_each(variable, &decision->launcher) {
		const char *why = why_not_inherited(decision, *variable);
		const char *secret = filters && !why ? secret_in(decision, variable->value) : NULL;

		drop(offer(decision, *variable, "inherited"),
		     secret ? arena_printf(arena, "looks secret by its value: %s", secret) : why);
		if (secret && name_chooses_source(variable->key))
			offer(decision,
			      (struct pair){ variable->key, value_without_secrets(arena, variable->value) },
			      arena_printf(arena, "inherited, with its login taken out (%s)", secret))
				->trimmed = true;
	}
}

static void offer_skills(struct decision *decision)
{
	vec_each(need, &decision->facts->env->skills.variables) {
		struct pair variable = { need->name, env_launcher_value(decision->facts, need->name) };

		if (variable.value && !name_is_provider(need->name) && !is_kept_proxy(decision, need->name))
			offer(decision, variable, need->origin);
	}
}

static void offer_untrusted(struct decision *decision)
{
	const struct env_policy *env = &decision->policy->env;

	vec_each(variable, &decision->facts->env->untrusted) {
		struct env_variable *offered = offer(decision, *variable, "--untrusted-env-file");
		bool denied = env->has_untrusted_deny ? name_in(&env->untrusted_deny, variable->key)
						      : name_is_unsafe(variable->key);

		offered->untrusted = true;
		if (denied && decision->policy->security == SECURITY_YOLO)
			offered->reason = ENV_PASSED_BY_YOLO;
		else if (denied)
			drop(offered, "denied to untrusted files");
	}
}

/* A proxy setting may hold a password, so only its exact name passes it. */
static void offer_matching(struct decision *decision, const char *pattern, const char *reason)
{
	vec_each(variable, &decision->launcher)
		if (name_matches(pattern, variable->key) &&
		    (!strchr(pattern, '*') || !is_kept_proxy(decision, variable->key)))
			offer(decision, *variable, reason);
}

static void offer_passed(struct decision *decision)
{
	vec_each(pattern, &decision->policy->env.pass)
		offer_matching(decision, *pattern, "env.pass");
	vec_each(name, &decision->policy->env.require)
		offer_matching(decision, *name, "env.require");
	vec_each(credential, &decision->policy->credentials)
		if (credential->env)
			offer_matching(decision, credential->env, credential->origin);
}

static void offer_set(struct decision *decision)
{
	if (decision->facts->files)
		vec_each(variable, &decision->facts->files->moved)
			offer(decision, *variable, "settings");
	vec_each(state, &decision->policy->env.state) {
		const char *root = env_state_root(decision->arena, decision->facts);

		offer(decision, (struct pair){ state->key, path_join(decision->arena, root, state->value) },
		      "env.state");
	}
	vec_each(variable, &decision->policy->env.set)
		offer(decision, *variable, "env.set");
}

static void offer_given(struct decision *decision)
{
	vec_each(variable, &decision->facts->env->given) {
		if (variable->value)
			offer(decision, *variable, "-e or --env-file");
		else
			offer_matching(decision, variable->key, "-e or --env-file");
	}
}

static const char *why_never(const struct decision *decision, const char *name)
{
	const struct credential *credential = policy_credential(decision->policy, name);

	if (name_in(&decision->policy->env.deny, name))
		return ENV_DENIED;
	if (text_after(name, NAME_CARRIER))
		return "carries another variable's value";
	return decision->confined && credential && credential->hosts.len ? "a stand-in takes its place"
									 : NULL;
}

static int by_name_then_latest(const void *left, const void *right)
{
	const struct env_variable *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : (a->rank < b->rank) - (a->rank > b->rank);
}

static void settle(struct decision *decision)
{
	struct env_variables *variables = &decision->variables;
	const char *taken = "";

	if (variables->len)
		qsort(variables->items, variables->len, sizeof(*variables->items), by_name_then_latest);
	vec_each(variable, variables) {
		drop(variable, why_never(decision, variable->name));
		if (variable->enters && streq(variable->name, taken))
			drop(variable, ENV_OVERRIDDEN);
		if (variable->enters)
			taken = variable->name;
	}
}

struct env_variables env_decide(struct arena *arena, const struct request *request, const struct facts *facts)
{
	static void (*const sources[])(struct decision *) = {
		offer_image,  offer_inherited, offer_skills, offer_untrusted,
		offer_passed, offer_set,       offer_given,
	};
	struct decision decision = {
		arena,
		request,
		&request->policy,
		facts,
		.confined = is_confined(&request->policy),
		.launcher = split_entries(arena, facts->environ),
	};

	array_each(source, sources)
		(*source)(&decision);
	settle(&decision);
	return decision.variables;
}
