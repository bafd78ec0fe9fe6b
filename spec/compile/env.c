#include "spec/env/env.h"
#include "base/text.h"
#include "spec/compile/compile.h"
#include "spec/secrets/in_file.h"
#include "spec/secrets/names.h"

enum {
	NAMES_SHOWN_MAX = 20
};

static void warn(struct compiler *compiler, const char *line)
{
	vec_push(compiler->arena, &compiler->plan->warnings, line);
}

static bool enters(const struct env_variables *variables, const char *name)
{
	vec_each(variable, variables)
		if (variable->enters && streq(variable->name, name))
			return true;
	return false;
}

static int check_set(const struct compiler *compiler, const char *name, const char *origin)
{
	const char *value = env_credential_value(compiler->request, compiler->facts, name);

	if ((value && *value) || pairlist_get(&compiler->request->policy.env.set, name))
		return 0;
	err_msg(compiler->err, EINVAL, "%s: %s is required, and is %s", origin, name,
		value ? "empty" : "not set");
	return err_remedy(compiler->err, "export it, or give it in an --env-file");
}

static int check_required(const struct compiler *compiler)
{
	const struct policy *policy = &compiler->request->policy;

	vec_each(name, &policy->env.require)
		TRY(check_set(compiler, *name,
			      pairlist_get(&policy->origins, "env.require") ?: "env.require"));
	vec_each(credential, &policy->credentials)
		if (credential->env && !credential->optional && credential->hosts.len == 0)
			TRY(check_set(compiler, credential->env, credential->origin));
	return 0;
}

static void warn_names(struct compiler *compiler, const char *what, struct strlist *names)
{
	size_t more = names->len > NAMES_SHOWN_MAX ? names->len - NAMES_SHOWN_MAX : 0;

	if (names->len == 0)
		return;
	names->len -= more;
	warn(compiler,
	     arena_printf(compiler->arena, "%s: %s%s", what, strlist_join(compiler->arena, names, ", "),
			  more ? arena_printf(compiler->arena, " and %zu more", more) : ""));
}

static void warn_untrusted(struct compiler *compiler, const struct env_variables *variables)
{
	struct strlist dropped = { 0 }, passed = { 0 };
	const char *settled = "";

	vec_each(variable, variables) {
		if (!variable->untrusted || streq(variable->name, settled))
			continue;
		settled = variable->name;
		if (!variable->enters)
			vec_push(compiler->arena, &dropped, variable->name);
		else if (streq(variable->reason, ENV_PASSED_BY_YOLO))
			vec_push(compiler->arena, &passed, variable->name);
	}
	warn_names(compiler, "dropped untrusted variables", &dropped);
	warn_names(compiler, "yolo mode passes denied untrusted variables", &passed);
}

/* The user named these, so their absence would be a surprise. */
static void warn_named(struct compiler *compiler, const struct env_variables *variables)
{
	const struct policy *policy = &compiler->request->policy;
	struct strlist denied = { 0 }, filtered = { 0 };

	vec_each(given, &compiler->facts->env->given)
		if (!strchr(given->key, '*') && name_in(&policy->env.deny, given->key))
			vec_push(compiler->arena, &denied, given->key);
	vec_each(name, &policy->env.allow)
		if (env_launcher_value(compiler->facts, *name) && !enters(variables, *name) &&
		    !name_in(&policy->env.deny, *name) && !policy_credential(policy, *name))
			vec_push(compiler->arena, &filtered, *name);
	warn_names(compiler, "env.deny drops what -e or --env-file gives", &denied);
	warn_names(compiler, "dropped although in env.allow (env.pass would pass them)", &filtered);
}

static void warn_skills(struct compiler *compiler, const struct env_variables *variables)
{
	const struct policy *policy = &compiler->request->policy;

	vec_each(need, &compiler->facts->env->skills.variables) {
		bool set = env_launcher_value(compiler->facts, need->name);
		const char *why = name_in(&policy->env.deny, need->name) ? "which is in env.deny"
				  : set ? "which a skill cannot have unless env.pass names it"
					: "which is not set";

		if (!enters(variables, need->name) &&
		    (set ? !policy_credential(policy, need->name) : !need->optional))
			warn(compiler, arena_printf(compiler->arena, "%s: the skill asks for %s, %s",
						    need->origin, need->name, why));
	}
}

/* The server will refuse the tool, which does not say why. */
static void warn_trimmed(struct compiler *compiler, const struct env_variables *variables)
{
	const struct request *request = compiler->request;
	struct strlist trimmed = { 0 };

	vec_each(variable, variables)
		if (variable->enters && variable->trimmed)
			vec_push(compiler->arena, &trimmed, variable->name);
	if (request->policy.network.allow.len || request->podman.host_network || request->learn ||
	    request->policy.security != SECURITY_SANDBOX)
		warn_names(compiler, "passed without their logins (-e NAME would pass one whole)", &trimmed);
}

/* What stays outside counts too: the command may find the same value in a file. */
static void collect_secrets(struct compiler *compiler, const struct env_variables *variables)
{
	struct strlist secrets = { 0 };
	struct arena *outside = compiler->facts->secret_arena;
	const char *last = NULL;

	vec_each(variable, variables) {
		if (variable->value == last || variable->trimmed ||
		    (variable->untrusted && !variable->enters))
			continue;
		last = variable->value;
		if (policy_credential(&compiler->request->policy, variable->name) &&
		    strlen(last) >= SECRET_LEN_MIN)
			vec_push(outside, &secrets, last);
		else
			secrets_from_variable(outside, (struct pair){ variable->name, last }, &secrets);
	}
	strlist_extend(compiler->arena, &compiler->plan->secrets, &secrets);
	strlist_extend(compiler->arena, &compiler->plan->secrets, &compiler->facts->env->file_secrets);
}

/* Programs other than shells trust PWD without checking it. */
static const char *value_inside(const struct compiler *compiler, const struct env_variable *variable)
{
	const char *cwd = compiler->config->process.cwd;
	bool moved = cwd && compiler->facts->cwd && !streq(cwd, compiler->facts->cwd);

	return moved && streq(variable->name, "PWD") ? cwd : variable->value;
}

int compile_env(struct compiler *compiler)
{
	struct arena *outside = compiler->facts->secret_arena;
	struct env_variables variables = env_decide(outside, compiler->request, compiler->facts);
	struct strlist *env = &compiler->config->process.env;

	TRY(check_required(compiler));
	*env = (struct strlist){ 0 };
	vec_each(variable, &variables)
		if (variable->enters)
			vec_push(compiler->arena, env,
				 arena_printf(outside, "%s=%s", variable->name,
					      value_inside(compiler, variable)));
	collect_secrets(compiler, &variables);
	strlist_extend(compiler->arena, &compiler->plan->warnings, &compiler->facts->env->warnings);
	warn_untrusted(compiler, &variables);
	warn_named(compiler, &variables);
	warn_skills(compiler, &variables);
	warn_trimmed(compiler, &variables);
	return 0;
}
