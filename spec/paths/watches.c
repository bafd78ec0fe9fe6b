/* The guard's plan: the places that a mount cannot hold, or may stop holding. */
#include "base/path.h"
#include "base/text.h"
#include "spec/paths/internal.h"

static bool in_shadow(const struct mounter *m, const struct place *place)
{
	return place->shadowed && m->guard->shadows && !m->volume->read_only;
}

bool place_is_shadow(const struct mounter *m, const struct place *place)
{
	return in_shadow(m, place) && streq(place->rule->path, place->path) && !place->content;
}

bool place_needs_watch(const struct mounter *m, const struct place *place)
{
	enum path_access around = mount_access(m, place->parent);
	bool denied = effect_denies(place->rule->effect) || place->rule->rank == RANK_LOCKED;

	if (place_is_shadow(m, place))
		return true;
	if (!access_shows_host(around) || !denied || place->rule->effect == EFFECT_COVER)
		return place->kept && around == ACCESS_WRITE;
	if (around != ACCESS_WRITE)
		return !access_shows_host(place->access);
	/* Once the host has removed its socket, the name is the command's to use. */
	return place->access != ACCESS_WRITE && place->kind != KIND_SOCKET;
}

void place_watch(struct mounter *m, const struct place *place)
{
	const struct place *holder = place_holder(place);

	/* A shadow comes and goes with the host's folder. */
	while (in_shadow(m, holder))
		holder = place_holder(holder);
	const char *top = holder->path;

	*vec_add(m->arena, &m->guard->paths) = (struct watched_path){
		.path = place->path,
		.inner = mount_inner(m, place->path),
		.top = top,
		.inner_top = path_within(top, m->volume->source) ? mount_inner(m, top) : NULL,
		.rule = place->rule,
		.target = place->kept ? place->target : NULL,
		.present = place_is_shadow(m, place) ? place->kind != KIND_ABSENT : place->mounted,
		.writable = mount_access(m, place->parent) == ACCESS_WRITE || in_shadow(m, place->parent),
		.shadow = place_is_shadow(m, place),
		.hidden = !access_shows_host(place->access),
		.socket = place->kind == KIND_SOCKET,
	};
}

/* The host can detach a bind from one of its own files, by renaming another over it. */
void place_watch_content(struct mounter *m, const char *path, struct bytes content)
{
	const struct place *place = view_lookup(m->view, path);

	vec_each(known, &m->guard->paths) {
		if (streq(known->inner, path)) {
			known->content = content;
			known->shadow = false;
			return;
		}
	}
	if (place->access == ACCESS_READ && !m->image)
		vec_push(m->arena, &m->guard->paths,
			 { path, path, place->mounted ? place->path : place_holder(place)->path,
			   .rule = place->rule, .present = true, .hidden = true, .content = content });
}
