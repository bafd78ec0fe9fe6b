#include "runtime/redact/spellings.h"

#include <stdio.h>
#include <string.h>

#include "spec/secrets/shapes.h"

#define BASE64_COMMON "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* Encoders disagree on which marks they leave alone. */
static const struct url_style {
	const char *plain;
	bool plus_for_space;
} url_styles[] = {
	{ "-._~" },	  /* RFC 3986 */
	{ "-._~/" },	  /* Python's quote */
	{ "-._~!*'()" },  /* encodeURIComponent */
	{ "-._~", true }, /* Python's and Go's forms */
	{ "-._*", true }, /* browsers' and Java's forms */
	{ "-._", true },  /* PHP's forms */
};

/* The characters that VALUE alone decides, when the first of them starts SKIP bits into it. */
static char *base64_inner(struct arena *arena, const char *value, size_t skip, const char *alphabet)
{
	const unsigned char *bytes = (const unsigned char *)value;
	size_t bits = strlen(value) * 8;
	char *text = arena_alloc(arena, bits / 6 + 1), *out = text;

	for (size_t bit = skip; bit + 6 <= bits; bit += 6)
		*out++ = alphabet[(bytes[bit / 8] << 8 | bytes[bit / 8 + 1]) >> (10 - bit % 8) & 63];
	return text;
}

static char *url_encoded(struct arena *arena, const char *value, const struct url_style *style, bool lower)
{
	char *text = arena_alloc(arena, strlen(value) * 3 + 1), *out = text;

	for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
		if (is_alnum(*c) || strchr(style->plain, *c))
			*out++ = (char)*c;
		else if (*c == ' ' && style->plus_for_space)
			*out++ = '+';
		else
			out += snprintf(out, 4, lower ? "%%%02x" : "%%%02X", *c);
	}
	return text;
}

static char *json_escaped(struct arena *arena, const char *value)
{
	static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	char *text = arena_alloc(arena, strlen(value) * 2 + 1), *out = text;

	for (; *value; value++) {
		const char *found = strchr(special, *value);

		if (found)
			*out++ = '\\';
		*out++ = *(found ? &letters[found - special] : value);
	}
	return text;
}

void spellings_add(struct arena *arena, struct strlist *spellings, const char *value)
{
	vec_push(arena, spellings, value);
	vec_push(arena, spellings, json_escaped(arena, value));
	for (size_t skip = 0; skip < 6; skip += 2) {
		const char *standard = base64_inner(arena, value, skip, BASE64_COMMON "+/");

		vec_push(arena, spellings, standard);
		if (!strpbrk(standard, "+/"))
			continue;
		vec_push(arena, spellings, base64_inner(arena, value, skip, BASE64_COMMON "-_"));
		vec_push(arena, spellings, url_encoded(arena, standard, url_styles, false));
	}
	if (!value[strspn(value, BASE64_COMMON "-._")])
		return;
	array_each(style, url_styles)
		vec_push(arena, spellings, url_encoded(arena, value, style, false));
	vec_push(arena, spellings, url_encoded(arena, value, url_styles, true));
}
