#include "spec/paths/view.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"

static const struct path_rule host_rule = {
	.path = "/",
	.kind = KIND_FOLDER,
	.effect = EFFECT_SHOW,
	.origin = "built in: the host's files",
};

static int byte_order(char byte)
{
	return byte == '/' ? 1 : byte ? (unsigned char)byte + 1 : 0;
}

int path_order(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return byte_order(*a) - byte_order(*b);
}

static int rule_order(const void *left, const void *right)
{
	const struct path_rule *a = left, *b = right;
	int order = path_order(a->path, b->path);

	if (order)
		return order;
	if (a->rank != b->rank)
		return (int)a->rank - (int)b->rank;
	return a->effect != b->effect ? (int)a->effect - (int)b->effect : strcmp(a->origin, b->origin);
}

static void decide(struct place *place, const struct path_rule *rule, enum path_access access)
{
	place->lifted = place->shadowed && access == ACCESS_WRITE && rule->rank == RANK_POLICY;
	place->shadowed = rule->shadow && place->access == ACCESS_WRITE;
	place->access = access;
	place->rule = rule;
	place->idmap = access_shows_host(access) && (place->idmap || rule->idmap);
}

static bool may_grant(const struct place *place, const struct path_rule *rule)
{
	if (place->lock && !rule->unlocks)
		return false;
	if (rule->rank != RANK_BUILT_IN || place->rule->rank == RANK_BUILT_IN)
		return true;
	return place->rule->effect != EFFECT_HIDE &&
	       (place->rule->effect != EFFECT_PROTECT || rule->effect == EFFECT_SHOW);
}

static void apply_grant(struct place *place, const struct path_rule *rule)
{
	bool writes = rule->effect == EFFECT_WRITE;

	if (!may_grant(place, rule))
		return;
	if (rule->kind == KIND_ABSENT) {
		/* Nothing can be mounted, but the grant still lifts a built-in rule on its own path. */
		if (place->parent && (writes || place->parent->access != ACCESS_WRITE))
			decide(place, place->parent->access == ACCESS_WRITE ? rule : place->parent->rule,
			       place->parent->access);
		return;
	}
	place->lock = NULL;
	place->granted |= rule->rank == RANK_POLICY;
	place->sockets |= rule->effect == EFFECT_SOCKET;
	if (writes || rule->effect == EFFECT_SCRATCH || rule->effect == EFFECT_KEPT)
		decide(place, rule, writes ? ACCESS_WRITE : ACCESS_SCRATCH);
	/* An overlay stops connect. */
	else if (!access_shows_host(place->access) ||
		 (rule->effect == EFFECT_SOCKET && place->access == ACCESS_SCRATCH))
		decide(place, rule, ACCESS_READ);
	else if (place->access == ACCESS_READ)
		place->idmap |= rule->idmap;
}

static void apply_denial(struct place *place, const struct path_rule *rule)
{
	bool own_tmpfs = place->access == ACCESS_PRIVATE && streq(place->rule->path, place->path);
	bool by_policy = rule->rank == RANK_POLICY;

	if (place->rule->effect == EFFECT_KEPT && rule->effect == EFFECT_PROTECT &&
	    rule->rank == RANK_BUILT_IN)
		return;
	if (rule->effect == EFFECT_HIDE ? access_shows_host(place->access) || by_policy
					: own_tmpfs && by_policy)
		decide(place, rule, ACCESS_HIDDEN);
	else if (place->access > ACCESS_READ || (place->access == ACCESS_READ && by_policy) ||
		 (place->shadowed && rule->rank == RANK_LOCKED))
		decide(place, rule, ACCESS_READ);
}

static void apply(struct place *place, const struct path_rule *rule)
{
	if (rule->rank == RANK_LOCKED && (effect_denies(rule->effect) || rule->effect == EFFECT_PRIVATE))
		place->lock = rule;
	switch (rule->effect) {
	case EFFECT_KEEP_LINK:
		place->kept = place->access == ACCESS_WRITE;
		break;
	case EFFECT_SHOW_LINK:
		place->mounted = !access_shows_host(place->access) && !place->lock;
		break;
	case EFFECT_COVER:
		if (place->access == ACCESS_READ && !place->idmap)
			decide(place, rule, ACCESS_HIDDEN);
		break;
	case EFFECT_CONTENT:
		place->content = true;
		break;
	case EFFECT_HOME:
		decide(place, rule, place->access == ACCESS_WRITE ? ACCESS_WRITE : ACCESS_PRIVATE);
		place->rule = place->access == ACCESS_WRITE ? place->parent->rule : rule;
		break;
	case EFFECT_PRIVATE:
	case EFFECT_KERNEL:
		decide(place, rule, ACCESS_PRIVATE);
		break;
	case EFFECT_PROTECT:
	case EFFECT_HIDE:
		apply_denial(place, rule);
		break;
	default:
		apply_grant(place, rule);
	}
}

static bool needs_mount(const struct place *place)
{
	const struct place *parent = place->parent;
	bool decided_here = streq(place->rule->path, place->path);

	if (!parent)
		return true;
	if (place->kind == KIND_LINK)
		return place->mounted;
	if (place->access == ACCESS_PRIVATE && decided_here)
		return place->rule->effect != EFFECT_KERNEL &&
		       (place->kind == KIND_FOLDER || !access_shows_host(parent->access));
	if (place->kind == KIND_ABSENT ||
	    (place->access == ACCESS_HIDDEN && !access_shows_host(parent->access)))
		return false;
	return place->access != parent->access || (decided_here && place->rule->effect == EFFECT_KEPT) ||
	       place->idmap != parent->idmap;
}

/* A hidden folder in a private one is not there at all, unless the way to a grant leads through it. */
static void mount_hidden_ancestors(const struct place *place)
{
	for (struct place *above = place->parent; above && above->parent; above = above->parent)
		if (above->access == ACCESS_HIDDEN && above->parent->access == ACCESS_PRIVATE)
			above->mounted = true;
}

static struct place *begin_place(struct view *view, const struct path_rule *rule)
{
	struct place *parent = &view->items[view->len - 1];

	while (parent->parent && !path_within(rule->path, parent->path))
		parent = parent->parent;
	view->items[view->len] = (struct place){
		.path = rule->path,
		.access = parent->access,
		.rule = parent->rule,
		.parent = parent,
		.idmap = parent->idmap,
		.sockets = parent->sockets,
		.lock = parent->lock,
		.shadowed = parent->shadowed,
	};
	return &view->items[view->len++];
}

struct view view_build(struct arena *arena, const struct path_rules *rules)
{
	struct path_rule *sorted = arena_alloc(arena, (rules->len + 1) * sizeof(*sorted));
	struct view view = { arena_alloc(arena, (rules->len + 1) * sizeof(*view.items)), 1 };
	struct place *place = view.items;

	*place =
		(struct place){ .path = "/", .kind = KIND_FOLDER, .access = ACCESS_READ, .rule = &host_rule };
	if (rules->len)
		memcpy(sorted, rules->items, rules->len * sizeof(*sorted));
	qsort(sorted, rules->len, sizeof(*sorted), rule_order);
	for (const struct path_rule *rule = sorted; rule < sorted + rules->len; rule++) {
		if (!streq(rule->path, place->path))
			place = begin_place(&view, rule);
		if (rule->kind != KIND_ABSENT) {
			place->kind = rule->kind;
			place->target = rule->target;
		}
		apply(place, rule);
	}
	vec_each(each, &view) {
		each->mounted = needs_mount(each);
		if (each->mounted)
			mount_hidden_ancestors(each);
	}
	return view;
}

/* The last place that does not come after PATH. */
static struct place *search(const struct view *view, const char *path)
{
	size_t low = 0, high = view->len;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (path_order(view->items[middle].path, path) <= 0)
			low = middle;
		else
			high = middle;
	}
	return &view->items[low];
}

struct view view_below(const struct view *view, const char *path)
{
	struct view below = { search(view, path) + 1, 0 };

	while (below.items + below.len < view->items + view->len &&
	       path_within(below.items[below.len].path, path))
		below.len++;
	return below;
}

const struct place *view_mount_below(const struct view *view, const char *path)
{
	for (const struct place *place = search(view, path) + 1;
	     place < view->items + view->len && path_within(place->path, path); place++)
		if (place->mounted || place->kept)
			return place;
	return NULL;
}

bool path_is_kernels(const char *path)
{
	return path_within(path, "/proc") || (path_within(path, "/dev") && !path_within(path, "/dev/shm"));
}

const struct place *view_lookup(const struct view *view, const char *path)
{
	const struct place *place = search(view, path);

	while (place->parent && !path_within(path, place->path))
		place = place->parent;
	return place;
}

const struct place *place_holder(const struct place *place)
{
	while (place->parent) {
		place = place->parent;
		if (place->mounted)
			break;
	}
	return place;
}

const char *access_name(enum path_access access)
{
	static const char *const names[] = {
		[ACCESS_HIDDEN] = "hidden",   [ACCESS_PRIVATE] = "private", [ACCESS_READ] = "read-only",
		[ACCESS_SCRATCH] = "scratch", [ACCESS_WRITE] = "writable",
	};

	return names[access];
}
