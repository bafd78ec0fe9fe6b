/* Writing git's settings, and changing some of a file's while the rest stays as its author left it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "spec/git/config.h"

struct writer {
	struct arena *arena;
	struct strlist pieces;
};

static void put(struct writer *out, const char *text, size_t len)
{
	if (len)
		vec_push(out->arena, &out->pieces, arena_copy(out->arena, text, len));
}

static const char *quoted(struct arena *arena, const char *text, size_t len)
{
	char *copy = arena_alloc(arena, 2 * len + 3), *end = copy;

	*end++ = '"';
	for (size_t i = 0; i < len; i++) {
		if (strchr("\\\"\n", text[i]))
			*end++ = '\\';
		*end++ = (char)(text[i] == '\n' ? 'n' : text[i]);
	}
	*end = '"';
	return copy;
}

static void put_line(struct writer *out, const char *line)
{
	if (out->pieces.len && !text_ends_with(out->pieces.items[out->pieces.len - 1], "\n"))
		put(out, "\n", 1);
	put(out, line, strlen(line));
}

static void put_header(struct writer *out, const char *section)
{
	const char *dot = strchrnul(section, '.');

	put_line(out, arena_printf(out->arena, "[%.*s%s%s]\n", (int)(dot - section), section, *dot ? " " : "",
				   *dot ? quoted(out->arena, dot + 1, strlen(dot + 1)) : ""));
}

static void put_setting(struct writer *out, const struct pair *setting)
{
	const char *value = setting->value;
	bool plain = *value && !strpbrk(value, " \t\r\n\v\f\\\"#;");

	put_line(out, arena_printf(out->arena, "\t%s = %s\n", strrchr(setting->key, '.') + 1,
				   plain ? value : quoted(out->arena, value, strlen(value))));
}

static const char *section_of(struct arena *arena, const char *key)
{
	return arena_copy(arena, key, (size_t)(strrchr(key, '.') - key));
}

static void put_all(struct writer *out, const struct pairlist *settings)
{
	const char *section = "";

	vec_each(setting, settings) {
		if (!setting->key || setting->key[0] == '.')
			continue;
		if (!streq(section, section_of(out->arena, setting->key)))
			put_header(out, section = section_of(out->arena, setting->key));
		put_setting(out, setting);
	}
}

static struct bytes finish(const struct writer *out)
{
	const char *text = strlist_join(out->arena, &out->pieces, "");

	return (struct bytes){ text, strlen(text) };
}

struct bytes git_config_format(struct arena *arena, const struct pairlist *entries)
{
	struct writer out = { arena };

	put_all(&out, entries);
	return finish(&out);
}

static int by_key_then_place(const void *left, const void *right)
{
	const struct pair *a = *(const struct pair *const *)left, *b = *(const struct pair *const *)right;

	return strcmp(a->key, b->key) ?: (a > b) - (a < b);
}

/* Ends in NULL. */
static const struct pair **sorted(struct arena *arena, const struct pairlist *settings)
{
	const struct pair **order = arena_alloc(arena, (settings->len + 1) * sizeof(const struct pair *));

	for (size_t i = 0; i < settings->len; i++)
		order[i] = &settings->items[i];
	qsort(order, settings->len, sizeof(const struct pair *), by_key_then_place);
	return order;
}

struct strlist git_config_differences(struct arena *arena, const struct pairlist *a, const struct pairlist *b)
{
	struct strlist keys = { 0 };

	for (const struct pair **left = sorted(arena, a), **right = sorted(arena, b); *left || *right;) {
		int order = !*left ? 1 : !*right ? -1 : strcmp((*left)->key, (*right)->key);
		const char *key = (order <= 0 ? *left : *right)->key;

		if ((order || !streq((*left)->value, (*right)->value)) &&
		    !(keys.len && streq(keys.items[keys.len - 1], key)))
			vec_push(arena, &keys, key);
		left += order <= 0;
		right += order >= 0;
	}
	return keys;
}

static int by_text(const void *key, const void *item)
{
	return strcmp(key, *(const char *const *)item);
}

static bool is_among(const char *key, const struct strlist *keys)
{
	return keys->len && bsearch(key, keys->items, keys->len, sizeof(*keys->items), by_text);
}

/* Takes the blanks before LINE with it and, from a header, the end of its line. */
static size_t cut(struct writer *out, struct bytes text, size_t done, const struct git_line *line)
{
	size_t start = line->start, end = line->end;

	while (start > done && strchr(" \t", text.data[start - 1]))
		start--;
	put(out, text.data + done, start - done);
	if (line->setting.value && start && text.data[start - 1] != '\n')
		put_line(out, "");
	return end + (!line->setting.value && end < text.len && text.data[end] == '\n');
}

/* Writes those of ADDED that belong in SECTION, unless OUT is NULL, and returns whether there are any. */
static bool put_section(struct writer *out, const char *section, struct pairlist *added)
{
	bool any = false;

	vec_each(setting, added) {
		const char *name = setting->key ? text_after(setting->key, section) : NULL;

		if (!name || name != strrchr(setting->key, '.'))
			continue;
		any = true;
		if (out) {
			put_setting(out, setting);
			setting->key = NULL;
		}
	}
	return any;
}

/* From HEADER to before END. */
static size_t edit_section(struct writer *out, struct bytes text, size_t done, const struct git_line *header,
			   const struct git_line *end, const struct strlist *keys, struct pairlist *added)
{
	bool losing = false, keeping = false;

	for (const struct git_line *line = header + 1; line < end; line++)
		*(is_among(line->setting.key, keys) ? &losing : &keeping) = true;
	bool gaining = put_section(NULL, header->setting.key, added);

	if (losing && !keeping && !gaining)
		done = cut(out, text, done, header);
	for (const struct git_line *line = header + 1; line < end; line++)
		if (is_among(line->setting.key, keys))
			done = cut(out, text, done, line);
	if (!gaining || end == header + 1)
		return done;
	put(out, text.data + done, end[-1].end - done);
	put_section(out, header->setting.key, added);
	return end[-1].end;
}

struct bytes git_config_take(struct arena *arena, struct bytes text, const struct pairlist *from,
			     const struct strlist *keys)
{
	struct writer out = { arena };
	struct git_lines lines = { 0 };
	struct pairlist added = { 0 };
	size_t done = 0;

	git_config_lines(arena, text, &lines);
	vec_each(setting, from)
		if (is_among(setting->key, keys))
			vec_push(arena, &added, *setting);
	vec_each(line, &lines) {
		const struct git_line *end = line + 1;

		if (line->setting.value)
			continue;
		while (end < lines.items + lines.len && end->setting.value)
			end++;
		done = edit_section(&out, text, done, line, end, keys, &added);
	}
	put(&out, text.data + done, text.len - done);
	/* A last line that ends in a backslash would swallow the next. */
	if (added.len && done < text.len &&
	    text_ends_with(text_trim(arena_copy(arena, text.data, text.len)), "\\"))
		put(&out, "\n\n", 2);
	put_all(&out, &added);
	return finish(&out);
}

struct bytes git_config_merge(struct arena *arena, struct bytes base, struct bytes new, struct bytes current)
{
	struct pairlist before = { 0 }, after = { 0 }, now = { 0 };

	if (!git_config_parse(arena, base, &before) || !git_config_parse(arena, new, &after) ||
	    !git_config_parse(arena, current, &now))
		return (struct bytes){ 0 };
	struct strlist keys = git_config_differences(arena, &before, &after);

	return git_config_take(arena, current, &after, &keys);
}
