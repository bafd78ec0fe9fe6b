/*
 * Gradle's init scripts, in Groovy or Kotlin. The code stays and comments go. A string is emptied if it looks
 * secret, or stands in a credentials block, or follows a secret's name in its statement.
 */
#include <ctype.h>

#include "base/text.h"
#include "spec/secrets/names.h"
#include "spec/settings/judge.h"

enum {
	NESTING_MAX = 16
};

struct script {
	struct filter *filter;
	const char *at;
	bool groovy;
	char last;	  /* the last byte of code that is no white space */
	const char *word; /* the identifier, if only '(' or '=' has come since */
	unsigned marked;  /* a secret's name came, and counts until this many commas have passed */
	int parentheses, marked_in;
	bool says_credentials;	 /* this statement does */
	int braces, credentials; /* the depth now, and that of the credentials block or 0 */
};

static bool is_word_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool word_is(const struct script *in, const char *pattern)
{
	return in->word && name_matches(pattern, in->word);
}

static bool names_secret(struct script *in, const char *name)
{
	const char *lower = text_lower(arena_strdup(in->filter->arena, name));

	return name_matches("*proxyhost*", lower) || name_matches("*proxyuser", lower) ||
	       (key_looks_secret(name) && !name_matches("*authentication", lower) &&
		!streq(name, "containsKey"));
}

static void mark(struct script *in, unsigned commas)
{
	in->marked = commas;
	in->marked_in = in->parentheses;
}

static size_t quote_len(const char *at)
{
	return *at != '/' && at[1] == *at && at[2] == *at ? 3 : 1;
}

static const char *string_end(const struct script *in, const char *at, unsigned depth);

/* AT follows "${". Returns the closing brace, or NULL. */
static const char *expression_end(const struct script *in, const char *at, unsigned depth)
{
	for (unsigned braces = 1; at && *at;) {
		if (!(braces += (*at == '{') - (*at == '}')))
			return at;
		at = *at == '"' || *at == '\'' ? string_end(in, at, depth + 1) : at + 1;
	}
	return NULL;
}

/* What follows the string that opens at AT, or NULL if it is not closed. */
static const char *string_end(const struct script *in, const char *at, unsigned depth)
{
	const char *open = at;
	size_t len = quote_len(at);

	for (at += len; at && *at && depth < NESTING_MAX && (len == 3 || *at != '\n');) {
		if (strncmp(at, open, len) == 0)
			return at + len;
		if (*at == '\\' && at[1] && (*open == '/' ? at[1] == '/' : in->groovy || len == 1))
			at += 2;
		else
			at = *open == '"' && text_after(at, "${") ? expression_end(in, at + 2, depth)
								  : at + 1;
	}
	return NULL;
}

/* As in getenv("TOKEN"), and the name of a header. */
static bool expects_name(const struct script *in)
{
	return word_is(in, "name") ||
	       (in->last == '(' && (word_is(in, "getenv") || word_is(in, "environmentVariable") ||
				    word_is(in, "property") || word_is(in, "*Property")));
}

static const char *judge_string(struct script *in, const char *text)
{
	bool is_name = name_is_valid(text, true),
	     secret = (in->marked || in->credentials) && !(is_name && expects_name(in));
	const char *kept = secret ? NULL : judge_key(in->filter, text);

	if (!secret && !kept && strstr(text, "://"))
		filter_fail_at(in->filter, in->at, "an address holds a secret, which cannot be taken out");
	if (kept && is_name && names_secret(in, text))
		mark(in, 2);
	return kept ?: "";
}

static void read_string(struct script *in)
{
	const char *end = string_end(in, in->at, 0);
	int len = (int)quote_len(in->at);

	if (!end) {
		filter_fail_at(in->filter, in->at, "a string is not closed");
		return;
	}
	const char *text = judge_string(
		in, arena_copy(in->filter->arena, in->at + len, (size_t)(end - in->at - 2 * len)));
	const char *quote = *in->at == '/' && !*text ? "'" : in->at;

	fprintf(in->filter->out, "%.*s%s%.*s", len, quote, text, len, quote);
	in->at = end;
	in->last = '"';
	in->word = NULL;
}

static void read_word(struct script *in)
{
	const char *start = in->at;

	while (is_word_byte(*in->at))
		in->at++;
	in->word = arena_copy(in->filter->arena, start, (size_t)(in->at - start));
	in->last = 'a';
	in->says_credentials |= word_is(in, "credentials");
	if (names_secret(in, in->word))
		mark(in, 1);
	fputs(judge_key(in->filter, in->word) ?: "null", in->filter->out);
}

/* The line breaks stay, so that Gradle's line numbers hold for the host's file. */
static void skip_comment(struct script *in)
{
	const char *start = in->at;

	for (unsigned depth = 0; depth || in->at == start;) {
		int step =
			text_after(in->at, "/*") && (!depth || !in->groovy) ? 1 : -!!text_after(in->at, "*/");

		if (!*in->at) {
			filter_fail_at(in->filter, start, "a comment is not closed");
			return;
		}
		if (*in->at == '\n')
			fputc('\n', in->filter->out);
		depth += (unsigned)step;
		in->at += step ? 2 : 1;
	}
	fputc(' ', in->filter->out);
}

static bool ends_statement(const struct script *in, char c)
{
	if (c == '\n' && !strchr("=(,+?:[\\", in->last))
		return !strchr(".?:", in->at[strspn(in->at, BLANKS)]);
	return c == ';' || c == '{' || c == '}';
}

static void read_mark(struct script *in)
{
	char c = *in->at++;

	fputc(c, in->filter->out);
	if (c == '{' && !in->credentials && in->says_credentials)
		in->credentials = in->braces + 1;
	in->braces += (c == '{') - (c == '}');
	in->credentials = in->braces < in->credentials ? 0 : in->credentials;
	in->parentheses += (c == '(' || c == '[') - (c == ')' || c == ']');
	in->marked_in = in->parentheses < in->marked_in ? in->parentheses : in->marked_in;
	if (ends_statement(in, c))
		in->marked = in->says_credentials = false;
	else if (c == ',' && in->marked && in->parentheses == in->marked_in)
		in->marked--;
	if (!strchr(BLANKS "\n", c))
		in->last = c;
	if (!strchr(BLANKS "(=", c))
		in->word = NULL;
}

void filter_gradle(struct filter *filter)
{
	struct script in = { filter, filter->rest, !text_ends_with(filter->source->from, ".kts"), ';' };

	while (*in.at && !filter->err->code) {
		if (text_after(in.at, "//") || (in.at == filter->rest && text_after(in.at, "#!")))
			in.at += strcspn(in.at, "\r\n");
		else if (text_after(in.at, "/*"))
			skip_comment(&in);
		else if (strchr("\"'", *in.at) || (*in.at == '/' && in.groovy && strchr("=(,~:[", in.last)))
			read_string(&in);
		else if (text_after(in.at, "$/") && in.groovy)
			filter_fail_at(filter, in.at, "a $/string/$ cannot be checked for secrets");
		else if (is_word_byte(*in.at))
			read_word(&in);
		else
			read_mark(&in);
	}
}
