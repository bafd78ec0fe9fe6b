/* When to compare one protected folder or file, and when to give it a shadow or take that away. */
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/resolve.h"

enum {
	FOLDER_PATIENCE_MS = 100,
	FOLDER_POLL_MS = 250,
	FORCED_MAX = 5
};

static void pass_close(struct pass *pass)
{
	versions_free(&pass->host);
	versions_free(&pass->own);
	versions_free(&pass->next);
}

static int open_parent(const struct watched *watched)
{
	auto_arena struct arena arena = { 0 };

	return open_no_links(AT_FDCWD, path_parent(&arena, watched->plan.path), O_PATH | O_DIRECTORY, 0);
}

static const char *own_name(const struct watched *watched)
{
	return strrchr(watched->plan.path, '/') + 1;
}

/* git would have removed the folder with its last file, but for the mount. Removing the host's takes that
 * away. */
static void remove_if_emptied(struct pass *pass)
{
	struct watched *watched = pass->watched;

	watched->emptied &= !watched->base.files.len || pass->guard->ended;
	if (!watched->emptied || pass->guard->ended || pass->guard->plan->nested)
		return;
	auto_fd int parent = open_parent(watched);

	if (!pass->stable || marks_pending(pass->guard, watched->plan.path))
		pass->unsettled = true;
	else if (folder_is_empty(fd_path(watched->shadow).text))
		unlinkat(parent, own_name(watched), AT_REMOVEDIR);
}

static void check_shadowed(struct pass *pass)
{
	struct watched *watched = pass->watched;

	pass->host_side = (struct side){ watched->real, "." };
	pass->own_side = (struct side){ watched->shadow, "." };
	int read = versions_read(pass->guard, watched, pass->own_side, &pass->own);
	int in_place = shadow_in_place(pass->guard, watched);

	if (in_place == 1 && read == 0 &&
	    versions_read(pass->guard, watched, pass->host_side, &pass->host) == 0) {
		pass->stable = versions_are_stable(pass->guard, watched, &pass->host, &pass->own);
		flow_all(pass);
		remove_if_emptied(pass);
	} else if (!in_place || pass->guard->ended) {
		flow_save(pass, read);
		shadow_drop(pass->guard, watched);
		versions_free(&pass->own);
		watched->lapsed = in_place == 1 && !pass->guard->plan->nested;
	} else {
		watched->due_ms = now_ms() + PATIENCE_MS;
	}
}

static bool is_in_use(struct pass *pass)
{
	vec_each(file, &pass->host.files)
		if (file->being_written)
			return true;
	return marks_pending(pass->guard, pass->watched->plan.path);
}

/* Under a shadow the author is certain again. The folder is replaced, since the command may hold this one
 * open. */
static void give_shadow(struct pass *pass, int parent)
{
	struct watched *watched = pass->watched;
	bool impatient =
		pass->strange && watched->waiting_ms && now_ms() >= watched->waiting_ms + FOLDER_PATIENCE_MS;

	int r = !(pass->stable || impatient) || is_in_use(pass)
			? -EAGAIN
			: shadow_replace(pass->guard, watched, pass->spare, parent, &pass->host, impatient);

	if (r == -EAGAIN) {
		pass->unsettled = true;
	} else if (r == 0) {
		watched->due_ms = now_ms();
		watched->waiting_ms = 0;
	} else {
		watched->due_ms = watched->waiting_ms = 1; /* forces the next pass */
		pass->unsettled = true;
	}
}

static void check_screened(struct pass *pass, int parent)
{
	struct guard *guard = pass->guard;
	struct watched *watched = pass->watched;

	pass->host_side = (struct side){ parent, own_name(watched) };
	if (parent == -ELOOP)
		hold_detour(guard, watched->plan.path);
	int r = versions_read(guard, watched, pass->host_side, &pass->host);

	/* What is changing under our hands may fail to be read for a moment. */
	if (r < 0 && parent != -ELOOP && (r == -EFBIG || r == -EACCES || pass->forced)) {
		if (hold_take(guard, watched->plan.path, HELD_FILE, NULL,
			      "changed during the run, and cannot be compared"))
			vec_each(base, &watched->base.files)
				version_write(pass->host_side, base->name, base);
	}
	pass->unsettled = r < 0;
	if (r < 0)
		return;
	pass->stable = versions_are_stable(guard, watched, &pass->host, &pass->own);
	pass->spare = pass->host.folder && !pass->forced ? shadow_spare(guard, watched, parent) : NULL;
	flow_all(pass);
	if (pass->spare)
		give_shadow(pass, parent);
	else if (pass->host.folder ? pass->host.files.len > 0 : versions_find(&pass->host, "")->being_written)
		watched->due_ms = now_ms() + (pass->host.folder ? FOLDER_POLL_MS : QUIET_MS);
}

void shadow_check(struct guard *guard, struct watched *watched)
{
	__attribute__((cleanup(pass_close))) struct pass pass = { guard, watched };

	watched->events = 0;
	pass.forced = guard->ended || (watched->waiting_ms && now_ms() >= watched->waiting_ms + PATIENCE_MS);
	if (watched->shadow >= 0)
		check_shadowed(&pass);
	if (watched->lapsed || (watched->shadow >= 0 && !guard->ended && !pass.unsettled)) {
		watched->waiting_ms = 0;
		return;
	}
	auto_fd int parent = open_parent(watched);

	if (parent == -EACCES) {
		reopen_way(guard, path_parent(&pass.next.arena, watched->plan.path));
		parent = open_parent(watched);
	}
	if (watched->shadow < 0)
		check_screened(&pass, parent);
	if (pass.unsettled && watched->due_ms != 1)
		watched->due_ms = now_ms() + QUIET_MS / 2;
	watched->waiting_ms = !pass.unsettled || pass.forced ? 0 : watched->waiting_ms ?: now_ms();
	watched->told = false;
	if (watched->forced >= FORCED_MAX)
		guard_stop(guard, "it keeps writing to %s, which is protected", watched->plan.path);
	/* Whether or not a new folder had got its shadow, the host keeps none for what is held. */
	watched->emptied |= guard->ended && !watched->plan.present && watched->held.len;
	for (size_t i = 0; guard->ended && watched->emptied && i < watched->held.len; i++)
		versions_prune(&pass.next.arena, (struct side){ parent, own_name(watched) },
			       watched->held.items[i].path + strlen(watched->plan.path));
	/* A mount point could not be removed when its last file was. */
	if (guard->ended && parent >= 0 &&
	    (watched->emptied || (guard->plan->nested && !watched->plan.present)))
		unlinkat(parent, own_name(watched), AT_REMOVEDIR);
}

void shadow_take_base(struct guard *guard, struct watched *watched)
{
	auto_fd int parent = open_parent(watched);

	if (versions_read(guard, watched, (struct side){ parent, own_name(watched) }, &watched->base) == 0)
		return;
	watched->lapsed = true;
	guard_stop(guard, "git now runs what %s holds, which is too large to protect during a run",
		   watched->plan.path);
}

void shadow_read_ahead(struct guard *guard, struct watched *watched)
{
	auto_fd int parent = open_parent(watched);

	if (versions_read(guard, watched, (struct side){ parent, own_name(watched) }, &watched->base) < 0)
		versions_free(&watched->base);
}

int shadow_begin(struct guard *guard, struct watched *watched)
{
	if (!watched->plan.present && !watched->events)
		return 0;
	auto_fd int parent = open_parent(watched);
	bool fresh = watched->base.folder && watch_fd(guard) >= 0 && !watched->events && !watched->due_ms;
	int r = fresh ? 0
		      : versions_read(guard, watched, (struct side){ parent, own_name(watched) },
				      &watched->base);
	auto_fd int target = r < 0 || watched->base.folder ? cover_open(guard, watched->plan.inner) : -ENOENT;

	watched->events = 0;
	if (r == -EFBIG)
		guard_tell(guard,
			   "%s is protected, and too large for a private copy, so it is read-only; to write "
			   "there, add --allow-write %s",
			   watched->plan.path, watched->plan.path);
	if (r == -EFBIG || r == -EACCES) {
		watched->plan.shadow = false;
		watched->plan.present = true;
		return target < 0 ? target : cover_read_only(guard, target);
	}
	if (r < 0 || target == -ENOENT)
		return r;
	TRY(target);
	int real = open_no_links(parent, own_name(watched), O_RDONLY | O_DIRECTORY, 0);

	TRY(real);
	return shadow_mount(guard, watched, &watched->base, fd_take(&target), real);
}
