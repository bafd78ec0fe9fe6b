/* Each find_ function looks at one place, and returns where the search goes on, or NULL if it sees nothing.
 */
#include "spec/secrets/value.h"

#include <strings.h>

#include "base/text.h"
#include "spec/secrets/shapes.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

enum {
	MIXED_RUN_MIN = 8,
	LONG_RUN_MIN = 20,
	USER_TOKEN_MIN = 16,
	PLACEHOLDER_MAX = 16,
};

struct search {
	struct arena *arena;
	const char *start, *end;
	struct secret_parts parts;
};

static bool ends_in(const char *from, const char *to, const char *word)
{
	size_t len = strlen(word);

	return (size_t)(to - from) >= len && strncasecmp(to - len, word, len) == 0;
}

/* As opposed to words and numbers that marks join, such as "sk-1234-fix-login". */
static bool looks_random(const char *from, const char *to)
{
	for (size_t run = 0, digits = 0; from < to; from++) {
		run = is_alnum(*from) ? run + 1 : 0;
		digits = run ? digits + (*from <= '9') : 0;
		if (run >= LONG_RUN_MIN || (run >= MIXED_RUN_MIN && digits && digits < run))
			return true;
	}
	return false;
}

static bool is_reference(const char *at)
{
	size_t name = *at == '$' ? strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS) : 0;

	return text_after(at, "${") || text_after(at, "$(") || text_after(at, "{{") ||
	       (name && strchr(BLANKS "@&;\"'", at[1 + name]));
}

static bool is_placeholder(const char *from, const char *to)
{
	/* "changeit" opens every JDK's trust store, and "x-oauth-basic" follows a token that is given as the
	 * user. */
	static const char *const words[] = { "",    "true",	"false",	"yes",	"no",
					     "on",  "off",	"null",		"none", "%s",
					     "***", "changeit", "x-oauth-basic" };

	array_each(word, words)
		if ((size_t)(to - from) == strlen(*word) && ends_in(from, to, *word))
			return true;
	return is_reference(from);
}

static void add(struct search *search, struct secret_part part)
{
	part.cut_from = part.cut_from ?: part.from;
	part.cut_to = part.cut_to ?: part.to;
	vec_push(search->arena, &search->parts, part);
}

/* A path may have any name, so only a token that is not a name in one counts. */
static const char *find_shape(struct search *search, const char *at, const struct shape *shape)
{
	const char *start = search->start;
	struct attempt attempt = { { (const unsigned char *)start, 0, (uint64_t)(search->end - start), true },
				   (uint64_t)(at - start) };

	if (!shape->name || (*start == '/' && at > start && at[-1] == '/') || !shape_try(shape, &attempt))
		return NULL;
	const char *from = start + attempt.from, *to = attempt.opens_key ? search->end : start + attempt.at;

	if (is_placeholder(from, memchr(from, ' ', strnlen(from, PLACEHOLDER_MAX)) ?: search->end))
		return NULL;
	while (class_has(attempt.tail, (unsigned char)*to))
		to++;
	if (!shape->wordlike || looks_random(from, to))
		add(search, (struct secret_part){ shape->name, from, to, .cut_from = at });
	return to;
}

static bool is_token(const char *user, const char *end)
{
	for (const struct shape *shape = shape_table; shape->prefix; shape++) {
		struct attempt attempt = { { (const unsigned char *)user, 0, (uint64_t)(end - user), true } };

		if (shape->name && !shape->wordlike && shape_try(shape, &attempt))
			return true;
	}
	return end - user >= USER_TOKEN_MIN && looks_random(user, end) && !is_reference(user);
}

static const char *add_login(struct search *search, const char *user, const char *colon, const char *at_sign)
{
	size_t known = search->parts.len;

	/* As in docker://alpine:3@sha256:... */
	if (text_after(at_sign, "@sha256:"))
		return NULL;
	if (colon < at_sign && !is_placeholder(colon + 1, at_sign))
		add(search,
		    (struct secret_part){ "a password in a URL", colon + 1, at_sign, user, at_sign + 1 });
	if (is_token(user, colon))
		add(search, (struct secret_part){ "a token in a URL", user, colon, user, at_sign + 1 });
	return search->parts.len > known ? at_sign + 1 : NULL;
}

/*
 * The login ends at the last '@' before the path. People also leave a '/', '?' or '#' in a password
 * unescaped, so where what follows the ':' is no port, it ends at the first '@' after those.
 */
static const char *find_login(struct search *search, const char *user)
{
	const char *colon = NULL, *at_sign = NULL;
	bool password = false;

	for (const char *at = user; !strchr(BLANKS "\"", *at) && !text_after(at, "://"); at++) {
		if (strchr("/?#", *at) && (at_sign || !password))
			break;
		if (*at == ':' && !colon) {
			size_t port = strspn(at + 1, DIGITS);

			colon = at;
			password = *user != '[' && !(port && strchr("/?#,|;'<", at[1 + port]));
		}
		if (*at == '@')
			at_sign = at;
	}
	return at_sign ? add_login(search, user, colon && colon < at_sign ? colon : at_sign, at_sign) : NULL;
}

/* Connection strings that have no scheme: user:pw@host:3306, user:pw@tcp(host)/db and Oracle's user/pw@host.
 */
static const char *find_bare_login(struct search *search)
{
	const char *oracle = text_after(search->start, "jdbc:oracle:thin:"), *user = oracle ?: search->start;
	const char *colon = user + strcspn(user, BLANKS ":/@=\\");
	const char *at_sign = memrchr(colon, '@', strcspn(colon, BLANKS));

	if (!at_sign || colon == user || *colon != (oracle ? '/' : ':') || colon[1] == '/' ||
	    memmem(colon, (size_t)(at_sign - colon), "://", 3))
		return NULL;
	const char *port = at_sign + strcspn(at_sign, BLANKS ":/");

	if (oracle || text_after(at_sign, "@tcp(") || text_after(at_sign, "@unix(") ||
	    (*port == ':' && strspn(port + 1, DIGITS)))
		return add_login(search, user, colon, at_sign);
	return NULL;
}

/* The key before the '=' or ':' at MARK. A ':' counts only in JSON or a header, and "*passwd=01" is a colour.
 */
static bool follows_secret_key(const struct search *search, const char *mark)
{
	static const char *const endings[] = { "password",  "passwd",	  "passphrase", "pwd",
					       "secret",    "token",	  "apikey",	"api_key",
					       "api-key",   "accountkey", "accesskey",	"access_key",
					       "secretkey", "secret_key", "_auth" };
	const char *to = mark, *from;

	while (to > search->start && strchr(" \"'", to[-1]))
		to--;
	for (from = to; from > search->start && (is_alnum(from[-1]) || strchr("_-.", from[-1]));)
		from--;
	if (from == to || (from > search->start && from[-1] == '*') ||
	    (mark[1] == '/' && ends_in(from, to, "pwd")))
		return false;
	if (*mark == ':' && *to != '"' && !(mark[1] == ' ' && memchr(from, '-', (size_t)(to - from))))
		return false;
	array_each(ending, endings)
		if (ends_in(from, to, *ending))
			return true;
	return to - from == 3 && ends_in(search->start, to, "&sig");
}

static const char *find_value(struct search *search, const char *from, bool needs_quotes)
{
	const char *stops = *from == '"' ? "\"" : *from == '\'' ? "'" : BLANKS "&;\"'";
	bool quoted = !stops[1];

	from += quoted;
	if (is_reference(from) || (needs_quotes && !quoted))
		return NULL;
	const char *to = from + strcspn(from, stops);

	if (is_placeholder(from, to))
		return NULL;
	add(search, (struct secret_part){ "a password or key in a setting", from, to });
	return to;
}

static const char *find_setting(struct search *search, const char *mark)
{
	if (mark[1] == '=' || !follows_secret_key(search, mark))
		return NULL;
	return find_value(search, mark + 1 + (*mark == ':' || mark[-1] == ' ' ? strspn(mark + 1, " ") : 0),
			  *mark == ':' && mark[-1] == '"');
}

static const char *find_at(struct search *search, const struct shape_index *index, const char *at)
{
	uint64_t rows = shape_rows_at(index, (const unsigned char *)at, (const unsigned char *)search->end);
	const char *next = NULL;

	for (; rows && !next; rows &= rows - 1)
		next = find_shape(search, at, &shape_table[__builtin_ctzll(rows)]);
	if (!next && *at == '-' && at[1] == 'p' && ends_in(search->start, at, "sshpass "))
		return find_value(search, at + 2 + strspn(at + 2, " "), false);
	if (next || (*at != ':' && *at != '='))
		return next;
	return text_after(at, "://") ? find_login(search, at + 3) : find_setting(search, at);
}

struct secret_parts value_secret_parts(struct arena *arena, const char *value)
{
	struct search search = { arena, value, value + strlen(value) };
	struct shape_index index = { 0 };

	shape_index_fill(&index);
	for (const char *at = find_bare_login(&search) ?: value; *at;)
		at = find_at(&search, &index, at) ?: at + 1;
	return search.parts;
}

const char *value_looks_secret(const char *value)
{
	auto_arena struct arena arena = { 0 };
	struct secret_parts parts = value_secret_parts(&arena, value);

	return parts.len ? parts.items[0].what : NULL;
}

static const char *without(struct arena *arena, const char *text, const struct secret_parts *parts)
{
	if (!parts->len)
		return text;
	char *result = arena_alloc(arena, strlen(text) + 1), *out = result;

	vec_each(part, parts) {
		if (part->cut_from > text)
			out = mempcpy(out, text, (size_t)(part->cut_from - text));
		text = part->cut_to;
	}
	memcpy(out, text, strlen(text) + 1);
	return result;
}

const char *value_without_logins(struct arena *arena, const char *text)
{
	struct search search = { arena };

	for (const char *at = text; (at = strstr(at, "://"));)
		at = find_login(&search, at + 3) ?: at + 3;
	return without(arena, text, &search.parts);
}

const char *value_without_secrets(struct arena *arena, const char *text)
{
	struct secret_parts parts = value_secret_parts(arena, text);

	return without(arena, text, &parts);
}
