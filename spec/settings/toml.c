/*
 * cargo and uv. Debian has no C library for TOML, so this scanner passes each value on as it is spelled, or
 * rewrites or drops it, and refuses what it cannot take apart. The tool itself checks the rest.
 */
#include "base/text.h"
#include "spec/settings/judge.h"

enum {
	DEPTH_MAX = 16,
	PATH_LEN_MAX = 1000
};

static const struct rule cargo_rules[] = {
	{ "credential-alias.*", DROP },
	{ "*.token", DROP },
	{ "http.proxy*", DROP },
	{ "http.cainfo", NAMES_FILE, SETTINGS_CERTIFICATES, ".." },
	{ "include", NAMES_FILE, SETTINGS_CARGO, "." },
	{ "include.path", NAMES_FILE, SETTINGS_CARGO, "." },
	{ "registries.*.index", ORIGIN },
	{ "registry.default", ORIGIN },
	{ "source.*", ORIGIN },
	{ "patch.*", ORIGIN },
	{ "build.*-dir", NAMES_CACHE },
	{ "alias.*", BY_VALUE },
	{ "profile.*", BY_VALUE },
	{ 0 },
};

static const struct rule uv_rules[] = {
	{ "*index-url", ORIGIN },      { "*index.url", ORIGIN },    { "*index.name", ORIGIN },
	{ "*find-links", ORIGIN },     { "*-mirror", ORIGIN },	    { "*-proxy", DROP },
	{ "*cache-dir", NAMES_CACHE }, { "cache-keys*", BY_VALUE }, { 0 },
};

struct scanner {
	struct filter *filter;
	const char *at;
	unsigned depth;
};

static bool fail(struct scanner *in, const char *cause)
{
	return !in->filter->err->code && filter_fail_at(in->filter, in->at, cause);
}

static bool take(struct scanner *in, const char *text)
{
	const char *after = text_after(in->at += strspn(in->at, " \t"), text);

	in->at = after ?: in->at;
	return after;
}

static void skip_lines(struct scanner *in)
{
	while (*(in->at += strspn(in->at, " \t\r\n")) == '#')
		in->at += strcspn(in->at, "\n");
}

/* Returns what stands between the quotes, and sets *QUOTE to those. */
static const char *read_string(struct scanner *in, const char **quote)
{
	char mark = *in->at;
	size_t len = in->at[1] == mark && in->at[2] == mark ? 3 : 1;
	const char *start = in->at + len, *end = start;

	*quote = arena_copy(in->filter->arena, in->at, len);
	/* One or two quotes may come before the closing three. */
	for (; !text_after(end, *quote) || (len == 3 && end[3] == mark); end++) {
		end += mark == '"' && *end == '\\';
		if (!*end || (len == 1 && *end == '\n')) {
			fail(in, "a string is not closed");
			return "";
		}
	}
	in->at = end + len;
	return arena_copy(in->filter->arena, start, (size_t)(end - start));
}

static const char *read_word(struct scanner *in, const char *bytes, const char *cause)
{
	const char *start = in->at;

	if ((in->at += strspn(start, bytes)) == start)
		fail(in, cause);
	return arena_copy(in->filter->arena, start, (size_t)(in->at - start));
}

/* Returns the key as it is to be written, and appends its parts to *PATH. */
static const char *read_key(struct scanner *in, const char **path)
{
	const char *start = in->at += strspn(in->at, " \t"), *quote, *end;

	do {
		in->at += strspn(in->at, " \t");
		const char *part = *in->at == '"' || *in->at == '\''
					   ? read_string(in, &quote)
					   : read_word(in, LETTERS_AND_DIGITS "_-", "a key is missing");

		*path = arena_printf(in->filter->arena, "%s%s%s", *path, **path ? "." : "",
				     judge_key(in->filter, part) ?: "");
		end = in->at;
	} while ((strlen(*path) < PATH_LEN_MAX || fail(in, "a key is too long")) && !in->filter->err->code &&
		 take(in, "."));
	const char *key = judge_key(in->filter, arena_copy(in->filter->arena, start, (size_t)(end - start)));

	if (!key)
		fail(in, "a key holds a secret, which cannot be taken out");
	return key ?: "";
}

static const char *read_value(struct scanner *in, const char *path);

/* Each of these returns the text to write, or NULL if that is left out. */
static const char *read_setting(struct scanner *in, const char *path)
{
	const char *key = read_key(in, &path);
	const char *value = take(in, "=") || fail(in, "'=' is missing") ? read_value(in, path) : NULL;

	return value ? arena_printf(in->filter->arena, "%s = %s", key, value) : NULL;
}

/* An array goes whole if an item does, since the others may depend on it. */
static const char *read_items(struct scanner *in, const char *path, bool table)
{
	const char *close = table ? "}" : "]";
	struct strlist items = { 0 };
	bool whole = true, more = true;

	if (++in->depth > DEPTH_MAX)
		fail(in, "values nest too deeply");
	for (skip_lines(in); !in->filter->err->code && !take(in, close); skip_lines(in)) {
		if (!more)
			fail(in, "a comma or a closing bracket is missing");
		const char *item = table ? read_setting(in, path) : read_value(in, path);

		whole = whole && item;
		if (item)
			vec_push(in->filter->arena, &items, item);
		skip_lines(in);
		more = take(in, ",");
	}
	in->depth--;
	if (!whole && !table)
		return NULL;
	return arena_printf(in->filter->arena, "%s%s%s", table ? "{" : "[",
			    strlist_join(in->filter->arena, &items, ", "), close);
}

static const char *read_value(struct scanner *in, const char *path)
{
	const char *quote = "", *text;

	if (take(in, "[") || take(in, "{"))
		return read_items(in, path, in->at[-1] == '{');
	if (*in->at == '"' || *in->at == '\'')
		text = read_string(in, &quote);
	else
		text = text_trim((char *)read_word(in, LETTERS_AND_DIGITS "_-+.: ", "a value is missing"));
	if (!*quote && !strchr("+-0123456789", *text) && !streq(text, "true") && !streq(text, "false") &&
	    !streq(text, "inf") && !streq(text, "nan"))
		fail(in, "a string has no quotes");
	text = judge(in->filter, path, text);
	/* cargo refuses the table of a variable that has no value. */
	if (!text && text_after(path, "env.") && text_ends_with(path, ".value"))
		return "\"\"";
	return text ? arena_printf(in->filter->arena, "%s%s%s", quote, text, quote) : NULL;
}

static const char *read_header(struct scanner *in, const char **table)
{
	bool array = take(in, "[");

	*table = "";
	const char *key = read_key(in, table);

	if (!take(in, array ? "]]" : "]"))
		fail(in, "a closing bracket is missing");
	return arena_printf(in->filter->arena, array ? "[[%s]]" : "[%s]", key);
}

static void filter_toml(struct filter *filter, const struct rule *rules)
{
	struct scanner in = { filter, filter->rest };
	const char *table = "";

	filter->rules = rules;
	for (skip_lines(&in); *in.at && !filter->err->code; skip_lines(&in)) {
		const char *line = take(&in, "[") ? read_header(&in, &table) : read_setting(&in, table);

		if (!strchr("#\r\n", in.at[strspn(in.at, " \t")]))
			fail(&in, "the line goes on after its value");
		if (line)
			fprintf(filter->out, "%s\n", line);
	}
}

void filter_cargo(struct filter *filter)
{
	filter_toml(filter, cargo_rules);
}

void filter_uv(struct filter *filter)
{
	filter_toml(filter, uv_rules);
}
