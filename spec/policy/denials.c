/* The denials of one policy, added to another. */
#include "base/path.h"
#include "base/text.h"
#include "spec/policy/policy.h"

static bool is_relative(const char *text)
{
	return text[0] != '/' && !streq(text, "~") && !text_after(text, "~/");
}

static void add_paths(struct arena *arena, struct entries *own, const struct entries *other, const char *base)
{
	vec_each(entry, other)
		vec_push(arena, own,
			 { base && is_relative(entry->text) ? path_join(arena, base, entry->text)
							    : entry->text,
			   entry->origin });
}

void policy_add_denials(struct arena *arena, struct policy *policy, const struct policy *other,
			const char *folder)
{
	const char *base = other->filesystem.workspace ?: folder;

	if (base != folder && is_relative(base))
		base = path_join(arena, folder, base);
	add_paths(arena, &policy->filesystem.deny_read, &other->filesystem.deny_read, base);
	add_paths(arena, &policy->filesystem.deny_write, &other->filesystem.deny_write, base);
	vec_each(rule, &other->network.deny)
		vec_push(arena, &policy->network.deny, *rule);
	strlist_extend(arena, &policy->env.deny, &other->env.deny);
	vec_each(item, &other->item_origins)
		if (text_after(item->key, "env.deny "))
			vec_push(arena, &policy->item_origins, *item);
}
