#include "spec/secrets/shapes.h"

#include <string.h>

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

static const unsigned char *text_at(const struct attempt *attempt, uint64_t offset)
{
	return attempt->text.bytes + (offset - attempt->text.start);
}

/* The next byte; NUL, which is in no class, at the end. */
static unsigned char peek(struct attempt *attempt)
{
	if (attempt->at < attempt->text.end)
		return *text_at(attempt, attempt->at);
	attempt->starved = !attempt->text.last;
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
	if (attempt->from > attempt->text.start && among("_-", *text_at(attempt, attempt->from - 1)))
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

#define GITHUB "a GitHub token"
#define GITLAB "a GitLab token"
#define STRIPE "a Stripe key"
#define SLACK "a Slack token"

const struct shape shape_table[] = {
	{ "ghp_", token, CLASS_WORD, 10, GITHUB },
	{ "gho_", token, CLASS_WORD, 10, GITHUB },
	{ "ghu_", token, CLASS_WORD, 10, GITHUB },
	{ "ghs_", token, CLASS_WORD, 10, GITHUB, .starts_word = true },
	{ "ghr_", token, CLASS_WORD, 10, GITHUB },
	{ "github_pat_", token, CLASS_WORD, 10, GITHUB },
	{ "glpat-", token, CLASS_DOTTED, 10, GITLAB },
	{ "gloas-", token, CLASS_DOTTED, 10, GITLAB },
	{ "gldt-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glrt-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glrtr-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glcbt-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glptt-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glft-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glimt-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glagent-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glsoat-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glffct-", token, CLASS_DOTTED, 10, GITLAB },
	{ "glwt-", token, CLASS_DOTTED, 10, GITLAB },
	{ "sk-", token, CLASS_WORD, 16, "an API key", .starts_word = true, .wordlike = true },
	{ "gsk_", token, CLASS_ALNUM, 32, "a Groq key", .starts_word = true },
	{ "xai-", token, CLASS_ALNUM, 32, "an xAI key", .starts_word = true },
	{ "sk_live_", token, CLASS_ALNUM, 10, STRIPE },
	{ "sk_test_", token, CLASS_ALNUM, 20, STRIPE, .starts_word = true },
	{ "rk_live_", token, CLASS_ALNUM, 10, STRIPE },
	{ "xox?-", token, CLASS_WORD, 10, SLACK },
	{ "xapp-1-", token, CLASS_WORD, 20, SLACK },
	{ "AKIA", token, CLASS_UPPER, 16, "an AWS key" },
	{ "AIza", token, CLASS_WORD, 30, "a Google key", .starts_word = true },
	{ "ya29.", token, CLASS_DOTTED, 30, "a Google token", .starts_word = true },
	{ "hvs.", token, CLASS_WORD, 24, "a Vault token", .starts_word = true, .wordlike = true },
	{ "dckr_pat_", token, CLASS_WORD, 20, "a Docker token" },
	{ "hf_", token, CLASS_ALNUM, 16, "a Hugging Face token", .starts_word = true, .wordlike = true },
	{ "npm_", token, CLASS_ALNUM, 16, "an npm token", .starts_word = true, .wordlike = true },
	{ "pypi-", token, CLASS_WORD, 24, "a PyPI token", .starts_word = true, .wordlike = true },
	{ "eyJ", jwt, CLASS_WORD, 8, "a JWT", .starts_word = true },
	{ "-----BEGIN ", key_label, CLASS_KEY_BODY, 0, "a private key" },
	{ "-----END ", key_label, CLASS_NONE },
	{ "bearer ", bearer, CLASS_BEARER, 12, "a bearer token", .keyword = true, .wordlike = true },
	{ "authorization", authorization, CLASS_HEADER, 1, "an Authorization header", .keyword = true },
	{ "://", url_password, CLASS_USERINFO, .keyword = true },
	{ "password=", parameter, .keyword = true },
	{ "secret=", parameter, .keyword = true },
	{ "token=", parameter, .keyword = true },
	{ 0 },
};
_Static_assert(ARRAY_LEN(shape_table) <= 65, "each row needs a bit in struct shape_index");

void shape_index_fill(struct shape_index *index)
{
	for (unsigned row = 0; shape_table[row].prefix; row++)
		for (unsigned place = 0; place < 3; place++)
			index->with[place][(unsigned char)shape_table[row].prefix[place] | 0x20] |= 1ULL
												    << row;
}

/* A colour code, "\n" and "%20" end in a letter or digit, and yet part words. */
static bool starts_word(const struct attempt *attempt)
{
	const unsigned char *here = text_at(attempt, attempt->at);
	ptrdiff_t known = here - attempt->text.bytes < 16 ? here - attempt->text.bytes : 16, back = 2;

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

	attempt->from = shape->keyword ? attempt->text.end : start;
	attempt->harmless_to = start + strlen(shape->prefix) + GLIMPSE_MAX;
	if (shape->starts_word && !starts_word(attempt))
		return false;
	return take_text(attempt, shape->prefix, shape->keyword) && shape->rest(attempt, shape);
}
