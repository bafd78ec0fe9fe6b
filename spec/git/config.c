#include "spec/git/config.h"

#include <ctype.h>

#include "base/text.h"

enum {
	SECTION_MAX = 1024 /* each key repeats its section, so this bounds the memory */
};

struct reader {
	const char *at, *end;
	bool ended;
	char *word; /* room for the whole text */
	size_t len;
};

/* The end reads as a line break. */
static char next(struct reader *in)
{
	if (in->at == in->end) {
		in->ended = true;
		return '\n';
	}
	if (in->at[0] == '\r' && in->at + 1 < in->end && in->at[1] == '\n')
		in->at++;
	return *in->at++;
}

static void keep(struct reader *in, int c)
{
	in->word[in->len++] = (char)c;
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '-';
}

static bool read_subsection(struct reader *in, char c)
{
	for (; is_space(c); c = next(in))
		if (c == '\n')
			return false;
	if (c != '"')
		return false;
	keep(in, '.');
	while ((c = next(in)) != '"') {
		if (c == '\\')
			c = next(in);
		if (c == '\n')
			return false;
		keep(in, c);
	}
	return next(in) == ']';
}

static bool read_section(struct reader *in)
{
	for (char c; (c = next(in)) != ']';) {
		if (is_space(c))
			return read_subsection(in, c);
		if (!is_name_char(c) && c != '.')
			return false;
		keep(in, tolower((unsigned char)c));
	}
	return in->len > 0;
}

static bool read_escape(struct reader *in)
{
	static const char typed[] = "tbn\\\"", meant[] = "\t\b\n\\\"";
	char c = next(in);
	const char *known = strchr(typed, c);

	if (known)
		keep(in, meant[known - typed]);
	return known || c == '\n';
}

static bool read_value(struct reader *in)
{
	bool quoted = false, comment = false;
	size_t spaces = 0;

	for (char c; (c = next(in)) != '\n';) {
		comment |= !quoted && (c == '#' || c == ';');
		if (comment || (is_space(c) && !quoted)) {
			spaces += in->len > 0;
			continue;
		}
		for (; spaces; spaces--)
			keep(in, ' ');
		if (c == '"')
			quoted = !quoted;
		else if (c != '\\')
			keep(in, c);
		else if (!read_escape(in))
			return false;
	}
	return !quoted;
}

static bool read_setting(struct arena *arena, struct reader *in, char c, const char *section,
			 struct pair *setting)
{
	for (; is_name_char(c); c = next(in))
		keep(in, tolower((unsigned char)c));
	const char *key = arena_printf(arena, "%s.%.*s", section, (int)in->len, in->word);

	while (c == ' ' || c == '\t')
		c = next(in);
	in->len = 0;
	if (c != '\n' && (c != '=' || !read_value(in)))
		return false;
	*setting = (struct pair){ key, c == '\n' ? "true" : arena_copy(arena, in->word, in->len) };
	return true;
}

bool git_config_lines(struct arena *arena, struct bytes text, struct git_lines *lines)
{
	struct reader in = { text.data, text.data + text.len, .word = arena_alloc(arena, text.len + 2) };
	const char *section = "";

	if (memchr(text.data, '\0', text.len))
		return false;
	if (text.len >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
		in.at += 3;
	while (!in.ended) {
		struct git_line line = { .start = (size_t)(in.at - text.data) };
		char c = next(&in);

		in.len = 0;
		if (c == '#' || c == ';') {
			while (next(&in) != '\n')
				continue;
		} else if (c == '[') {
			if (!read_section(&in) || in.len > SECTION_MAX)
				return false;
			section = line.setting.key = arena_copy(arena, in.word, in.len);
		} else if (!is_space(c) && !(isalpha((unsigned char)c) &&
					     read_setting(arena, &in, c, section, &line.setting))) {
			return false;
		}
		line.end = (size_t)(in.at - text.data);
		if (line.setting.key)
			vec_push(arena, lines, line);
	}
	return true;
}

bool git_config_parse(struct arena *arena, struct bytes text, struct pairlist *entries)
{
	struct git_lines lines = { 0 };
	bool whole = git_config_lines(arena, text, &lines);

	vec_each(line, &lines)
		if (line->setting.value)
			vec_push(arena, entries, line->setting);
	return whole;
}

bool git_key_is(const char *key, const char *shape)
{
	const char *star = strchr(shape, '*');

	if (!star)
		return streq(key, shape);
	return strlen(key) + 1 >= strlen(shape) && strncmp(key, shape, (size_t)(star - shape)) == 0 &&
	       text_ends_with(key, star + 1);
}
