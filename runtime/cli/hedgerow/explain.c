#include <stdarg.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/cli/request_flags.h"
#include "runtime/launch/plan.h"
#include "runtime/survey/paths/paths.h"
#include "spec/doc/yaml.h"
#include "spec/env/env.h"
#include "spec/net/request_rule.h"
#include "spec/net/rule_set.h"
#include "spec/policy/ceiling.h"
#include "spec/policy/fields.h"

/* One line, in which a path or a name stays text. */
printf_like(1) static void show(const char *format, ...)
{
	char text[8192], line[4 * sizeof(text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_escape(line, sizeof(line), text, strlen(text));
	puts(line);
}

/* Offers come latest first, so the first of a name says why none entered. */
static void show_variables(const struct env_variables *variables)
{
	show("# Variables:");
	vec_each(variable, variables) {
		const struct env_variable *shown = variable;

		for (;
		     variable + 1 < variables->items + variables->len && streq(variable[1].name, shown->name);
		     variable++)
			shown = variable[1].enters ? variable + 1 : shown;
		show("#   %-32s %s: %s", shown->name, shown->enters ? "enters" : "stays out", shown->reason);
	}
}

static void show_origins(struct arena *arena, const struct policy *policy)
{
	struct pairlist rules = policy_list_origins(arena, policy);

	vec_each(source, &policy->loaded)
		show("# From %s%s", **source == '/' ? "" : "preset ", *source);
	if (policy->ceiling)
		show("# Under the ceiling " CEILING_FILE);
	if (rules.len)
		show("# Rules:");
	vec_each(rule, &rules)
		show("#   %-48s %s", rule->key, rule->value);
}

static int explain_policy(const struct invocation *call, const struct request *request)
{
	auto_arena struct arena secrets = { 0 };
	struct facts facts = { .secret_arena = &secrets };
	struct policy policy = request->policy;
	struct bytes text;

	if (policy.security == SECURITY_SANDBOX && !policy.filesystem.workspace)
		policy.filesystem.workspace = ".";
	policy.env.inherit = env_inherit_mode(request);
	TRY(yaml_format(call->arena, policy_encode(call->arena, &policy, ENCODE_TO_SHOW), &text, call->err));
	fputs(text.data, stdout);
	show_origins(call->arena, &request->policy);
	TRY(survey_foreign(&(struct surveyor){ call->arena, request, &facts, true, call->err }));
	struct env_variables variables = env_decide(call->arena, request, &facts);

	show_variables(&variables);
	return 0;
}

static bool rule_covers(const char *text, const struct endpoint *endpoint)
{
	struct host_rule rule;

	return host_rule_parse_ascii(text, &rule, &(struct err){ 0 }) == 0 &&
	       host_rule_covers(&rule, endpoint);
}

static void show_request_rules(struct arena *arena, const struct net_rules *rules, const char *verb,
			       const struct endpoint *endpoint)
{
	vec_each(rule, rules)
		if (net_rule_is_narrow(rule) && rule_covers(rule->text, endpoint))
			show("  requests are %s %s (%s)", verb, request_rule_format(arena, rule),
			     rule->origin);
}

static void show_conditions(struct arena *arena, const struct policy *policy, const struct endpoint *endpoint)
{
	show_request_rules(arena, &policy->network.allow, "limited to", endpoint);
	show_request_rules(arena, &policy->network.deny, "refused by", endpoint);
	vec_each(credential, &policy->credentials) {
		bool receives = false;

		vec_each(host, &credential->hosts)
			receives |= rule_covers(*host, endpoint);
		if (receives)
			show("  it receives the real %s (%s)%s",
			     credential->env ? credential->env : credential->file, credential->origin,
			     credential->open ? ", and any other login" : "");
	}
	vec_each(login, &policy->logins)
		vec_each(host, &login->hosts)
			if (rule_covers(*host, endpoint))
				show("  it receives the token of the login %s (%s)%s", login->name,
				     login->origin, login->open ? ", and any other login" : "");
}

static int explain_host(const struct invocation *call, const struct policy *policy,
			const struct endpoint *endpoint)
{
	struct rule_set *rules = rule_set_new(call->arena, false);
	struct question question = question_about(endpoint);
	struct net_ceiling ceiling = ceiling_of_network(policy->ceiling);

	TRY(rule_set_bound(rules, &ceiling, call->err));
	TRY(rule_set_add_all(rules, RULES_ALLOW, &policy->network.allow, call->err));
	TRY(rule_set_add_all(rules, RULES_DENY, &policy->network.deny, call->err));
	struct decision decision = rule_set_decide(rules, &question);
	struct decision_text text = decision_describe(&decision, &question);

	show("%s: %s: %s%s%s", endpoint_format(endpoint).text, decision.allow ? "allow" : "deny", text.reason,
	     *text.add ? "; add --allow " : "", text.add);
	if (decision.allow)
		show_conditions(call->arena, policy, endpoint);
	return 0;
}

static int explain_path(const struct invocation *call, const struct request *request, const char *path)
{
	struct planner planner = { call->arena, request, PLAN_TO_SHOW, call->err };

	TRY(plan_survey(&planner));
	struct path_verdict verdict = files_explain(call->arena, &planner.facts, path);

	show("%s: %s: by the rule on %s (%s)", verdict.path,
	     verdict.held ? "protected" : access_name(verdict.access), verdict.rule_path, verdict.origin);
	vec_each(volume, &planner.facts.files->volumes)
		if (volume->source && path_within(verdict.path, volume->source))
			show("  at %s%s (%s)",
			     path_move(call->arena, verdict.path, volume->source, volume->target),
			     volume->read_only ? ", read-only" : "", volume->origin);
	if (verdict.held)
		show("  what the command writes there is held for 'hedgerow apply'");
	return 0;
}

/* A bare word is a host only if it has a dot or a port, and no file has that name. */
static bool is_path(const char *word)
{
	return !strstr(word, "://") && (strchr(word, '/') || strchr(".~", word[0]) || !strpbrk(word, ".:") ||
					access(word, F_OK) == 0);
}

static int read_endpoint(const char *word, struct endpoint *endpoint, struct err *err)
{
	struct host_rule rule;

	if (endpoint_parse(word, strlen(word), endpoint))
		return 0;
	TRY(host_rule_parse(word, &rule, err));
	struct host_rule_text ascii = host_rule_format(&rule);

	if (endpoint_parse(ascii.text, strlen(ascii.text), endpoint))
		return 0;
	err_msg(err, EINVAL, "'%s' is a pattern", word);
	return err_remedy(err, "ask about one HOST:PORT or one PATH");
}

static int run(const struct invocation *call)
{
	struct request_options *options = call->options;
	const struct request *request = &options->request;
	const char *word = call->arguments.words.len ? call->arguments.words.items[0] : NULL;
	struct endpoint endpoint;

	TRY(request_finish(call->arena, options, call->err));
	if (!word)
		return explain_policy(call, request);
	if (request->policy.security != SECURITY_SANDBOX) {
		show("%s: no rule applies in %s mode", word, policy_mode_name(request->policy.security));
		return 0;
	}
	if (is_path(word))
		return explain_path(call, request, word);
	TRY(read_endpoint(word, &endpoint, call->err));
	if (!request->podman.host_network)
		return explain_host(call, &request->policy, &endpoint);
	show("%s: allow: --network=host", endpoint_format(&endpoint).text);
	return 0;
}

COMMAND(explain, .name = "explain", .usage = "[FLAGS] [HOST:PORT | PATH]",
	.summary = "Print the effective policy, or the rule that decides one host or path",
	.flags = { request_flags, podman_flags }, .options_size = sizeof(struct request_options),
	.max_words = 1, .run = run);
