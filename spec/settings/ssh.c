#include <ctype.h>

#include "base/text.h"
#include "spec/secrets/names.h"
#include "spec/settings/judge.h"

static const struct rule rules[] = {
	/* These name the host's sockets and devices. */
	{ "control*", DROP },	    { "identityagent", DROP },
	{ "pkcs11provider", DROP }, { "securitykeyprovider", DROP },
	{ "*", BY_VALUE },	    { 0 },
};

/* The end of the word at TEXT, or NULL if a quote stays open. */
static char *word_end(char *text)
{
	char quote = '\0';

	for (; *text && (quote || !strchr(BLANKS, *text)); text++) {
		if (*text == '\\' && text[1])
			text++;
		else if (*text == quote)
			quote = '\0';
		else if (!quote && strchr("\"'", *text))
			quote = *text;
	}
	return quote ? NULL : text;
}

/* Up to a comment, with their quotes. */
static bool split_words(struct filter *filter, char *text, struct strlist *words)
{
	while (*(text += strspn(text, BLANKS)) && *text != '#') {
		char *end = word_end(text);

		if (!end)
			return filter_fail(filter, "a quote is not closed");
		vec_push(filter->arena, words, arena_copy(filter->arena, text, (size_t)(end - text)));
		text = end;
	}
	return words->len || filter_fail(filter, "a keyword has no argument");
}

static const char *unquoted(struct filter *filter, const char *word)
{
	char *plain = arena_strdup(filter->arena, word), *out = plain;

	for (; *word; word++)
		if (!strchr("\"'\\", *word))
			*out++ = *word;
	*out = '\0';
	return plain;
}

static void follow_words(struct filter *filter, struct strlist *words, enum settings_format format,
			 const char *base)
{
	vec_each(word, words) {
		const char *path = unquoted(filter, *word), *inside = follow_path(filter, path, format, base);

		if (inside != path)
			*word = arena_printf(filter->arena, "\"%s\"", inside);
	}
}

/* The public half picks the agent's key. ssh looks for it, and for a certificate, beside the file. */
static void follow_identity(struct filter *filter, const char **word)
{
	const char *key = unquoted(filter, *word), *inside = follow_path(filter, key, SETTINGS_KEY, NULL);
	bool gained = text_ends_with(inside, ".pub") && !text_ends_with(key, ".pub");

	follow_path(filter, arena_printf(filter->arena, "%s-cert.pub", key), SETTINGS_PUBLIC_KEYS, NULL);
	if (inside != key)
		*word = arena_printf(filter->arena, "\"%.*s\"", (int)strlen(inside) - (gained ? 4 : 0),
				     inside);
}

static void follow_files(struct filter *filter, const char *keyword, struct strlist *words)
{
	if (streq(keyword, "include"))
		follow_words(filter, words, SETTINGS_SSH, "~/.ssh");
	if (streq(keyword, "userknownhostsfile") || streq(keyword, "globalknownhostsfile") ||
	    streq(keyword, "revokedhostkeys"))
		follow_words(filter, words, SETTINGS_PUBLIC_KEYS, NULL);
	if (streq(keyword, "identityfile") && words->len && filter_wants_public_keys(filter))
		follow_identity(filter, words->items);
	if (streq(keyword, "certificatefile") && filter_wants_public_keys(filter))
		follow_words(filter, words, SETTINGS_PUBLIC_KEYS, NULL);
}

/* A command that speaks to a proxy, or that is given a password. A jump through another ssh stays. */
static bool is_unfit_command(const char *command)
{
	static const char *const shapes[] = { "*nc -x*",	 "*nc * -x*",	   "*ncat *--proxy*",
					      "*corkscrew *",	 "*connect*-H *",  "*connect*-S *",
					      "*socat *PROXY:*", "*socat *SOCKS*", "*proxytunnel *",
					      "*sshpass *" };

	array_each(shape, shapes)
		if (name_matches(*shape, command))
			return true;
	return false;
}

static void drop_secret_variables(struct filter *filter, struct strlist *words)
{
	struct strlist kept = { 0 };

	vec_each(word, words)
		if (!key_looks_secret(arena_copy(filter->arena, *word, strcspn(*word, "="))))
			vec_push(filter->arena, &kept, *word);
	*words = kept;
}

static void put_line(struct filter *filter, const char *typed, struct strlist *words)
{
	const char *keyword = text_lower(arena_strdup(filter->arena, typed));
	bool opens_block = streq(keyword, "host") || streq(keyword, "match");

	follow_files(filter, keyword, words);
	if (streq(keyword, "setenv"))
		drop_secret_variables(filter, words);
	const char *value =
		words->len ? judge(filter, keyword, strlist_join(filter->arena, words, " ")) : NULL;

	if (value && !(text_ends_with(keyword, "command") && is_unfit_command(value)))
		fprintf(filter->out, "%s%s %s\n", opens_block ? "" : "\t", typed, value);
	else if (opens_block) /* its settings must not fall to the block before */
		fputs("Match !all\n", filter->out);
}

void filter_ssh(struct filter *filter)
{
	filter->rules = rules;
	for (char *line; (line = filter_line(filter));) {
		struct strlist words = { 0 };
		char *end = line += strspn(line, BLANKS);

		if (!*line || *line == '#')
			continue;
		while (isalnum((unsigned char)*end))
			end++;
		char *rest = end + strspn(end, BLANKS);

		if (end == line || !strchr(BLANKS "=", *end))
			filter_fail(filter, "the line starts with no keyword");
		else if (split_words(filter, rest + (*rest == '='), &words))
			put_line(filter, arena_copy(filter->arena, line, (size_t)(end - line)), &words);
	}
}
