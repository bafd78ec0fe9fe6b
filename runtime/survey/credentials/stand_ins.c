/* Logins, and credentials with hosts. Their values are copied nowhere but into facts->secret_arena. */
#include <limits.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/survey/credentials/credentials.h"
#include "spec/env/env.h"
#include "spec/net/rule_set.h"
#include "spec/net/token_url.h"
#include "spec/secrets/names.h"
#include "spec/secrets/stand_in.h"

static const char *label(const struct credential *credential)
{
	return credential->env ? credential->env : credential->file;
}

static bool is_allowed(const struct network_policy *network, const struct rule_set *rules,
		       const struct host_rule *host)
{
	struct question question = { .name = &host->name, .port = host->port };
	struct host_rule allowed;
	struct err unused;

	if (host->kind == HOST_EXACT || host->kind == HOST_LOCALHOST)
		return rule_set_decide(rules, &question).allow;
	vec_each(rule, &network->allow)
		if (host_rule_parse_ascii(rule->text, &allowed, &unused) == 0 &&
		    host_rule_overlaps(&allowed, host))
			return true;
	return false;
}

/* A preset's credential is optional, and must not keep a policy from denying one of the preset's hosts. */
static int check_hosts(const struct surveyor *surveyor, const struct rule_set *rules,
		       const struct credential *credential)
{
	const struct request *request = surveyor->request;
	const char *closed = NULL;
	bool any_open = false;
	struct host_rule host;

	vec_each(text, &credential->hosts) {
		TRY(host_rule_parse_ascii(*text, &host, surveyor->err));
		if (request->learn || is_allowed(&request->policy.network, rules, &host))
			any_open = true;
		else
			closed = *text;
	}
	if (!closed || (credential->optional && any_open))
		return 0;
	err_msg(surveyor->err, EINVAL, "the credential %s is for %s, which is not allowed", label(credential),
		closed);
	return err_remedy(surveyor->err, "allow that host, or take it out of the credential's hosts");
}

static int read_file(const struct surveyor *surveyor, struct stand_in *stand_in, char **value)
{
	const struct facts *facts = surveyor->facts;
	const char *path = policy_path(surveyor->arena, &surveyor->request->policy, facts->home, facts->cwd,
				       stand_in->credential->file);
	char real[PATH_MAX];
	struct bytes content;

	if (!realpath(path, real))
		return errno == ENOENT ? 0
				       : err_set(surveyor->err, errno, "find the credential file %s", path);
	stand_in->path = request_has_image(surveyor->request) ? path : arena_strdup(surveyor->arena, real);
	TRY(file_read(facts->secret_arena, AT_FDCWD, real, CREDENTIAL_VALUE_MAX, &content, surveyor->err));
	if (strlen(content.data) != content.len)
		return err_msg(surveyor->err, EINVAL, "the credential %s holds a NUL byte; save it as UTF-8",
			       path);
	stand_in->newline = text_ends_with(content.data, "\n");
	*value = text_trim((char *)(text_after(content.data, "\xef\xbb\xbf") ?: content.data));
	return 0;
}

static int check_value(const struct credential *credential, const char *value, struct err *err)
{
	const char *fault = credential_value_fault(value, credential->file);

	if (!fault)
		return 0;
	err_msg(err, EINVAL, "the credential %s %s", label(credential), fault);
	return err_remedy(err, "with hosts, it must be just the token that goes into a header");
}

static int refuse_absent(const struct surveyor *surveyor, const struct credential *credential,
			 const char *value)
{
	bool denied = credential->env && name_in(&surveyor->request->policy.env.deny, credential->env);

	err_msg(surveyor->err, EINVAL, "the credential %s is %s", label(credential),
		denied	? "in env.deny"
		: value ? "empty"
			: "not set");
	return err_remedy(surveyor->err, "give it a value, or mark it 'optional: true'");
}

static char *variable_value(const struct surveyor *surveyor, const char *name)
{
	const struct env_policy *env = &surveyor->request->policy.env;
	const char *value = env_credential_value(surveyor->request, surveyor->facts, name);

	if (!value && !name_in(&env->deny, name))
		value = pairlist_get(&env->set, name);
	return value ? arena_strdup(surveyor->facts->secret_arena, value) : NULL;
}

/* Returns whether the credential takes part in the run. */
static int find_value(const struct surveyor *surveyor, struct stand_in *stand_in)
{
	const struct credential *credential = stand_in->credential;
	char *value = credential->env ? variable_value(surveyor, credential->env) : NULL;

	if (credential->file)
		TRY(read_file(surveyor, stand_in, &value));
	if (value)
		TRY(check_value(credential, value, surveyor->err));
	if (value && *(value = text_trim(value)))
		stand_in->value = value;
	else if (credential->optional)
		return 0;
	else if (!surveyor->dry)
		return refuse_absent(surveyor, credential, value);
	return 1;
}

static int add_credential(struct surveyor *surveyor, struct intercept_facts *facts,
			  const struct rule_set *rules, const struct credential *credential)
{
	struct stand_in stand_in = { credential };

	if (credential->command.len && !name_in(&surveyor->request->policy.env.deny, credential->env))
		TRY(intercept_survey_command(surveyor, credential, &stand_in.command));
	int present = stand_in.command.argv.len ? 1 : find_value(surveyor, &stand_in);

	if (present <= 0)
		return present;
	TRY(check_hosts(surveyor, rules, credential));
	vec_push(surveyor->arena, &facts->stand_ins, stand_in);
	return 0;
}

static void add_endpoints(struct arena *arena, const struct strlist *urls, struct strlist *hosts)
{
	struct token_url url;
	struct err unused;

	vec_each(text, urls)
		if (token_url_parse(*text, &url, &unused) == 0)
			vec_push(arena, hosts, arena_strdup(arena, endpoint_format(&url.host).text));
}

static void add_login(struct arena *arena, struct intercept_facts *facts, const struct login *login)
{
	struct login_facts made = { login, .store = -1, .activity = -1 };

	vec_each(stand_in, &facts->stand_ins)
		vec_each(host, &stand_in->credential->hosts)
			made.has_key |= strlist_has(&login->hosts, *host);
	vec_push(arena, &facts->logins, made);
	strlist_extend(arena, &facts->login_hosts, &login->hosts);
	add_endpoints(arena, &login->token_urls, &facts->login_hosts);
	add_endpoints(arena, &login->key_urls, &facts->login_hosts);
}

int survey_intercept(struct surveyor *surveyor)
{
	struct intercept_facts *facts = arena_new(surveyor->arena, struct intercept_facts);
	const struct policy *policy = &surveyor->request->policy;
	auto_arena struct arena scratch = { 0 };
	struct rule_set *rules = NULL;

	vec_each(credential, &policy->credentials) {
		if (credential->hosts.len == 0)
			continue;
		if (!rules) {
			rules = rule_set_new(&scratch, false);
			TRY(rule_set_add_all(rules, RULES_ALLOW, &policy->network.allow, surveyor->err));
			TRY(rule_set_add_all(rules, RULES_DENY, &policy->network.deny, surveyor->err));
		}
		if (add_credential(surveyor, facts, rules, credential) < 0)
			return err_prefix(surveyor->err, "%s", credential->origin);
	}
	vec_each(login, &policy->logins)
		add_login(surveyor->arena, facts, login);
	if (facts->stand_ins.len || facts->logins.len || net_rules_have_narrow(&policy->network.allow) ||
	    net_rules_have_narrow(&policy->network.deny))
		surveyor->facts->intercept = facts;
	return 0;
}
