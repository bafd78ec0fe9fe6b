/* Each file of a protected path: what the host has, what it last had with our leave, and what the shadow has.
 */
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"

/* The three versions of one file. */
struct file {
	const char *name, *path;
	const struct version *base, *host, *own;
};

static struct held_file *find_held(struct watched *watched, const char *path)
{
	vec_each(held, &watched->held)
		if (streq(held->path, path))
			return held;
	return NULL;
}

/* Returns whether that is news. */
static bool note_held(struct pass *pass, const struct file *file, const struct version *new,
		      const struct version *host, bool taken)
{
	struct guard *guard = pass->guard;
	struct held_file *held = find_held(pass->watched, file->path);
	struct held_file now = { held ? held->path : arena_strdup(&guard->arena, file->path),
				 version_id(guard, file->path, new), version_id(guard, file->path, host),
				 taken };
	bool news = !held || !same_id(held->new, now.new) || !same_id(held->host, now.host);

	*(held ?: vec_add(&guard->arena, &pass->watched->held)) = now;
	guard->marks_ms = now_ms();
	return news;
}

static void hold_own(struct pass *pass, const struct file *file, const struct version *host, bool for_good)
{
	bool told = find_held(pass->watched, file->path);

	if (note_held(pass, file, file->own, host, for_good))
		hold_copy(pass->guard, file->path, HELD_FILE, file->base, file->own,
			  told && !for_good ? NULL
			  : file->own->mode ? "was changed by the command"
					    : "was removed by the command");
}

/* The two sides agree again. */
static void release(struct pass *pass, const struct file *file, const struct version *agreed)
{
	struct watched *watched = pass->watched;
	struct held_file *held = watched->held.len ? find_held(watched, file->path) : NULL;

	if (!held)
		return;
	held->host = version_id(pass->guard, file->path, agreed);
	pass->guard->marks_ms = now_ms();
	if (held->taken && !same_id(held->new, held->host))
		return;
	held_remove(pass->guard->record, file->path, &(struct err){ 0 });
	*held = watched->held.items[--watched->held.len];
}

static bool is_permitted(const struct pass *pass, const struct file *file)
{
	bool own_later = time_order(file->host->changed, pass->host.changed) > 0;

	return permit_covers(pass->guard->data, file->path,
			     own_later ? file->host->changed : pass->host.changed);
}

/* An inner sandbox mounts on an empty file, and git creates a file before it fills it. */
static bool may_stay_empty(struct pass *pass, const struct file *file)
{
	if (!S_ISREG(file->host->mode) || file->host->content.len)
		return false;
	if (pass->guard->plan->nested && !file->base->mode)
		return !pass->guard->ended || version_write(pass->host_side, file->name, file->base) == 0;
	pass->unsettled |= !pass->stable || file->host->being_written;
	return !pass->forced && (!pass->stable || file->host->being_written);
}

/* No mount keeps a single file in place. It stays removed, and what only it had is held. */
static const struct version *screen_removal(struct pass *pass, const struct file *file)
{
	struct guard *guard = pass->guard;

	if (*file->name || pass->host.folder || !file->base->content.len ||
	    known_loose(guard, file->path, file->base) ||
	    known_version(guard, file->path, file->base, true) ||
	    permit_covers(guard->data, file->path, guard->files->began))
		return file->host;
	pass->unsettled |= !pass->stable && !pass->forced;
	if (!pass->stable && !pass->forced)
		return file->base;
	note_held(pass, file, file->base, file->host, true);
	hold_copy(guard, file->path, HELD_FILE, NULL, file->base,
		  "was removed during the run, and can be brought back");
	return file->host;
}

/* For a change on the host that the command may have made. Returns what the host has with our leave. */
static const struct version *screen(struct pass *pass, const struct file *file)
{
	struct guard *guard = pass->guard;

	if (may_stay_empty(pass, file))
		return file->base;
	if (!file->host->mode)
		return screen_removal(pass, file);
	if (known_version(guard, file->path, file->host, false) || is_permitted(pass, file))
		return file->host;
	pass->strange = true;
	if (pass->spare)
		return file->base;
	note_held(pass, file, file->host, file->base, true);
	if (!pass->forced && (file->host->being_written || marks_pending(guard, file->path))) {
		pass->unsettled = true;
		return file->base;
	}
	pass->watched->forced += pass->forced && !pass->watched->told;
	pass->watched->told = pass->forced;
	pass->watched->emptied = true;
	const struct version *back = missed_version(pass, file->path, file->base) ?: file->base;

	hold_take(guard, file->path, HELD_FILE, back,
		  back->mode ? "changed during the run" : "appeared during the run");
	return back;
}

static void flow_in(struct pass *pass, const struct file *file, const struct version *host)
{
	if (version_same(file->own, host))
		return;
	if (!version_same(file->own, file->base) && file->own->mode &&
	    !known_version(pass->guard, file->path, file->own, true))
		hold_own(pass, file, host, true);
	version_write(pass->own_side, file->name, host);
}

/* The policy may have a rule of its own for a file in a protected folder. */
static const struct place *own_place(const struct pass *pass, const struct file *file)
{
	const struct place *place = view_lookup(&pass->guard->files->view, file->path);

	return place->rule->rank != RANK_BUILT_IN && !path_within(pass->watched->plan.path, place->rule->path)
		       ? place
		       : NULL;
}

/* A removal loses nothing if the repository has what is removed. */
static bool may_flow_out(struct pass *pass, const struct file *file)
{
	const struct place *place = own_place(pass, file);

	if (place)
		return place->access == ACCESS_WRITE;
	if (!file->own->mode)
		return known_loose(pass->guard, file->path, file->base) ||
		       known_version(pass->guard, file->path, file->base, true);
	return (file->own->content.len || pass->stable) &&
	       known_version(pass->guard, file->path, file->own, false);
}

/* Gives the host what git wrote to the shadow before the command did. */
static void catch_up(struct pass *pass, struct file *file)
{
	const struct version *missed =
		own_place(pass, file) ? NULL : missed_version(pass, file->path, file->base);

	if (!missed || version_write(pass->host_side, file->name, missed) < 0)
		return;
	known_add(pass->guard, file->path, file->base);
	file->base = missed;
}

/* Returns what the host then has. */
static const struct version *flow_out(struct pass *pass, struct file *file)
{
	struct version own = *file->own;

	own.mode &= ~(mode_t)(S_IWGRP | S_IWOTH) | file->base->mode;
	if (may_flow_out(pass, file) && version_write(pass->host_side, file->name, &own) == 0) {
		pass->watched->emptied |= !own.mode;
		return file->own;
	}
	if (pass->stable || pass->forced) {
		catch_up(pass, file);
		hold_own(pass, file, file->base, false);
	} else {
		pass->unsettled = true;
	}
	/* An edit after a commit must not wait behind the skip-worktree bit. */
	struct held_file *held = find_held(pass->watched, file->path);

	if (held && !pass->stable) {
		held->new = (struct git_id){ { 1 } };
		pass->guard->marks_ms = now_ms();
	}
	return file->base;
}

static void settle_file(struct pass *pass, struct file *file)
{
	bool shadowed = pass->watched->shadow >= 0;
	const struct version *agreed = file->host;

	if (!version_same(file->host, file->base) && may_be_commands(pass->guard, pass->watched, shadowed))
		agreed = screen(pass, file);
	if (!version_same(agreed, file->base)) {
		known_add(pass->guard, file->path, file->base);
		if (shadowed)
			flow_in(pass, file, agreed);
		release(pass, file, agreed);
	} else if (shadowed && !version_same(file->own, file->base)) {
		agreed = flow_out(pass, file);
		if (agreed != file->base) {
			known_add(pass->guard, file->path, file->base);
			release(pass, file, agreed);
		}
	} else if (shadowed) {
		release(pass, file, agreed);
	}
	versions_add(&pass->next, file->name, agreed);
}

void flow_all(struct pass *pass)
{
	auto_arena struct arena arena = { 0 };
	struct watched *watched = pass->watched;
	const struct versions *trees[] = { &watched->base, &pass->host, &pass->own };
	struct strlist names = { 0 };

	array_each(tree, trees)
		vec_each(version, &(*tree)->files)
			vec_push(&arena, &names, version->name);
	vec_each(held, &watched->held)
		vec_push(&arena, &names, held->path + strlen(watched->plan.path));
	strlist_sort(&names);
	vec_each(name, &names)
		if (name == names.items || !streq(name[0], name[-1]))
			settle_file(pass,
				    &(struct file){ *name,
						    arena_printf(&arena, "%s%s", watched->plan.path, *name),
						    versions_find(&watched->base, *name),
						    versions_find(&pass->host, *name),
						    versions_find(&pass->own, *name) });
	versions_free(&watched->base);
	watched->base = pass->next;
	pass->next = (struct versions){ 0 };
}

/* Before the shadow goes, or if it is too large to compare. */
void flow_save(struct pass *pass, int read)
{
	struct watched *watched = pass->watched;

	if (read < 0) {
		hold_folder(pass->guard, watched->plan.path, watched->shadow,
			    "became too large for the guard to compare");
		return;
	}
	vec_each(own, &pass->own.files) {
		const char *path = arena_printf(&pass->own.arena, "%s%s", watched->plan.path, own->name);
		struct file file = { own->name, path, versions_find(&watched->base, own->name), NULL, own };

		if (!version_same(own, file.base) && !known_version(pass->guard, path, own, true))
			hold_own(pass, &file, file.base, true);
	}
}
