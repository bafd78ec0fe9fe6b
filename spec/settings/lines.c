/* The formats of pip, go and Java, which have a setting on each line. */
#include "base/text.h"
#include "spec/settings/judge.h"

static const struct rule pip_rules[] = {
	{ "*index-url", ORIGIN },
	{ "*index_url", ORIGIN },
	{ "find*links", ORIGIN },
	{ "proxy", DROP },
	{ "client*cert", DROP },
	{ "cert", NAMES_FILE, SETTINGS_CERTIFICATES },
	{ "constraint", NAMES_FILE, SETTINGS_PATTERNS },
	{ "cache*dir", NAMES_CACHE },
	{ "log", NAMES_CACHE },
	{ 0 },
};

static bool is_ini_comment(const char *line)
{
	return strchr("#;", line[strspn(line, BLANKS)]);
}

/* pip has no comment at the end of a line, but people write them. */
static const char *judge_pip_line(struct filter *filter, const char *key, char *text)
{
	for (char *at = text; (at = strpbrk(at, "#;")); at++)
		if (at > text && strchr(BLANKS, at[-1]))
			return judge(filter, key,
				     text_trim(arena_copy(filter->arena, text, (size_t)(at - text))));
	return judge(filter, key, text_trim(text));
}

/* Lines that are indented further than a key go on with its value. Returns the line after them. */
static char *put_pip_setting(struct filter *filter, char *line)
{
	size_t indent = strspn(line, BLANKS), key_len = strcspn(line, "=:");
	struct strlist lines = { 0 };

	if (!line[key_len] || key_len == indent)
		filter_fail(filter, "the line is not a key and a value");
	const char *key = text_trim(arena_copy(filter->arena, line, key_len));
	const char *value = judge_pip_line(filter, key, line + key_len + !!line[key_len]);
	bool kept = value;

	vec_push(filter->arena, &lines, value);
	while ((line = filter_line(filter)) && (is_ini_comment(line) || strspn(line, BLANKS) > indent)) {
		if (is_ini_comment(line))
			continue;
		kept = (value = judge_pip_line(filter, key, line)) && kept;
		vec_push(filter->arena, &lines, value);
	}
	if (kept)
		fprintf(filter->out, "%s = %s\n", key, strlist_join(filter->arena, &lines, "\n\t"));
	return line;
}

void filter_pip(struct filter *filter)
{
	bool in_section = false;

	filter->rules = pip_rules;
	for (char *line = filter_line(filter); line;) {
		char *name = line + strspn(line, BLANKS), *close = *name == '[' ? strchr(name, ']') : NULL;

		if (close) {
			close[1] = '\0';
			fprintf(filter->out, "%s\n", judge_key(filter, name) ?: "[_]");
			in_section = true;
		} else if (!is_ini_comment(line) &&
			   (in_section ||
			    filter_fail(filter, "a setting comes before the first [section]"))) {
			line = put_pip_setting(filter, line);
			continue;
		}
		line = filter_line(filter);
	}
}

static const struct rule go_rules[] = {
	{ "goproxy", ORIGIN },
	{ "gonoproxy", ORIGIN },
	{ "goprivate", ORIGIN },
	{ "go*sumdb", ORIGIN },
	{ "goauth", DROP },
	{ "gocache", NAMES_CACHE },
	{ "gomodcache", NAMES_CACHE },
	{ "gopath", NAMES_CACHE },
	{ "gobin", NAMES_CACHE },
	{ "gotmpdir", DROP },
	{ 0 },
};

/* go passes over a line that starts with no capital, and gives a BOM or a CR no meaning. */
void filter_go(struct filter *filter)
{
	filter->rules = go_rules;
	for (char *rest = arena_strdup(filter->arena, filter->whole.data); rest;) {
		char *line = strsep(&rest, "\n"), *key = strsep(&line, "=");
		const char *value;

		filter->line++;
		if (line && *key >= 'A' && *key <= 'Z' && (value = judge(filter, key, line)))
			fprintf(filter->out, "%s=%s\n", key, value);
	}
}

static const struct rule java_rules[] = {
	{ "*.javax.net.ssl.truststore", NAMES_FILE, SETTINGS_CERTIFICATES },
	{ "*.javax.net.ssl.keystore*", DROP },
	{ "*.javax.net.ssl.truststorepassword", DROP },
	{ "*proxyhost*", DROP },
	{ "*repo*url", ORIGIN },
	{ "*mirror*url", ORIGIN },
	{ "*maven*url", ORIGIN },
	{ 0 },
};

/* Joins the lines that a backslash continues, in place. */
static char *logical_line(struct filter *filter, char *line)
{
	char *out = line;

	for (const char *at = line; *at;) {
		if (*at != '\\') {
			*out++ = *at++;
		} else if (at[1]) {
			out = mempcpy(out, (char[]){ '\\', at[1] }, 2);
			at += 2;
		} else {
			at = filter_line(filter) ?: "";
			at += strspn(at, BLANKS);
		}
	}
	*out = '\0';
	return line;
}

/* Java writes https\://, which would hide a login. */
static char *unescape_marks(char *value)
{
	char *out = value;

	for (const char *at = value; *at; *out++ = *at++)
		if (*at == '\\' && at[1] && (at++, !strchr(":=/@#!", *at) || out == value))
			*out++ = '\\';
	*out = '\0';
	return value;
}

/* One -Dname=value that is left out takes no other option with it. */
static const char *judge_options(struct filter *filter, const char *options)
{
	struct strlist words = strlist_split(filter->arena, options, ' '), kept = { 0 };

	vec_each(word, &words) {
		size_t len = strcspn(*word, "=");
		const char *key = arena_printf(filter->arena, "%.*s", (int)len, *word);
		const char *name = arena_printf(filter->arena, ".%s", text_after(key, "-D") ?: key);
		const char *value = judge(filter, name, *word + len + !!(*word)[len]);

		if (value)
			vec_push(filter->arena, &kept,
				 (*word)[len] ? arena_printf(filter->arena, "%s=%s", key, value) : key);
	}
	return strlist_join(filter->arena, &kept, " ");
}

static void put_property(struct filter *filter, char *line)
{
	char *end = line;

	while (*end && !strchr(BLANKS "=:", *end))
		end += *end == '\\' && end[1] ? 2 : 1;
	const char *key = arena_copy(filter->arena, line, (size_t)(end - line));

	end += strspn(end, BLANKS);
	end += *end == '=' || *end == ':';
	end = unescape_marks(end + strspn(end, BLANKS));
	const char *value = text_ends_with(key, ".jvmargs") && !strpbrk(end, "\"'")
				    ? judge_options(filter, end)
				    : judge(filter, key, end);

	/* A build script that reads a property fails if there is none. */
	if (value || (!text_after(key, "systemProp.") && !text_after(key, "org.gradle.") &&
		      judge_key(filter, key) == key))
		fprintf(filter->out, "%s=%s\n", key, value ?: "");
}

void filter_properties(struct filter *filter)
{
	filter->rules = java_rules;
	/* Java takes a BOM for part of the first key, which then means nothing. */
	if (text_after(filter->whole.data, "\xef\xbb\xbf"))
		logical_line(filter, filter_line(filter) ?: filter->rest);
	for (char *line; (line = filter_line(filter));)
		if (!strchr("#!", *(line += strspn(line, BLANKS))))
			put_property(filter, logical_line(filter, line));
}
