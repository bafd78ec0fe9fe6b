#include "spec/settings/tree.h"

#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/secrets/names.h"

#define SPACE " \t\r\n"

enum settings_format settings_format_of(const char *path)
{
	static const struct {
		const char *ending;
		enum settings_format format;
	} endings[] = {
		{ ".json", SETTINGS_JSON },    { ".jsonc", SETTINGS_JSONC },
		{ ".toml", SETTINGS_TOML },    { ".md", SETTINGS_MARKDOWN },
		{ ".mdc", SETTINGS_MARKDOWN }, { ".markdown", SETTINGS_MARKDOWN },
	};

	array_each(known, endings)
		if (strcasecmp(strrchr(path, '.') ?: "", known->ending) == 0)
			return known->format;
	return SETTINGS_PLAIN;
}

/* Returns the closing quote. A tree's strings cannot hold a NUL, so one becomes U+FFFD. */
static char *pass_string(char *at)
{
	for (at++; *at && *at != '"'; at++) {
		if (text_after(at, "\\u0000"))
			memset(at + 2, 'f', 3), at[5] = 'd';
		at += *at == '\\' && at[1];
	}
	return *at ? at : at - 1;
}

static char *comment_end(char *at)
{
	char *close = text_after(at, "/*") ? strstr(at + 2, "*/") : NULL;

	return close ? close + 2 : text_after(at, "//") ? at + strcspn(at, "\r\n") : NULL;
}

/* Blanks out comments, and with COMMAS those before a closing bracket. Lines keep their numbers. */
static void make_plain_json(char *at, bool commas)
{
	for (char *comma = NULL, *end; *at; at++) {
		while ((end = comment_end(at)))
			for (; at < end; at++)
				*at = *at == '\n' ? '\n' : ' ';
		if (!*at || text_after(at, "/*"))
			return;
		if (comma && commas && strchr("]}", *at))
			*comma = ' ';
		comma = *at == ',' ? at : strchr(SPACE, *at) ? comma : NULL;
		at = *at == '"' ? pass_string(at) : at;
	}
}

int tree_parse(struct arena *arena, enum settings_format format, const char *name, struct bytes text,
	       struct doc **root, struct err *err)
{
	if (memchr(text.data, '\0', text.len))
		return err_msg(err, EINVAL, "%s: it holds a NUL byte, as UTF-16 does", name);
	char *copy = arena_strdup(arena, text_after(text.data, "\xef\xbb\xbf") ?: text.data);

	if (format == SETTINGS_TOML)
		return toml_parse(arena, name, copy, root, err);
	make_plain_json(copy, format == SETTINGS_JSONC);
	const char *plain = copy[strspn(copy, SPACE)] ? copy : "{}";

	TRY(json_parse(arena, name, (struct bytes){ plain, strlen(plain) }, root, err));
	return (*root)->type == DOC_MAP ? 0 : err_msg(err, EINVAL, "%s: expected keys with values", name);
}

struct bytes tree_format(struct arena *arena, enum settings_format format, const struct doc *root)
{
	return format == SETTINGS_TOML ? toml_format(arena, root) : json_format(arena, root, true);
}

struct doc *tree_append(struct arena *arena, struct doc *parent, const struct doc *node, bool empty)
{
	struct doc *copy = doc_add(arena, parent, node->key, node->type);

	copy->text = node->text;
	copy->first = empty ? NULL : node->first;
	copy->last = empty ? NULL : node->last;
	return copy;
}

static bool names_key(const char *part, const char *key, const struct strlist *projects)
{
	bool own = streq(part, "{project}");

	if (!own && !streq(part, "{parent}"))
		return name_matches(part, key);
	vec_each(project, projects)
		if (*key == '/' && (own ? streq(key, *project) || path_within(key, projects->items[0])
					: path_within(*project, key)))
			return true;
	return false;
}

/* A lone * is for the keys that no other pattern begins with. */
struct strlist tree_step(struct arena *arena, const struct strlist *patterns, const char *key,
			 const struct strlist *projects)
{
	struct strlist rests = { 0 };

	vec_each(pattern, patterns) {
		size_t len = strcspn(*pattern, ".");

		if (!streq(*pattern, "*") && names_key(arena_copy(arena, *pattern, len), key, projects))
			vec_push(arena, &rests, *pattern + len + ((*pattern)[len] == '.'));
	}
	if (!rests.len && strlist_has(patterns, "*"))
		vec_push(arena, &rests, "");
	return rests;
}

static struct doc *select_members(struct arena *arena, const struct doc *map, const struct strlist *patterns,
				  const struct strlist *projects)
{
	struct doc *kept = tree_append(arena, NULL, map, true);

	doc_each(member, map) {
		struct strlist rests = tree_step(arena, patterns, member->key, projects);
		bool whole = strlist_has(&rests, "");
		const struct doc *part = !whole && rests.len && member->type == DOC_MAP
						 ? select_members(arena, member, &rests, projects)
						 : NULL;

		if (whole || (part && part->first))
			tree_append(arena, kept, part ?: member, false);
	}
	return kept;
}

struct doc *tree_select(struct arena *arena, const struct doc *map, const struct carry *carry)
{
	return carry && carry->keys.len ? select_members(arena, map, &carry->keys, &carry->projects)
					: tree_append(arena, NULL, map, false);
}
