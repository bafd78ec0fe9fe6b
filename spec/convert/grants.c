/* Hosts, paths and commands, as several of the tools write them. */
#include <fnmatch.h>
#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/convert/converter.h"

enum {
	PATHS_MAX = 1000 /* in one list; each grant is compared with each denial */
};

static bool is_bare_ipv6(const char *text)
{
	return text[0] != '[' && strchr(text, ':') != strrchr(text, ':') &&
	       !text[strspn(text, "0123456789abcdefABCDEF:./")];
}

int convert_host(struct converter *converter, const char *key, const struct doc *item)
{
	if (is_bare_ipv6(item->text))
		return convert_put_text(converter, key, item,
					arena_printf(converter->arena, "[%s]", item->text));
	if (strcasecmp(item->text, "localhost") != 0)
		return convert_put(converter, key, item);
	if (streq(key, "network.deny")) {
		TRY(convert_put_text(converter, key, item, "127.0.0.0/8"));
		return convert_put_text(converter, key, item, "[::1]");
	}
	convert_note(converter, item,
		     "localhost is left out; allow each port that is needed, as localhost:PORT");
	return 0;
}

int convert_hosts(struct converter *converter, const char *key, const struct doc *list)
{
	struct doc_items items;

	TRY(convert_texts(converter, list, &items));
	vec_each(item, &items)
		TRY(convert_host(converter, key, *item));
	return 0;
}

int convert_open_network(struct converter *converter, const struct doc *at)
{
	convert_note(converter, at,
		     "the open network becomes every public host; private addresses and localhost "
		     "need rules of their own");
	return convert_put_text(converter, "network.allow", at, "*");
}

/* A prefix matches anyway, so a last word of "*" or an ending of ":*" adds nothing. */
static struct strlist command_words(struct arena *arena, const char *text)
{
	size_t len = strlen(text) - (text_ends_with(text, ":*") || text_ends_with(text, " *") ? 2 : 0);

	return strlist_split(arena, arena_copy(arena, text, len), ' ');
}

static int convert_command(struct converter *converter, const struct doc *item)
{
	struct doc list = { DOC_LIST, item->line }, words = *item;

	if (item->type == DOC_STRING) {
		struct strlist split = command_words(converter->arena, item->text);

		if (strpbrk(strlist_join(converter->arena, &split, " "), "*?\"'")) {
			convert_note(converter, item,
				     "the command '%s' is not plain words, and stays confined", item->text);
			return 0;
		}
		words = *doc_add_strings(converter->arena, NULL, NULL, &split);
		words.line = item->line;
	}
	words.next = NULL;
	list.first = list.last = &words;
	return convert_put(converter, "trusted_commands", &list);
}

int convert_commands(struct converter *converter, const struct doc *list)
{
	struct doc_items items;

	TRY(convert_items(converter, list, &items));
	vec_each(item, &items)
		TRY(convert_command(converter, *item));
	if (items.len)
		convert_note(
			converter, list,
			"%s: a command is trusted only when hedgerow launches it, not when the sandbox does",
			list->key);
	return 0;
}

int convert_servers(struct converter *converter, const struct doc *servers)
{
	if (!servers || servers->type != DOC_MAP)
		return convert_put(converter, "mcp_servers", servers);
	doc_each(server, servers)
		TRY(convert_put_text(converter, "mcp_servers", server, server->key));
	return 0;
}

static const char *absolute(struct arena *arena, const struct converter *converter, const char *path)
{
	const struct conversion *conversion = converter->conversion;
	size_t len = strlen(path) - (text_ends_with(path, "/**") ? 2 : 0);

	return policy_path(arena, &(struct policy){ 0 }, conversion->home, conversion->workspace,
			   arena_copy(arena, path, len));
}

static const char *without_placeholder(struct arena *arena, const char *path)
{
	static const char *const spellings[] = { "{{workspace}}", "{{ workspace }}" };

	array_each(spelling, spellings)
		if (text_after(path, *spelling) && strchr("/", path[strlen(*spelling)]))
			return arena_printf(arena, ".%s", path + strlen(*spelling));
	return path;
}

int convert_path(struct converter *converter, const struct doc *at, const char *text, struct doc_items *paths)
{
	struct doc *path =
		doc_add_string(converter->arena, NULL, NULL, without_placeholder(converter->arena, text));

	path->line = at->line;
	if (!*text || fnmatch("*{{*}}*", path->text, 0) == 0)
		return convert_refuse(converter, at, arena_printf(converter->arena, "'%s' is no path", text),
				      "write it out");
	const char *whole = absolute(converter->arena, converter, path->text);

	if (path_within(whole, "/proc") || (path_within(whole, "/dev") && !path_within(whole, "/dev/shm")))
		convert_note(converter, at, "%s is left out, since the sandbox has its own /proc and /dev",
			     text);
	else
		vec_push(converter->arena, paths, path);
	return paths->len > PATHS_MAX ? convert_refuse(converter, at, "more paths than the limit of 1000", "")
				      : 0;
}

int convert_path_list(struct converter *converter, const struct doc *map, const char *key,
		      struct doc_items *paths)
{
	struct doc_items items;

	*paths = (struct doc_items){ 0 };
	TRY(convert_texts(converter, convert_get(map, key), &items));
	vec_each(item, &items)
		TRY(convert_path(converter, *item, (*item)->text, paths));
	return 0;
}

int convert_put_paths(struct converter *converter, const char *key, const struct doc *map, const char *member)
{
	struct doc_items paths;

	TRY(convert_path_list(converter, map, member, &paths));
	return convert_paths(converter, key, &paths, NULL);
}

/* "**" may stand for no folder at all, which fnmatch does not know. */
static bool pattern_covers(struct arena *arena, const char *pattern, const char *path)
{
	const char *stars = strstr(pattern, "/**/");

	if (!stars)
		return fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
	return fnmatch(pattern, path, FNM_LEADING_DIR) == 0 ||
	       pattern_covers(arena,
			      arena_printf(arena, "%.*s%s", (int)(stars - pattern), pattern, stars + 3),
			      path);
}

const struct doc *convert_covering(struct converter *converter, const struct doc_items *rules,
				   const char *path)
{
	auto_arena struct arena arena = { 0 };

	path = absolute(&arena, converter, path);
	vec_each(rule, rules) {
		const char *above = absolute(&arena, converter, (*rule)->text);

		if (path_within(path, above) ||
		    (strpbrk(above, "*?[") && pattern_covers(&arena, above, path)))
			return *rule;
	}
	return NULL;
}

int convert_paths(struct converter *converter, const char *key, const struct doc_items *paths,
		  const struct doc_items *winners)
{
	vec_each(path, paths) {
		const struct doc *winner =
			winners ? convert_covering(converter, winners, (*path)->text) : NULL;

		if (winner)
			convert_note(converter, *path, "%s is left out of %s, since %s (line %u) beats it",
				     (*path)->text, key, winner->text, winner->line);
		else
			TRY(convert_put(converter, key, *path));
	}
	return 0;
}

int convert_writes(struct converter *converter, const struct doc_items *grants,
		   const struct doc_items *denials, bool workspace)
{
	bool granted = workspace || convert_covering(converter, grants, ".");

	TRY(convert_paths(converter, "filesystem.deny_write", denials, NULL));
	if (!granted || convert_covering(converter, denials, "."))
		TRY(convert_put_text(converter, "filesystem.deny_write", NULL, "."));
	return convert_paths(converter, "filesystem.allow_write", grants, denials);
}

int convert_readable_host(struct converter *converter)
{
	struct doc_items denials = { 0 };

	vec_each(entry, &converter->policy->filesystem.deny_read)
		vec_push(converter->arena, &denials,
			 doc_add_string(converter->arena, NULL, NULL, entry->text));
	if (convert_covering(converter, &denials, "/"))
		return 0;
	TRY(convert_put_text(converter, "filesystem.home", NULL, "read-only"));
	return convert_put_text(converter, "filesystem.allow_read", NULL, "/");
}
