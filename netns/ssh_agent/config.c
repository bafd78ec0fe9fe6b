#include "netns/ssh_agent/config.h"

#include "base/text.h"

#define BLANKS " \t\r"

struct block {
	struct strlist hosts;
	const char *name, *port, *alias;
};

/* Without their quotes, and up to a comment. */
static struct strlist split_words(struct arena *arena, char *text)
{
	struct strlist words = { 0 };

	while (*(text += strspn(text, BLANKS)) && *text != '#') {
		char *out = text, quote = '\0';

		vec_push(arena, &words, out);
		for (; *text && (quote || !strchr(BLANKS, *text)); text++) {
			if (*text == '\\' && text[1] && strchr("\\\"' ", text[1]))
				*out++ = *++text;
			else if (quote ? *text == quote : *text == '"' || *text == '\'')
				quote ^= *text;
			else
				*out++ = *text;
		}
		text += *text != '\0';
		*out = '\0';
	}
	return words;
}

static void close_block(struct arena *arena, struct block *block, struct ssh_config *config)
{
	if (!block->hosts.len)
		vec_push(arena, &block->hosts, "*");
	vec_each(host, &block->hosts) {
		const char *name = arena_replace(arena, block->name ?: "%h", "%h", *host);

		if (!strpbrk(name, "*?!% "))
			vec_push(arena, &config->names,
				 arena_printf(arena, strchr(name, ':') ? "[%s]:%s%s%s" : "%s:%s%s%s", name,
					      block->port ?: "22", block->alias ? " " : "",
					      block->alias ?: ""));
	}
	*block = (struct block){ 0 };
}

/* The first value counts. */
static void take(struct arena *arena, const char *keyword, const struct strlist *words, struct block *block,
		 struct ssh_config *config)
{
	if (streq(keyword, "host") || streq(keyword, "match"))
		close_block(arena, block, config);
	if (streq(keyword, "host"))
		block->hosts = *words;
	else if (streq(keyword, "hostname"))
		block->name = block->name ?: words->items[0];
	else if (streq(keyword, "port"))
		block->port = block->port ?: words->items[0];
	else if (streq(keyword, "hostkeyalias"))
		block->alias = block->alias ?: words->items[0];
	else if (streq(keyword, "include"))
		strlist_extend(arena, &config->includes, words);
	else if (streq(keyword, "userknownhostsfile") || streq(keyword, "globalknownhostsfile"))
		strlist_extend(arena, &config->known_files, words);
	else if (streq(keyword, "revokedhostkeys"))
		strlist_extend(arena, &config->revoked_files, words);
}

void ssh_config_parse(struct arena *arena, const char *text, struct ssh_config *config)
{
	struct block block = { 0 };

	for (char *rest = arena_strdup(arena, text_after(text, "\xef\xbb\xbf") ?: text); rest;) {
		char *keyword = text_trim(strsep(&rest, "\n")), *end = keyword + strcspn(keyword, BLANKS "=");
		struct strlist words = split_words(arena, end + strspn(end, BLANKS "="));

		*end = '\0';
		if (words.len)
			take(arena, text_lower(keyword), &words, &block, config);
	}
	close_block(arena, &block, config);
}
