#include "spec/paths/guard_plan.h"

#include "base/text.h"

static bool needs_guard(const struct place *place)
{
	const struct place *parent = place->parent;
	bool denied = effect_denies(place->rule->effect) || place->rule->rank == RANK_LOCKED;

	if (!parent || !access_shows_host(parent->access) || !denied || place->rule->effect == EFFECT_COVER)
		return place->kept;
	if (parent->access != ACCESS_WRITE)
		return !access_shows_host(place->access);
	/* Once the host has removed its socket, the name is the command's to use. */
	return place->access != ACCESS_WRITE && place->kind != KIND_SOCKET;
}

struct guard_plan *guard_plan_make(struct arena *arena, const struct files_facts *files, bool nested)
{
	struct guard_plan *plan = arena_new(arena, struct guard_plan);

	*plan = (struct guard_plan){ .files = files, .nested = nested };
	vec_each(place, &files->view) {
		if (!needs_guard(place))
			continue;
		*vec_add(arena, &plan->paths) = (struct guarded_path){
			.path = place->path,
			.top = place_holder(place)->path,
			.rule = place->rule,
			.target = place->kept ? place->target : NULL,
			.present = place->mounted,
			.writable = place->parent->access == ACCESS_WRITE,
			.hidden = !access_shows_host(place->access),
			.socket = place->kind == KIND_SOCKET,
		};
	}
	return plan;
}

void guard_plan_show(struct arena *arena, struct guard_plan *plan, const char *path, struct bytes content)
{
	const struct place *place = view_lookup(&plan->files->view, path);
	size_t at = 0;

	while (at < plan->paths.len && path_order(plan->paths.items[at].path, path) < 0)
		at++;
	if (at < plan->paths.len && streq(plan->paths.items[at].path, path)) {
		plan->paths.items[at].content = content;
	} else if (place->access == ACCESS_READ) {
		vec_add(arena, &plan->paths);
		struct guarded_path *slot = &plan->paths.items[at];

		memmove(slot + 1, slot, (plan->paths.len - 1 - at) * sizeof(*slot));
		*slot = (struct guarded_path){
			.path = path,
			.top = "/",
			.rule = place->rule,
			.present = true,
			.hidden = true,
			.content = content,
		};
	}
}
