#include "spec/settings/judge.h"

#include <ctype.h>
#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/secrets/names.h"
#include "spec/secrets/value.h"

#define NAME_BYTES LETTERS_AND_DIGITS "_"

enum {
	KEY_MAX = 1024
};

bool key_looks_secret(const char *key)
{
	char words[2 * KEY_MAX + 2] = "_", *end = words + 1;

	if (strnlen(key, KEY_MAX) == KEY_MAX)
		return true;
	for (const char *at = key; *at; at++) {
		if (at > key && isupper((unsigned char)*at) && islower((unsigned char)at[-1]))
			*end++ = '_';
		*end++ = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
	}
	*end = '\0';
	return name_looks_secret(words) || text_ends_with(words, "_PW") || text_ends_with(words, "_PIN") ||
	       text_ends_with(words, "_LOGIN") ||
	       (text_ends_with(words, "PASS") && !text_ends_with(words, "BYPASS"));
}

/* As in always-auth=true: a choice that a secret's name may bear. */
static bool is_choice(const char *value)
{
	static const char *const words[] = { "",     "true",   "false", "yes",	  "no",	 "on",	       "off",
					     "auto", "always", "never", "legacy", "web", "cargo:token" };

	array_each(word, words)
		if (strcasecmp(value, *word) == 0)
			return true;
	return false;
}

/* What a text's references to variables come to. */
struct references {
	size_t count, entering;
	const char *withheld; /* the first that has a value, but not inside */
};

static struct references references_in(struct filter *filter, const char *text)
{
	struct references found = { 0 };

	while (filter->reference && (text = strstr(text, filter->reference))) {
		text += strlen(filter->reference);
		const char *name = arena_copy(filter->arena, text, strspn(text, NAME_BYTES));
		enum settings_variable state = filter->host->variable(filter->host, name);

		found.count++;
		found.entering += state == SETTINGS_ENTERS;
		if (state == SETTINGS_WITHHELD && !found.withheld)
			found.withheld = name;
	}
	return found;
}

/* Such as "${NPM_TOKEN}", where the user has let that variable in. A default value could be a secret. */
static bool is_live_reference(struct filter *filter, const char *value)
{
	const char *name = filter->reference
				   ? text_after(text_after(value, "Bearer ") ?: value, filter->reference)
				   : NULL;
	const char *end = name ? name + strspn(name, NAME_BYTES) : "";

	return streq(end + strspn(end, ":-?"), "}") && references_in(filter, value).entering == 1;
}

/*
 * A user alone in a web address may be a token of any shape, and otherwise only makes the tool ask for a
 * password. So such a login stays only if variables that enter complete it.
 */
static const char *without_logins(struct filter *filter, const char *text)
{
	text = value_without_logins(filter->arena, text);
	if (!strchr(text, '@'))
		return text;
	char *result = arena_alloc(filter->arena, strlen(text) + 1), *out = result;
	const char *rest = text;

	for (const char *host; (host = strstr(rest, "://"));) {
		bool web = host - rest >= 4 &&
			   (!strncasecmp(host - 4, "http", 4) || !strncasecmp(host - 4, "ttps", 4));
		const char *at_sign = memrchr(host + 3, '@', strcspn(host + 3, BLANKS "\n/"));

		out = mempcpy(out, rest, (size_t)(host + 3 - rest));
		rest = host + 3;
		if (!web || !at_sign)
			continue;
		struct references in_login =
			references_in(filter, arena_copy(filter->arena, rest, (size_t)(at_sign - rest)));

		if (!in_login.count || in_login.entering < in_login.count)
			rest = at_sign + 1;
	}
	memcpy(out, rest, strlen(rest) + 1);
	return streq(result, text) ? text : result;
}

const char *judge_key(struct filter *filter, const char *key)
{
	key = without_logins(filter, key);
	return value_looks_secret(key) ? NULL : key;
}

/* PATH as an absolute one, or NULL if it depends on the working folder. */
static const char *locate(struct filter *filter, const char *path, const char *file, const char *base)
{
	static const char *const homes[] = { "~/", "${HOME}/", "${env.HOME}/", "${user.home}/", "%d/" };

	array_each(home, homes)
		if (text_after(path, *home))
			return path_join(filter->arena, filter->host->home, text_after(path, *home));
	if (path[0] == '/')
		return path;
	if (!base || !*path || strchr("~$%", *path))
		return NULL;
	const char *folder = locate(filter, base, file, NULL);

	return path_join(filter->arena,
			 folder ?: path_absolute(filter->arena, path_parent(filter->arena, file), base),
			 path);
}

const char *follow_path(struct filter *filter, const char *path, enum settings_format format,
			const char *base)
{
	const char *on_host = locate(filter, path, filter->source->from, base);

	if (!on_host)
		return path;
	const char *inside = filter->host->follow(filter->host, on_host, format);

	/* No format needs to quote what is left. */
	if (streq(inside, locate(filter, path, filter->source->to, base)) || strpbrk(inside, "\"'\\\r\n#;"))
		return path;
	return inside;
}

/* The tool's own default, in the home, serves better than a folder that it cannot write to. */
static bool is_usable_cache(struct filter *filter, const char *value)
{
	const char *path = locate(filter, value, NULL, NULL);

	path = path ? path_absolute(filter->arena, "/", path) : NULL;
	return !path || path_within(path, filter->host->home) || path_within(path, "/tmp") ||
	       filter->host->can_write(filter->host, path);
}

static const struct rule *rule_for(struct filter *filter, const char *key)
{
	static const struct rule proxy = { .treatment = DROP };
	const char *lower = text_lower(arena_strdup(filter->arena, key)), *dot = strrchr(key, '.');
	const struct rule *rule = filter->rules;

	while (rule->pattern && !name_matches(rule->pattern, lower))
		rule++;
	if (!rule->pattern && (name_is_proxy(dot ? dot + 1 : key) || name_matches("*.*proxyhost*", lower) ||
			       name_matches("*.*proxyport", lower) || name_matches("*.proxyuser", lower)))
		return &proxy;
	return rule;
}

static const char *lacks_variable(struct filter *filter, const struct rule *rule, const char *key,
				  const char *name)
{
	if (rule->treatment != ORIGIN) {
		vec_push(filter->arena, &filter->host->warnings,
			 arena_printf(
				 filter->arena,
				 "%s: %s is left out, since it needs $%s, which does not enter; add -e %s",
				 filter->source->from, key, name, name));
	} else if (!filter->err->code) {
		filter_fail(filter, "%s needs $%s, which does not enter", key, name);
		err_remedy(filter->err, "add -e %s", name);
	}
	return NULL;
}

static const char *judge_value(struct filter *filter, const struct rule *rule, const char *key,
			       const char *value)
{
	value = without_logins(filter, value);
	const char *secret = value_looks_secret(key) ?: value_looks_secret(value);

	if (secret && rule->treatment == ORIGIN)
		filter_fail(filter, "an address holds %s, which cannot be taken out", secret);
	if (secret)
		return NULL;
	const char *withheld = references_in(filter, key).withheld ?: references_in(filter, value).withheld;

	if (withheld)
		return lacks_variable(filter, rule, key, withheld);
	if (rule->treatment == NAMES_FILE)
		return follow_path(filter, value, rule->format, rule->base);
	return rule->treatment != NAMES_CACHE || is_usable_cache(filter, value) ? value : NULL;
}

const char *judge(struct filter *filter, const char *key, const char *value)
{
	if (strnlen(key, KEY_MAX) == KEY_MAX) {
		filter_fail(filter, "a key has %d bytes or more", KEY_MAX);
		return NULL;
	}
	const struct rule *rule = rule_for(filter, key);
	bool secret = rule->treatment == SECRET ||
		      (rule->treatment == BY_NAME && !is_choice(value) && key_looks_secret(key));

	if (rule->treatment == DROP || (secret && !is_live_reference(filter, value)))
		return NULL;
	value = judge_value(filter, rule, key, value);
	filter->keeps_login |= secret && value;
	return value;
}
