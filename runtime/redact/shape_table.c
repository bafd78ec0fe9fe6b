#include "runtime/redact/shape_table.h"

#include "base/vec.h"

enum {
	FIELD_MAX = 2048, /* a JWT's header, or a URL's user or password */
	LABEL_MAX = 32,
	BLANKS_MAX = 8,
	PORT_DIGITS_MAX = 5,
	ESCAPE = 0x1b,
};

static bool among(const char *marks, unsigned char c)
{
	return c && strchr(marks, c);
}

bool class_has(enum byte_class kind, unsigned char c)
{
	static const struct {
		const char *marks;
		bool all_but; /* everything printable but the marks, as opposed to letters, digits and the
				 marks */
	} classes[CLASS_COUNT] = {
		[CLASS_ALNUM] = { "" },
		[CLASS_WORD] = { "_-" },
		[CLASS_DOTTED] = { "_-." },
		[CLASS_BEARER] = { "_-.~+/=" },
		[CLASS_BASE64] = { "+/=" },
		[CLASS_KEY_BODY] = { "+/=\\\r\n" },
		[CLASS_PARAMETER] = { " &\"'", true },
		[CLASS_IN_SINGLE_QUOTES] = { "'", true },
		[CLASS_IN_DOUBLE_QUOTES] = { "\"", true },
		[CLASS_HEADER] = { "\"'", true },
		[CLASS_USERINFO] = { " /?#\"<>", true },
	};

	if (kind == CLASS_UPPER)
		return is_alnum(c) && c < 'a';
	if (!classes[kind].marks)
		return false;
	if (is_alnum(c))
		return true;
	return classes[kind].all_but ? c >= ' ' && !among(classes[kind].marks, c)
				     : among(classes[kind].marks, c);
}

/* The next byte; NUL, which is in no class, at the end. */
static unsigned char peek(struct attempt *attempt)
{
	if (attempt->at < attempt->window->end)
		return *window_at(attempt->window, attempt->at);
	attempt->starved = !attempt->window->last;
	return 0;
}

static bool take_one_of(struct attempt *attempt, const char *marks)
{
	bool found = among(marks, peek(attempt));

	attempt->at += found;
	return found;
}

static bool take_text(struct attempt *attempt, const char *text, bool any_case)
{
	uint64_t start = attempt->at;

	for (; *text; text++, attempt->at++) {
		unsigned char c = peek(attempt);

		if (any_case && c >= 'A' && c <= 'Z')
			c |= 0x20;
		if (*text == '?' ? !is_alnum(c) : c != (unsigned char)*text) {
			attempt->at = start;
			return false;
		}
	}
	return true;
}

static unsigned take_run(struct attempt *attempt, enum byte_class kind, unsigned most)
{
	unsigned count = 0;

	for (; count < most && class_has(kind, peek(attempt)); count++)
		attempt->at++;
	return count;
}

static void take_blanks(struct attempt *attempt)
{
	for (unsigned count = 0; count < BLANKS_MAX && take_one_of(attempt, " \t");)
		count++;
}

/* What was read so far is only the secret's label. Returns false if more must be read to tell. */
static bool secret_starts(struct attempt *attempt)
{
	if (attempt->starved)
		return false;
	attempt->from = attempt->at;
	attempt->harmless_to = attempt->at + GLIMPSE_MAX;
	return true;
}

static bool token(struct attempt *attempt, const struct shape *shape)
{
	attempt->tail = shape->body;
	return take_run(attempt, shape->body, shape->body_min) == shape->body_min;
}

static bool jwt(struct attempt *attempt, const struct shape *shape)
{
	/* Starting only where a run does keeps the search linear. */
	if (attempt->from > attempt->window->start &&
	    among("_-", *window_at(attempt->window, attempt->from - 1)))
		return false;
	attempt->tail = CLASS_DOTTED;
	return take_run(attempt, CLASS_WORD, FIELD_MAX) >= shape->body_min && take_one_of(attempt, ".") &&
	       take_run(attempt, CLASS_WORD, 2) == 2;
}

static bool bearer(struct attempt *attempt, const struct shape *shape)
{
	take_blanks(attempt);
	return secret_starts(attempt) && token(attempt, shape);
}

static bool parameter(struct attempt *attempt, const struct shape *shape)
{
	(void)shape;
	if (peek(attempt) == '=')
		return false;
	attempt->tail = take_one_of(attempt, "\"")  ? CLASS_IN_DOUBLE_QUOTES
			: take_one_of(attempt, "'") ? CLASS_IN_SINGLE_QUOTES
						    : CLASS_PARAMETER;
	return secret_starts(attempt) && take_run(attempt, attempt->tail, 1);
}

static bool authorization(struct attempt *attempt, const struct shape *shape)
{
	static const char *const schemes[] = { "bearer ", "basic ", "token " };

	take_one_of(attempt, "\"'");
	if (!take_one_of(attempt, ":="))
		return false;
	take_blanks(attempt);
	take_one_of(attempt, "\"'");
	if (!secret_starts(attempt))
		return false;
	attempt->harmless_to = attempt->at + strlen("bearer");
	array_each(scheme, schemes)
		if (take_text(attempt, *scheme, true))
			break;
	return secret_starts(attempt) && token(attempt, shape);
}

/* The password ends at the last '@' before the host's end, as URL parsers have it. */
static bool url_password(struct attempt *attempt, const struct shape *shape)
{
	uint64_t limit = attempt->at + FIELD_MAX, last_at = 0;

	while (attempt->at < limit && !among(":[", peek(attempt)))
		if (!take_run(attempt, shape->body, 1))
			return false;
	if (!take_one_of(attempt, ":") || !secret_starts(attempt))
		return false;
	while (attempt->at < attempt->from + PORT_DIGITS_MAX && take_one_of(attempt, "0123456789"))
		if (attempt->at > attempt->harmless_to)
			attempt->harmless_to = attempt->at;
	for (limit = attempt->from + FIELD_MAX;
	     attempt->at < limit && class_has(shape->body, peek(attempt));) {
		if (peek(attempt) == '@')
			last_at = attempt->at;
		attempt->at++;
	}
	attempt->at = last_at;
	return last_at > attempt->from;
}

static bool key_label(struct attempt *attempt, const struct shape *shape)
{
	uint64_t limit = attempt->at + LABEL_MAX;

	attempt->harmless_to = UINT64_MAX;
	attempt->tail = shape->body;
	attempt->opens_key = shape->body != CLASS_NONE;
	attempt->closes_key = !attempt->opens_key;
	while (!take_text(attempt, "PRIVATE KEY", false))
		if (attempt->at == limit || !(take_run(attempt, CLASS_UPPER, 1) || take_one_of(attempt, " ")))
			return false;
	take_text(attempt, " BLOCK", false);
	return take_text(attempt, "-----", false);
}

static bool key_line(struct attempt *attempt, const struct shape *shape)
{
	attempt->harmless_to = UINT64_MAX;
	return token(attempt, shape);
}

const struct shape shape_key_line = { "", key_line, CLASS_BASE64, 16 };

const struct shape shape_table[] = {
	{ "ghp_", token, CLASS_WORD, 10 },
	{ "gho_", token, CLASS_WORD, 10 },
	{ "ghu_", token, CLASS_WORD, 10 },
	{ "ghs_", token, CLASS_WORD, 10, .starts_word = true },
	{ "ghr_", token, CLASS_WORD, 10 },
	{ "github_pat_", token, CLASS_WORD, 10 },
	{ "glpat-", token, CLASS_DOTTED, 10 },
	{ "gloas-", token, CLASS_DOTTED, 10 },
	{ "gldt-", token, CLASS_DOTTED, 10 },
	{ "glrt-", token, CLASS_DOTTED, 10 },
	{ "glrtr-", token, CLASS_DOTTED, 10 },
	{ "glcbt-", token, CLASS_DOTTED, 10 },
	{ "glptt-", token, CLASS_DOTTED, 10 },
	{ "glft-", token, CLASS_DOTTED, 10 },
	{ "glimt-", token, CLASS_DOTTED, 10 },
	{ "glagent-", token, CLASS_DOTTED, 10 },
	{ "glsoat-", token, CLASS_DOTTED, 10 },
	{ "glffct-", token, CLASS_DOTTED, 10 },
	{ "glwt-", token, CLASS_DOTTED, 10 },
	{ "sk-", token, CLASS_WORD, 16, .starts_word = true },
	{ "sk_live_", token, CLASS_ALNUM, 10 },
	{ "rk_live_", token, CLASS_ALNUM, 10 },
	{ "xox?-", token, CLASS_WORD, 10 },
	{ "AKIA", token, CLASS_UPPER, 16 },
	{ "AIza", token, CLASS_WORD, 30, .starts_word = true },
	{ "hf_", token, CLASS_ALNUM, 16, .starts_word = true },
	{ "npm_", token, CLASS_ALNUM, 16, .starts_word = true },
	{ "pypi-", token, CLASS_WORD, 24, .starts_word = true },
	{ "eyJ", jwt, CLASS_WORD, 8, .starts_word = true },
	{ "-----BEGIN ", key_label, CLASS_KEY_BODY },
	{ "-----END ", key_label, CLASS_NONE },
	{ "bearer ", bearer, CLASS_BEARER, 12, .keyword = true },
	{ "authorization", authorization, CLASS_HEADER, 1, .keyword = true },
	{ "://", url_password, CLASS_USERINFO, .keyword = true },
	{ "password=", parameter, .keyword = true },
	{ "secret=", parameter, .keyword = true },
	{ "token=", parameter, .keyword = true },
	{ 0 },
};

/* A colour code, "\n" and "%20" end in a letter or digit, and yet part words. */
static bool starts_word(const struct window *window, uint64_t at)
{
	const unsigned char *here = window_at(window, at);
	ptrdiff_t known = at - window->start < 16 ? (ptrdiff_t)(at - window->start) : 16, back = 2;

	if (!known || !is_alnum(here[-1]) || (known >= 2 && here[-2] == '\\') ||
	    (known >= 3 && here[-3] == '%'))
		return true;
	while (back < known && among("0123456789;", here[-back]))
		back++;
	return back < known && here[-back] == '[' && here[-back - 1] == ESCAPE;
}

bool shape_try(const struct shape *shape, struct attempt *attempt)
{
	uint64_t start = attempt->at;

	attempt->from = shape->keyword ? attempt->window->end : start;
	attempt->harmless_to = start + strlen(shape->prefix) + GLIMPSE_MAX;
	if (shape->starts_word && !starts_word(attempt->window, start))
		return false;
	return take_text(attempt, shape->prefix, shape->keyword) && shape->rest(attempt, shape);
}
