#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/git/config.h"
#include "spec/settings/judge.h"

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

static bool asks_for_signature(const struct pair *setting)
{
	static const char *const keys[] = { "commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated",
					    "push.gpgsign" };
	static const char *const falsehoods[] = { "", "false", "no", "off", "0" };

	array_each(word, falsehoods)
		if (strcasecmp(setting->value, *word) == 0)
			return false;
	array_each(key, keys)
		if (streq(setting->key, *key))
			return true;
	return false;
}

static bool agent_signs(struct filter *filter)
{
	return filter->host->signs_with_ssh &&
	       filter->host->variable(filter->host, "SSH_AUTH_SOCK") == SETTINGS_ENTERS;
}

/* With the public half of the key, ssh-keygen asks the agent. */
static const char *public_key(struct filter *filter, const char *key)
{
	if (!text_after(key, "~/") && key[0] != '/')
		return key;
	return follow_path(filter,
			   text_ends_with(key, ".pub") ? key : arena_printf(filter->arena, "%s.pub", key),
			   SETTINGS_PUBLIC_KEYS, NULL);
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

	if (!key && streq(plain, "url.insteadof"))
		filter_fail(filter, "the address of an insteadOf holds a secret, which cannot be taken out");
	const char *value = key ? judge(filter, plain, setting->value) : NULL;

	if (value && streq(key, "user.signingkey") && agent_signs(filter))
		value = public_key(filter, value);
	return (struct pair){ key, value };
}

void filter_git(struct filter *filter)
{
	struct pairlist settings = { 0 }, kept = { 0 };
	bool unsigned_now = false;

	filter->rules = rules;
	if (!git_config_parse(filter->arena, filter->whole, &settings)) {
		filter_fail(filter, "it is not in git's format ('git config --list --file' gives the line)");
		return;
	}
	filter->host->signs_with_ssh |= streq(pairlist_get(&settings, "gpg.format") ?: "", "ssh");
	vec_each(setting, &settings) {
		struct pair judged = judge_setting(filter, setting);

		if (asks_for_signature(setting) && !agent_signs(filter)) {
			judged.value = "false";
			unsigned_now = true;
		}
		if (judged.value)
			vec_push(filter->arena, &kept, judged);
	}
	if (unsigned_now)
		vec_push(
			filter->arena, &filter->host->warnings,
			arena_printf(
				filter->arena,
				"%s asks git to sign, but no key enters, so what is made inside is unsigned; "
				"sign commits afterwards with 'git rebase -f -S BASE'",
				filter->source->from));
	fputs(git_config_format(filter->arena, &kept).data, filter->out);
}
