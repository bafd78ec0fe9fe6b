/*
 * cargo and uv. Debian has no C library for TOML, so this scanner passes each value on as it is spelled, or
 * rewrites or drops it, and refuses what it cannot take apart. The tool itself checks the rest.
 */
#include "spec/settings/toml.h"
#include "base/text.h"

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

bool toml_fail(struct scanner *in, const char *cause)
{
	return !in->filter->err->code && filter_fail_at(in->filter, in->at, cause);
}

bool toml_take(struct scanner *in, const char *text)
{
	const char *after = text_after(in->at += strspn(in->at, " \t"), text);

	in->at = after ?: in->at;
	return after;
}

void toml_skip_lines(struct scanner *in)
{
	while (*(in->at += strspn(in->at, " \t\r\n")) == '#')
		in->at += strcspn(in->at, "\n");
}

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
			toml_fail(in, "a string is not closed");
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
		toml_fail(in, cause);
	return arena_copy(in->filter->arena, start, (size_t)(in->at - start));
}

const char *toml_key_part(struct scanner *in, const char **quote)
{
	*quote = "";
	in->at += strspn(in->at, " \t");
	return *in->at == '"' || *in->at == '\'' ? read_string(in, quote)
						 : read_word(in, LETTERS_AND_DIGITS "_-", "a key is missing");
}

const char *toml_scalar(struct scanner *in, const char **quote)
{
	*quote = "";
	if (*in->at == '"' || *in->at == '\'')
		return read_string(in, quote);
	const char *text =
		text_trim((char *)read_word(in, LETTERS_AND_DIGITS "_-+.: ", "a value is missing"));

	if (!strchr("+-0123456789", *text) && !streq(text, "true") && !streq(text, "false") &&
	    !streq(text, "inf") && !streq(text, "nan"))
		toml_fail(in, "a string has no quotes");
	return text;
}

void toml_end_line(struct scanner *in)
{
	if (!strchr("#\r\n", in->at[strspn(in->at, " \t")]))
		toml_fail(in, "the line goes on after its value");
}

/* Returns the key as it is to be written, and appends its parts to *PATH. */
static const char *read_key(struct scanner *in, const char **path)
{
	const char *start = in->at += strspn(in->at, " \t"), *quote, *end;

	do {
		const char *part = toml_key_part(in, &quote);

		*path = arena_printf(in->filter->arena, "%s%s%s", *path, **path ? "." : "",
				     judge_key(in->filter, part) ?: "");
		end = in->at;
	} while ((strlen(*path) < PATH_LEN_MAX || toml_fail(in, "a key is too long")) &&
		 !in->filter->err->code && toml_take(in, "."));
	const char *key = judge_key(in->filter, arena_copy(in->filter->arena, start, (size_t)(end - start)));

	if (!key)
		toml_fail(in, "a key holds a secret, which cannot be taken out");
	return key ?: "";
}

static const char *read_value(struct scanner *in, const char *path);

/* Each of these returns the text to write, or NULL if that is left out. */
static const char *read_setting(struct scanner *in, const char *path)
{
	const char *key = read_key(in, &path);
	const char *value =
		toml_take(in, "=") || toml_fail(in, "'=' is missing") ? read_value(in, path) : NULL;

	return value ? arena_printf(in->filter->arena, "%s = %s", key, value) : NULL;
}

/* An array goes whole if an item does, since the others may depend on it. */
static const char *read_items(struct scanner *in, const char *path, bool table)
{
	const char *close = table ? "}" : "]";
	struct strlist items = { 0 };
	bool whole = true, more = true;

	if (++in->depth > DEPTH_MAX)
		toml_fail(in, "values nest too deeply");
	for (toml_skip_lines(in); !in->filter->err->code && !toml_take(in, close); toml_skip_lines(in)) {
		if (!more)
			toml_fail(in, "a comma or a closing bracket is missing");
		const char *item = table ? read_setting(in, path) : read_value(in, path);

		whole = whole && item;
		if (item)
			vec_push(in->filter->arena, &items, item);
		toml_skip_lines(in);
		more = toml_take(in, ",");
	}
	in->depth--;
	if (!whole && !table)
		return NULL;
	return arena_printf(in->filter->arena, "%s%s%s", table ? "{" : "[",
			    strlist_join(in->filter->arena, &items, ", "), close);
}

static const char *read_value(struct scanner *in, const char *path)
{
	if (toml_take(in, "[") || toml_take(in, "{"))
		return read_items(in, path, in->at[-1] == '{');
	const char *quote, *text = judge(in->filter, path, toml_scalar(in, &quote));

	/* cargo refuses the table of a variable that has no value. */
	if (!text && text_after(path, "env.") && text_ends_with(path, ".value"))
		return "\"\"";
	return text ? arena_printf(in->filter->arena, "%s%s%s", quote, text, quote) : NULL;
}

static const char *read_header(struct scanner *in, const char **table)
{
	bool array = toml_take(in, "[");

	*table = "";
	const char *key = read_key(in, table);

	if (!toml_take(in, array ? "]]" : "]"))
		toml_fail(in, "a closing bracket is missing");
	return arena_printf(in->filter->arena, array ? "[[%s]]" : "[%s]", key);
}

static void filter_toml(struct filter *filter, const struct rule *rules)
{
	struct scanner in = { filter, filter->rest };
	const char *table = "";

	filter->rules = rules;
	for (toml_skip_lines(&in); *in.at && !filter->err->code; toml_skip_lines(&in)) {
		const char *line = toml_take(&in, "[") ? read_header(&in, &table) : read_setting(&in, table);

		toml_end_line(&in);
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
