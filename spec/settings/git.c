#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/git/config.h"
#include "spec/settings/judge.h"
#include "spec/settings/signing.h"

/* The keys have no subsection. */
static const struct rule rules[] = {
	{ "credential.*", DROP },
	{ "core.askpass", DROP },
	{ "core.gitproxy", DROP },
	{ "http.extraheader", DROP },
	{ "http.*cookie*", DROP },
	{ "http.proxy*", DROP },
	{ "http.sslcert*", DROP },
	{ "remote.proxy*", DROP },
	{ "include.path", NAMES_FILE, SETTINGS_GIT, "." },
	{ "includeif.path", NAMES_FILE, SETTINGS_GIT, "." },
	{ "core.excludesfile", NAMES_FILE, SETTINGS_PATTERNS },
	{ "core.attributesfile", NAMES_FILE, SETTINGS_PATTERNS },
	{ "blame.ignorerevsfile", NAMES_FILE, SETTINGS_PATTERNS },
	{ "diff.orderfile", NAMES_FILE, SETTINGS_PATTERNS },
	{ "mailmap.file", NAMES_FILE, SETTINGS_PATTERNS },
	{ "commit.template", NAMES_FILE, SETTINGS_TEXT },
	{ "core.hookspath", NAMES_FILE, SETTINGS_PROGRAM },
	{ "init.templatedir", NAMES_FILE, SETTINGS_PROGRAM },
	{ "gpg.allowedsignersfile", NAMES_FILE, SETTINGS_PUBLIC_KEYS },
	{ "gpg.revocationfile", NAMES_FILE, SETTINGS_PROGRAM },
	{ "http.sslcainfo", NAMES_FILE, SETTINGS_CERTIFICATES },
	{ "http.sslcapath", NAMES_FILE, SETTINGS_CERTIFICATES },
	{ "url.*", ORIGIN },
	{ "alias.*", BY_VALUE },
	{ "pretty.*", BY_VALUE },
	{ "user.signingkey", BY_VALUE },
	{ "gpg.defaultkeycommand", BY_VALUE },
	{ "trailer.key", BY_VALUE },
	{ 0 },
};

/* What SETTING turns on, or NULL. */
static const struct signing_switch *signing_switch(struct filter *filter, const struct pair *setting)
{
	static const char *const falsehoods[] = { "", "false", "no", "off", "0" };
	const char *value = strcasecmp(setting->value, "if-asked") == 0 ? "if-asked" : "true";

	array_each(word, falsehoods)
		if (strcasecmp(setting->value, *word) == 0)
			return NULL;
	array_each(it, signing_switches)
		if (streq(setting->key, arena_printf(filter->arena, "%s.%s", it->section, it->name)) &&
		    streq(value, it->value))
			return it;
	return NULL;
}

static void warn_if_unsigned(struct filter *filter)
{
	struct settings_host *host = filter->host;

	if (host->variable(host, host->signs_with_ssh ? "SSH_AUTH_SOCK" : SIGNING_GPG_AGENT) ==
	    SETTINGS_ENTERS)
		return;
	vec_push(filter->arena, &host->warnings,
		 arena_printf(
			 filter->arena,
			 "%s asks git to sign, but no key enters, so what is made inside is unsigned; %s, "
			 "or sign commits afterwards with 'git rebase -f -S BASE'",
			 filter->source->from,
			 host->signs_with_ssh ? "add --ssh-agent"
					      : "grant gpg's agent as the manual's page on git shows "
						"(--ssh-agent serves only gpg.format = ssh)"));
}

/* git takes "./" for the folder where the file really is, and the copy is elsewhere. */
static const char *anchor_condition(struct filter *filter, const char *key)
{
	const char *rest = text_after(key, "includeif.gitdir:./") ?: text_after(key, "includeif.gitdir/i:./");

	return rest ? arena_printf(filter->arena, "%.*s%s", (int)(rest - 2 - key), key,
				   path_join(filter->arena, path_parent(filter->arena, filter->real), rest))
		    : key;
}

/* The value is NULL if the setting is left out. */
static struct pair judge_setting(struct filter *filter, const struct pair *setting)
{
	const char *key = judge_key(filter, anchor_condition(filter, setting->key));
	const char *plain = arena_printf(filter->arena, "%.*s%s", (int)strcspn(setting->key, "."),
					 setting->key, strrchr(setting->key, '.'));

	if (!key && git_key_is(plain, "url.*insteadof"))
		filter_fail(filter, "the address of an insteadOf holds a secret, which cannot be taken out");
	const char *value = key ? judge(filter, plain, setting->value) : NULL;

	/* With the public half of the key, ssh-keygen asks the agent. */
	if (value && streq(key, "user.signingkey") && (text_after(value, "~/") || value[0] == '/') &&
	    filter_wants_public_keys(filter))
		value = follow_path(filter, value, SETTINGS_KEY, NULL);
	/* 1Password's signer needs its desktop. ssh-keygen gets the same signature from its agent. */
	if (value && streq(key, "gpg.ssh.program") && strstr(value, "op-ssh-sign"))
		value = NULL;
	return (struct pair){ key, value };
}

void filter_git(struct filter *filter)
{
	struct pairlist settings = { 0 }, kept = { 0 };
	bool signs = false;

	filter->rules = rules;
	if (!git_config_parse(filter->arena, filter->whole, &settings)) {
		filter_fail(filter, "it is not in git's format ('git config --list --file' gives the line)");
		return;
	}
	filter->host->signs_with_ssh |= streq(pairlist_get(&settings, "gpg.format") ?: "", "ssh");
	vec_each(setting, &settings) {
		struct pair judged = judge_setting(filter, setting);
		const struct signing_switch *signing = signing_switch(filter, setting);

		if (judged.value)
			vec_push(filter->arena, &kept, { judged.key, signing ? "false" : judged.value });
		if (signing)
			vec_push(filter->arena, &kept,
				 { "include.path",
				   signing_switch_path(filter->arena, filter->host->signs_with_ssh,
						       signing) });
		signs |= signing != NULL;
	}
	if (signs)
		warn_if_unsigned(filter);
	fputs(git_config_format(filter->arena, &kept).data, filter->out);
}
