#include "spec/settings/carry.h"

#include "base/path.h"
#include "base/text.h"
#include "spec/policy/policy.h"
#include "spec/settings/sources.h"

#define MEMBER(name, list)                                    \
	{                                                     \
#name "=", offsetof(struct carry, name), list \
	}

static const struct {
	const char *prefix;
	size_t offset;
	bool list;
} members[] = {
	MEMBER(from, false),	MEMBER(to, false),  MEMBER(top, false), MEMBER(moved_by, false),
	MEMBER(copy, true),	MEMBER(show, true), MEMBER(keys, true), MEMBER(fixed, true),
	MEMBER(projects, true), MEMBER(held, true), MEMBER(was, true),	MEMBER(harmless, true),
	MEMBER(rank, false),
};

const char *carry_source(struct arena *arena, const struct settings_item *item, const char *home,
			 const char *const *envp)
{
	const char *moved = item->moved_by ? settings_getenv(envp, item->moved_by) : NULL;
	const char *xdg = settings_getenv(envp, "XDG_CONFIG_HOME");

	if (moved && *moved == '/')
		return path_absolute(arena, "/", moved);
	if (moved && *moved)
		return text_after(moved, "~/")
			       ? path_absolute(arena, home, moved + 2)
			       : path_absolute(arena, settings_getenv(envp, "PWD") ?: home, moved);
	if (xdg && *xdg == '/' && path_within(item->folder + 1, "/.config"))
		return path_absolute(arena, "/", path_move(arena, item->folder + 1, "/.config", xdg));
	return path_absolute(arena, "/", path_join(arena, home, item->folder + 1));
}

struct strlist carry_format(struct arena *arena, const struct carry *carry)
{
	struct strlist words = { 0 };

	array_each(member, members) {
		const char **slot = (void *)((char *)carry + member->offset);
		struct strlist values = member->list ? *(struct strlist *)(void *)slot
						     : (struct strlist){ slot, *slot != NULL };

		vec_each(value, &values)
			vec_push(arena, &words, arena_printf(arena, "%s%s", member->prefix, *value));
	}
	return words;
}

struct carry carry_parse(struct arena *arena, const char *const *words)
{
	struct carry carry = { 0 };

	for (; *words; words++) {
		array_each(member, members) {
			const char *value = text_after(*words, member->prefix);
			void *slot = (char *)&carry + member->offset;

			if (value && member->list)
				vec_push(arena, (struct strlist *)slot, value);
			else if (value)
				*(const char **)slot = value;
		}
	}
	return carry;
}
