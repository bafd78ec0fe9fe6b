/* Claude Code's permission rules, such as Read(./.env). Its sandbox takes paths and hosts from them. */
#include "base/text.h"
#include "spec/convert/converter.h"

/* What stands in the brackets of TOOL(...), or NULL. */
static const char *argument(struct arena *arena, const char *rule, const char *tool)
{
	const char *rest = text_after(rule, tool);

	return rest && rest[0] == '(' && strlen(rest) > 2 && text_ends_with(rest, ")")
		       ? text_trim(arena_copy(arena, rest + 1, strlen(rest) - 2))
		       : NULL;
}

/* Two slashes start at the root, and one at the project. As in .gitignore, a bare name is denied at any
 * depth. */
static const char *respell(struct arena *arena, const char *path, bool denies)
{
	if (path[0] == '/')
		return path[1] == '/' ? path + 1 : arena_printf(arena, ".%s", path);
	return denies && !strchr(path, '/') && !streq(path, "~") && !streq(path, ".") && !streq(path, "**")
		       ? arena_printf(arena, "**/%s", path)
		       : path;
}

static int convert_rule(struct converter *converter, const struct doc *rule, bool denies,
			struct path_lists *paths)
{
	struct arena *arena = converter->arena;
	const char *read = argument(arena, rule->text, "Read"), *edit = argument(arena, rule->text, "Edit");
	const char *host = text_after(argument(arena, rule->text, "WebFetch") ?: "", "domain:");

	if (host)
		return convert_host(converter, denies ? "network.deny" : "network.allow",
				    &(struct doc){ DOC_STRING, rule->line, .text = host });
	if (read && denies)
		return convert_path(converter, rule, respell(arena, read, true), &paths->unreadable);
	if (edit && denies)
		return convert_path(converter, rule, respell(arena, edit, true), &paths->unwritable);
	/* The workspace is writable already, and a grant in it would lift the protection of what it names. */
	if (edit && (text_after(edit, "//") || text_after(edit, "~/") || text_after(edit, "../")))
		return convert_path(converter, rule, respell(arena, edit, false), &paths->writable);
	convert_note(converter, rule, "permissions.%s: %s is left to Claude Code to enforce",
		     denies ? "deny" : "allow", rule->text);
	return 0;
}

int convert_permissions(struct converter *converter, const struct doc *permissions, struct path_lists *paths)
{
	struct doc_items rules;

	convert_note_unknown(converter, permissions, "allow deny additionalDirectories");
	TRY(convert_path_list(converter, permissions, "additionalDirectories", &paths->writable));
	TRY(convert_texts(converter, convert_get(permissions, "allow"), &rules));
	vec_each(rule, &rules)
		TRY(convert_rule(converter, *rule, false, paths));
	TRY(convert_texts(converter, convert_get(permissions, "deny"), &rules));
	vec_each(rule, &rules)
		TRY(convert_rule(converter, *rule, true, paths));
	return 0;
}
