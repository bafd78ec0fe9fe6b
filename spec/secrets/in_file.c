#include "spec/secrets/in_file.h"

#include <ctype.h>

#include "base/text.h"
#include "spec/secrets/names.h"
#include "spec/secrets/value.h"

#define BREAKS " \t\r\n\"'"

enum {
	RANDOM_LEN_MIN = 20,
	WHOLE_LEN_MAX = 4096,
};

static bool looks_random(const char *word)
{
	bool letter = false, digit = false;

	for (const char *at = word; *at; at++) {
		letter |= isalpha((unsigned char)*at) != 0;
		digit |= isdigit((unsigned char)*at) != 0;
	}
	return letter && digit && strlen(word) >= RANDOM_LEN_MIN;
}

/* A value runs to its closing quote, or else to the next blank. Returns its end. */
static const char *add_value(struct arena *arena, const char *at, struct strlist *secrets)
{
	at += strspn(at, "\"'");
	at += strspn(at, " \t:=");
	char quote = *at == '"' || *at == '\'' ? *at++ : '\0';
	const char *end = at;

	while (*end && !strchr("\r\n", *end) && (quote ? *end != quote : !strchr(" \t", *end)))
		end += quote == '"' && end[0] == '\\' && end[1] ? 2 : 1;
	if (end - at >= SECRET_LEN_MIN && (quote || !strchr("{[", *at)) && !text_after(at, "https://"))
		vec_push(arena, secrets, arena_copy(arena, at, (size_t)(end - at)));
	return !quote && *at && strchr("{[", *at) ? at : end;
}

static void add_words(struct arena *arena, const char *at, struct strlist *secrets)
{
	const char *value_end = at;

	while (*at) {
		size_t len = strcspn(at, BREAKS ",:=@{}[]<>\\");
		const char *word = len ? arena_copy(arena, at, len) : "";

		at += len;
		if (looks_random(word))
			vec_push(arena, secrets, word);
		else if (len && at > value_end && name_looks_secret(word))
			value_end = add_value(arena, at, secrets);
		/* JSON spells the line breaks of a PEM key as \n. */
		at += text_after(at, "\\n") ? 2 : *at != '\0';
	}
}

void secrets_from_file(struct arena *arena, struct bytes content, struct strlist *secrets)
{
	char *copy = arena_copy(arena, content.data, content.len);

	for (size_t i = 0; i < content.len; i++)
		copy[i] = copy[i] ? copy[i] : '\n';
	const char *text = text_trim((char *)text_after(copy, "\xef\xbb\xbf") ?: copy);
	size_t len = strlen(text);

	if (len >= SECRET_LEN_MIN && len <= WHOLE_LEN_MAX && !strpbrk(text, "\r\n"))
		vec_push(arena, secrets, text);
	add_words(arena, text, secrets);
}

static bool says_where_a_secret_is(struct pair variable)
{
	static const char *const places[] = { "*_FILE",	  "*_PATH",    "*_DIR",	       "*_SOCK",
					      "*_SOCKET", "*_CONTROL", "*_CREDENTIALS" };

	array_each(place, places)
		if (variable.value[0] == '/' && name_matches(*place, variable.key))
			return true;
	return false;
}

void secrets_from_variable(struct arena *arena, struct pair variable, struct strlist *secrets)
{
	if (strlen(variable.value) < SECRET_LEN_MIN)
		return;
	struct secret_parts parts = value_secret_parts(arena, variable.value);

	if (parts.len || (name_looks_secret(variable.key) && !says_where_a_secret_is(variable)))
		vec_push(arena, secrets, variable.value);
	vec_each(part, &parts)
		if (part->to - part->from >= SECRET_LEN_MIN)
			vec_push(arena, secrets,
				 arena_copy(arena, part->from, (size_t)(part->to - part->from)));
}
