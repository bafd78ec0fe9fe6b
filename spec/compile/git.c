/* What git and ssh need in order to log in and to sign with no secret inside. */
#include <sys/stat.h>

#include "base/text.h"
#include "spec/compile/variables.h"
#include "spec/env/env.h"
#include "spec/paths/facts.h"
#include "spec/request/intercept_facts.h"
#include "spec/request/ssh_agent_facts.h"
#include "spec/settings/signing.h"

/* As `git -c` passes settings on. GIT_CONFIG_COUNT is the user's, and agents drop variables named *KEY*. */
#define PARAMETERS "GIT_CONFIG_PARAMETERS"

/* VALUE holds no single quote. */
static void add_helper(struct compiler *compiler, const char *host, const char *value)
{
	const char **entry = find_variable(compiler, PARAMETERS);
	const char *old = entry ? strchr(*entry, '=') + 1 : "";

	set_variable(compiler, PARAMETERS,
		     arena_printf(compiler->facts->secret_arena, "%s%s'credential.https://%s.helper=%s'", old,
				  *old ? " " : "", host, value));
}

/* As git matches them: with no default port, and with a wildcard for one label. */
static struct strlist git_hosts(struct arena *arena, const struct credential *credential)
{
	struct strlist hosts = { 0 };

	vec_each(rule, &credential->hosts) {
		const char *host =
			arena_copy(arena, *rule, strlen(*rule) - (text_ends_with(*rule, ":443") ? 4 : 0));

		if (text_after(host, "**."))
			vec_push(arena, &hosts, ++host + 2);
		vec_push(arena, &hosts, host);
	}
	return hosts;
}

/* An empty helper drops those before it, which would send another login or store the stand-in. */
static void give_login(struct compiler *compiler, const struct stand_in *stand_in, struct strlist *served)
{
	struct strlist hosts = git_hosts(compiler->arena, stand_in->credential);

	vec_each(host, &hosts) {
		if (strlist_has(served, *host))
			continue;
		vec_push(compiler->arena, served, *host);
		add_helper(compiler, *host, "");
		add_helper(compiler, *host,
			   arena_printf(compiler->arena, "!f() { echo username=%s; echo password=%s; }; f",
					stand_in->credential->git_user, stand_in->text));
	}
}

/* git would ask on the terminal, where an agent's command waits for ever. */
static void explain_absence(struct compiler *compiler, const struct credential *credential,
			    struct strlist *served)
{
	struct strlist hosts = git_hosts(compiler->arena, credential);

	vec_each(host, &hosts) {
		if (strlist_has(served, *host))
			continue;
		vec_push(compiler->arena, served, *host);
		add_helper(compiler, *host,
			   arena_printf(
				   compiler->arena,
				   "!f() { test \"$1$GIT_ASKPASS\" = get || return 0; echo quit=1; echo >&2 "
				   "\"hedgerow: git has no login for %s; export %s outside, and start "
				   "again\"; }; f",
				   *host, credential->env));
	}
}

static void give_logins(struct compiler *compiler)
{
	struct strlist served = { 0 };

	if (compiler->facts->intercept)
		vec_each(stand_in, &compiler->facts->intercept->stand_ins)
			if (stand_in->credential->git_user)
				give_login(compiler, stand_in, &served);
	vec_each(credential, &compiler->request->policy.credentials)
		if (credential->git_user && credential->env)
			explain_absence(compiler, credential, &served);
}

static void switch_signing_on(struct compiler *compiler, bool by_ssh)
{
	array_each(it, signing_switches) {
		const char *text =
			arena_printf(compiler->arena, "[%s]\n\t%s = %s\n", it->section, it->name, it->value);

		vec_push(compiler->arena, &compiler->plan->shown,
			 { signing_switch_path(compiler->arena, by_ssh, it),
			   S_IFREG | 0444,
			   { text, strlen(text) } });
	}
}

/* Whether the user may have given ssh a key in some other way. */
static bool may_have_key(const struct request *request)
{
	vec_each(grant, &request->policy.filesystem.allow_read)
		if (strstr(grant->text, ".ssh"))
			return true;
	vec_each(volume, &request->podman.volumes)
		if (strstr(volume->target, ".ssh"))
			return true;
	vec_each(credential, &request->policy.credentials)
		if (credential->file && !credential->hosts.len)
			return true;
	return false;
}

int compile_git(struct compiler *compiler)
{
	const struct ssh_agent_facts *filter = compiler->facts->ssh_agent;
	bool has_settings = compiler->facts->files && compiler->facts->files->project;

	give_logins(compiler);
	if (filter && filter->socket)
		set_variable(compiler, "SSH_AUTH_SOCK", SSH_AGENT_INSIDE);
	bool has_agent = find_variable(compiler, "SSH_AUTH_SOCK");

	compiler->plan->network.ssh_keyless = !has_agent && !may_have_key(compiler->request);
	if (has_settings && has_agent)
		switch_signing_on(compiler, true);
	if (has_settings && env_grants_gpg_agent(&compiler->request->policy))
		switch_signing_on(compiler, false);
	return 0;
}

int compile_ssh_agent(struct compiler *compiler)
{
	const struct ssh_agent_facts *filter = compiler->facts->ssh_agent;

	if (!filter || !filter->socket)
		return 0;
	bundle_mount(compiler->arena, &compiler->plan->bundle, "bind", filter->socket, SSH_AGENT_INSIDE,
		     "bind,ro,nosuid,nodev");
	if (pairlist_get(&compiler->config->annotations, ANNOTATION_SOCKETS))
		vec_push(compiler->arena, &compiler->config->annotations,
			 { ANNOTATION_SOCKET_GRANT "ssh-agent", filter->socket });
	return 0;
}
