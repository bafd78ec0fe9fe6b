#include "spec/login/body.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/net/percent.h"

#define FORM "application/x-www-form-urlencoded"

enum {
	MEMBERS_MAX = 128
};

static bool is_form(struct body body)
{
	return strncasecmp(body.type, FORM, strlen(FORM)) == 0;
}

/* NULL for a bad escape, and for anything but printable ASCII. */
static const char *unescape(struct arena *arena, const char *text, size_t len)
{
	char *plain = arena_alloc(arena, len + 1), *out = plain;

	for (size_t at = 0; at < len; at++, out++) {
		bool escaped = text[at] == '%';
		int byte = escaped ? percent_value(text + at, len - at) : text[at] == '+' ? ' ' : text[at];

		if (byte < ' ' || byte > '~')
			return NULL;
		*out = (char)byte;
		at += escaped ? 2 : 0;
	}
	return plain;
}

static struct doc *parse_form(struct arena *arena, struct bytes text)
{
	struct doc *map = doc_add(arena, NULL, NULL, DOC_MAP);
	struct strlist pairs = strlist_split(arena, arena_copy(arena, text.data, text.len), '&');

	vec_each(pair, &pairs) {
		const char *equals = strchr(*pair, '=');
		const char *key = equals ? unescape(arena, *pair, (size_t)(equals - *pair)) : NULL;
		const char *value = key ? unescape(arena, equals + 1, strlen(equals + 1)) : NULL;

		if (!value)
			return NULL;
		doc_add_string(arena, map, key, value);
	}
	return map;
}

/* Some servers read keys in any letter case. */
static bool is_ambiguous(const struct doc *map)
{
	size_t count = 0;

	doc_each(member, map) {
		if (++count > MEMBERS_MAX)
			return true;
		for (const struct doc *other = map->first; other != member; other = other->next)
			if (strcasecmp(other->key, member->key) == 0)
				return true;
	}
	return false;
}

struct doc *body_parse(struct arena *arena, struct body body)
{
	struct doc *map = NULL;
	struct err unused;

	if (body.text.len == 0 || memchr(body.text.data, 0, body.text.len))
		return NULL;
	if (is_form(body))
		map = parse_form(arena, body.text);
	else if (json_parse(arena, "", body.text, &map, &unused) < 0)
		return NULL;
	return map && map->type == DOC_MAP && !is_ambiguous(map) ? map : NULL;
}

static const char *escape(struct arena *arena, const char *text)
{
	char *escaped = arena_alloc(arena, 3 * strlen(text) + 1), *out = escaped;

	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		out += snprintf(out, 4, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
	return escaped;
}

struct body body_format(struct arena *arena, const struct doc *map, struct body like)
{
	struct strlist pairs = { 0 };

	if (!is_form(like))
		return (struct body){ "application/json", json_format(arena, map, false) };
	doc_each(member, map)
		vec_push(arena, &pairs,
			 arena_printf(arena, "%s=%s", escape(arena, member->key),
				      escape(arena, member->text)));
	const char *text = strlist_join(arena, &pairs, "&");

	return (struct body){ FORM, { text, strlen(text) } };
}
