#include "spec/secrets/spellings.h"

#include <stdio.h>

#include "base/text.h"

#define ALNUM "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* Encoders disagree on which marks they escape. The digits of an escape may be in either case. */
static const struct style {
	enum {
		URL,
		FORM,
		JSON
	} kind;
	const char *marks; /* those that a URL or form leaves alone; those that JSON escapes without need */
} styles[] = {
	{ URL, "-._~" },      /* RFC 3986 */
	{ URL, "-._~/" },     /* Python's quote */
	{ URL, "-._~!*'()" }, /* encodeURIComponent */
	{ FORM, "-._~" },     /* Python, Go */
	{ FORM, "-._*" },     /* browsers, Java */
	{ FORM, "-._" },      /* PHP */
	{ FORM, "-._!*()" },  /* .NET */
	{ JSON, "" },	      /* most */
	{ JSON, "/" },	      /* PHP */
	{ JSON, "<>&" },      /* Go */
	{ JSON, "<>&='" },    /* Gson */
	{ JSON, "<>&'+`\"" }, /* .NET */
};

static char *put_for_url(char *out, unsigned char c, const struct style *style, bool lower)
{
	if (c == ' ' && style->kind == FORM)
		return stpcpy(out, "+");
	if (strchr(ALNUM, c) || strchr(style->marks, c))
		return mempcpy(out, &c, 1);
	return out + sprintf(out, lower ? "%%%02x" : "%%%02X", c);
}

static char *put_for_json(char *out, unsigned char c, const struct style *style, bool lower)
{
	static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
	const char *found = strchr(special, c);

	if (strchr(style->marks, c) && c == '/')
		return stpcpy(out, "\\/");
	if (strchr(style->marks, c) || (c < ' ' && !found))
		return out + sprintf(out, lower ? "\\u%04x" : "\\u%04X", c);
	return found ? out + sprintf(out, "\\%c", letters[found - special]) : mempcpy(out, &c, 1);
}

static const char *escaped(struct arena *arena, const char *text, const struct style *style, bool lower)
{
	size_t marks = 0;

	for (const char *at = text; *(at += strspn(at, ALNUM)); at++)
		marks++;
	char *result = arena_alloc(arena, strlen(text) + marks * strlen("u0000") + 1), *out = result;

	for (; *text; text++)
		out = (style->kind == JSON ? put_for_json : put_for_url)(out, (unsigned char)*text, style,
									 lower);
	return result;
}

/* The characters that VALUE alone decides, when the first of them starts SKIP bits into it. */
static const char *base64_inner(struct arena *arena, const char *value, size_t skip, const char *alphabet)
{
	const unsigned char *bytes = (const unsigned char *)value;
	size_t bits = strlen(value) * 8;
	char *text = arena_alloc(arena, bits / 6 + 1), *out = text;

	for (size_t bit = skip; bit + 6 <= bits; bit += 6)
		*out++ = alphabet[(bytes[bit / 8] << 8 | bytes[bit / 8 + 1]) >> (10 - bit % 8) & 63];
	return text;
}

static void add(struct arena *arena, struct pairlist *spellings, const char *text, const char *twin)
{
	if (!pairlist_get(spellings, text))
		vec_push(arena, spellings, { text, twin });
}

static void add_with_escapes(struct arena *arena, struct pairlist *spellings, const char *text,
			     const char *twin)
{
	add(arena, spellings, text, twin);
	if (!text[strspn(text, ALNUM "-._")])
		return;
	array_each(style, styles)
		for (int lower = 0; lower < 2; lower++)
			add(arena, spellings, escaped(arena, text, style, lower),
			    escaped(arena, twin, style, lower));
}

struct pairlist spellings_of(struct arena *arena, const char *value, const char *twin)
{
	static const char *const alphabets[] = { ALNUM "+/", ALNUM "-_" };
	struct pairlist spellings = { 0 };

	add_with_escapes(arena, &spellings, value, twin);
	add(arena, &spellings, text_lower(arena_strdup(arena, value)), text_lower(arena_strdup(arena, twin)));
	for (size_t skip = 0; skip < 6; skip += 2)
		array_each(alphabet, alphabets)
			add_with_escapes(arena, &spellings, base64_inner(arena, value, skip, *alphabet),
					 base64_inner(arena, twin, skip, *alphabet));
	return spellings;
}
