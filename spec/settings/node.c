/* npm, pnpm and both lines of yarn. */
#include "base/text.h"
#include "spec/doc/yaml.h"
#include "spec/settings/judge.h"

static const struct rule rules[] = {
	{ "*registry", ORIGIN },
	{ "*registryserver", ORIGIN },
	{ "registries.*", ORIGIN },
	{ "*proxy", DROP },
	{ "*username", SECRET },
	{ "otp", DROP },
	{ "cert", DROP },
	{ "*certfile*", DROP },
	/* yarn rewrites it each day, on the host and inside. */
	{ "lastupdatecheck", DROP },
	{ "*cafile", NAMES_FILE, SETTINGS_CERTIFICATES },
	{ "*cafilepath", NAMES_FILE, SETTINGS_CERTIFICATES, "." },
	{ "globalconfig", NAMES_FILE, SETTINGS_NPM },
	{ "yarn-path", NAMES_FILE, SETTINGS_RELEASE, "." },
	{ "yarnpath", NAMES_FILE, SETTINGS_RELEASE, "." },
	{ "plugins", NAMES_FILE, SETTINGS_RELEASE, "." },
	{ "plugins.path", NAMES_FILE, SETTINGS_RELEASE, "." },
	{ "cache", NAMES_CACHE },
	{ "cache*dir", NAMES_CACHE },
	{ "cache*folder", NAMES_CACHE },
	{ "global*folder", NAMES_CACHE },
	{ "store*dir", NAMES_CACHE },
	{ "state*dir", NAMES_CACHE },
	{ "logs-dir", NAMES_CACHE },
	{ "packageextensions.*", BY_VALUE },
	{ 0 },
};

static void start(struct filter *filter)
{
	filter->rules = rules;
	filter->reference = "${";
}

static bool is_quoted(const char *text)
{
	return *text && strchr("\"'", *text) && text[1] && text[strlen(text) - 1] == *text;
}

static const char *bare(struct filter *filter, const char *text)
{
	return is_quoted(text) ? arena_copy(filter->arena, text + 1, strlen(text) - 2) : text;
}

/* VALUE keeps its quotes. */
static const char *judge_quoted(struct filter *filter, const char *key, const char *value)
{
	const char *kept = judge(filter, bare(filter, key), bare(filter, value));

	return kept && is_quoted(value) ? arena_printf(filter->arena, "%c%s%c", *value, kept, *value) : kept;
}

/* In npm's ini a comment starts anywhere, unless the whole text is in quotes. */
static char *cut_comment(char *text)
{
	char *at = text = text_trim(text);

	if (is_quoted(text))
		return text;
	while (*at && *at != ';' && *at != '#')
		at += *at == '\\' && at[1] ? 2 : 1;
	*at = '\0';
	return text_trim(text);
}

static void put_npm_setting(struct filter *filter, char *line)
{
	char *key = cut_comment(strsep(&line, "="));
	bool quoted = line && is_quoted(line = text_trim(line)), list = text_ends_with(key, "[]");
	const char *value = line ? cut_comment(line) : "true";

	key[strlen(key) - (list ? 2 : 0)] = '\0';
	/* Quotes that a comment follows are part of the value, so an empty comment keeps them so. */
	if (*key && (value = judge_quoted(filter, key, value)))
		fprintf(filter->out, "%s%s=%s%s\n", key, list ? "[]" : "", value,
			!quoted && is_quoted(value) ? " ;" : "");
}

void filter_npm(struct filter *filter)
{
	start(filter);
	for (char *line; (line = filter_line(filter));) {
		char *close = *line == '[' ? strchr(line, ']') : NULL;

		if (close && !close[1 + strspn(close + 1, BLANKS)])
			fprintf(filter->out, "%s\n", judge_key(filter, line) ?: "[_]");
		else if (!strchr(";#", line[strspn(line, BLANKS)]))
			put_npm_setting(filter, line);
	}
}

/* Takes a string, or a word that ends at one of STOPS, from the start of *TEXT. */
static const char *yarn_token(struct filter *filter, char **text, const char *stops)
{
	char *start = *text, *end = start + strcspn(start, stops);

	if (*start == '"' || *start == '\'') {
		for (end = start + 1; *end && *end != *start;)
			end += *end == '\\' && end[1] ? 2 : 1;
		if (*end)
			end++;
		else
			filter_fail(filter, "a quote is not closed");
	}
	*text = end;
	return arena_copy(filter->arena, start, (size_t)(end - start));
}

/* "key value", or the "key: value" that yarn 1 takes too. A key alone opens an indented block. */
static void put_yarn_setting(struct filter *filter, char *line)
{
	int indent = (int)strspn(line, BLANKS);
	char *at = line + indent;
	const char *key = yarn_token(filter, &at, BLANKS);
	bool colon = *at == ':' || text_ends_with(key, ":");

	key = arena_copy(filter->arena, key, strlen(key) - text_ends_with(key, ":"));
	at += *at == ':';
	at += strspn(at, BLANKS);
	const char *value = *at == '#' ? "" : yarn_token(filter, &at, BLANKS);

	if (!strchr("#", at[strspn(at, BLANKS)]) || (!*value && !colon) ||
	    (!is_quoted(key) && strchr(key, '=')))
		filter_fail(filter, "the line is not a key and a value");
	else if (*value ? !!(value = judge_quoted(filter, key, value)) : judge_key(filter, key) == key)
		fprintf(filter->out, "%.*s%s%s%s%s\n", indent, line, key, colon ? ":" : "", *value ? " " : "",
			value);
}

void filter_yarn(struct filter *filter)
{
	start(filter);
	for (char *line; (line = filter_line(filter));)
		if (!strchr("#", line[strspn(line, BLANKS)]))
			put_yarn_setting(filter, line);
}

typedef bool keeps_node(struct filter *filter, struct doc *node, const char *path);

/* An item of a list has the list's path. */
static void prune(struct filter *filter, struct doc *parent, const char *above, keeps_node *keeps)
{
	for (struct doc **link = &parent->first, *node; (node = *link) && !filter->err->code;) {
		const char *path = node->key ? arena_printf(filter->arena, "%.1024s%s%s", above,
							    *above ? "." : "", node->key)
					     : above;

		filter->line = node->line;
		if (!keeps(filter, node, path)) {
			*link = node->next;
			continue;
		}
		prune(filter, node, path, keeps);
		link = &node->next;
	}
}

static bool is_harmless(struct filter *filter, struct doc *node, const char *path)
{
	if (node->key && !(node->key = judge_key(filter, node->key)))
		return false;
	return node->type == DOC_MAP || node->type == DOC_LIST || node->type == DOC_NULL ||
	       (node->text = judge(filter, path, node->text));
}

/* With that setting and no login, yarn refuses to fetch even what is public. */
static bool works_without_login(struct filter *filter, struct doc *node, const char *path)
{
	(void)node;
	return filter->keeps_login || !text_ends_with(path, "npmAlwaysAuth");
}

void filter_yaml(struct filter *filter)
{
	struct doc *root;
	struct bytes text;

	start(filter);
	if (yaml_parse(filter->arena, filter->source->from, filter->whole, &root, filter->err) < 0 ||
	    root->type == DOC_NULL ||
	    (root->type != DOC_MAP && !filter_fail(filter, "it is not a map of settings")))
		return;
	prune(filter, root, "", is_harmless);
	prune(filter, root, "", works_without_login);
	if (!filter->err->code && yaml_format(filter->arena, root, &text, filter->err) == 0)
		fputs(text.data, filter->out);
}
