/* The mounts of a run on the host's files. */
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/compile/compile.h"
#include "spec/paths/guard_plan.h"
#include "spec/paths/mounts.h"

/* A host that renames a file over a mount point detaches the mount. A layer over /etc is safe from that. */
static bool fits_etc_layer(const struct files_facts *files, const char *path)
{
	const struct place *place = view_lookup(&files->view, path);

	return files->etc_overlay && path_within(path, "/etc") && place->access == ACCESS_READ &&
	       (!place->mounted || !place->parent) && !place_holder(place)->parent;
}

static void layer_etc(struct compiler *compiler, struct mounter *mounter)
{
	const char *layer = NULL;

	vec_each(file, &compiler->plan->shown) {
		if (!fits_etc_layer(compiler->facts->files, file->path))
			continue;
		if (!layer)
			layer = bundle_add(compiler->arena, mounter->bundle, "etc", S_IFDIR | 0755,
					   (struct bytes){ "", 0 });
		bundle_add(compiler->arena, mounter->bundle, file->path + 1, S_IFREG | (file->mode & 0777),
			   file->content);
	}
	if (layer)
		mount_layer(mounter, layer, "/etc");
}

static void bind_shown(struct compiler *compiler, struct mounter *mounter)
{
	const struct files_facts *files = compiler->facts->files;

	vec_each(file, &compiler->plan->shown) {
		if (fits_etc_layer(files, file->path))
			continue;
		mount_content(mounter, file->path, file->mode, file->content);
		guard_plan_show(compiler->arena, compiler->plan->guard, file->path, file->content);
	}
}

/*
 * To delete any ref, as each rebase and stash does, git makes a lock file beside packed-refs, in a folder
 * that is read-only here. It follows a link first, so the lock can go to private space. The file stays a
 * mount point that git cannot replace; if the host replaces it, the link goes and the new file shows. The
 * link would dangle in a nested sandbox, and other runtimes cannot mount it.
 */
static void make_room_for_ref_lock(struct compiler *compiler, struct mounter *mounter)
{
	static const char aside[] = "/run/hedgerow-git/packed-refs";
	const struct files_facts *files = compiler->facts->files;

	if (!files->packed_refs || mounter->nested || !streq(mounter->bundle->dir, BUNDLE_STAGE))
		return;
	const struct place *place = view_lookup(&files->view, files->packed_refs);

	if (place->access == ACCESS_READ && !effect_denies(place->rule->effect) &&
	    view_lookup(&files->view, aside)->access == ACCESS_PRIVATE)
		mount_aside(mounter, place, files->packed_refs, aside);
}

/* The user keeps their working directory, if the sandbox has it. */
static void choose_cwd(struct compiler *compiler)
{
	const struct files_facts *files = compiler->facts->files;
	const struct place *place = view_lookup(&files->view, compiler->facts->cwd);

	if (!access_shows_host(place->access) && streq(compiler->config->process.cwd, compiler->facts->cwd))
		compiler->config->process.cwd = files->workspace;
}

int compile_files(struct compiler *compiler)
{
	const struct files_facts *files = compiler->facts->files;
	struct plan *plan = compiler->plan;
	struct mounter mounter = {
		.arena = compiler->arena,
		.bundle = &plan->bundle,
		.view = &files->view,
		.nested = compiler->request->policy.nested,
	};

	plan->guard = guard_plan_make(compiler->arena, files, mounter.nested);
	strlist_extend(compiler->arena, &plan->warnings, &files->warnings);
	vec_each(copy, &files->copies)
		vec_push(compiler->arena, &plan->shown, { copy->path, 0644, copy->content });
	vec_push(compiler->arena, &compiler->config->annotations, { ANNOTATION_CANONICAL_SOURCES, "true" });
	vec_each(file, &plan->shown)
		vec_push(compiler->arena, &mounter.shown, file->path);
	choose_cwd(compiler);

	mount_root(&mounter);
	compile_kernel_mounts(compiler);
	layer_etc(compiler, &mounter);
	mount_places(&mounter);
	bind_shown(compiler, &mounter);
	make_room_for_ref_lock(compiler, &mounter);
	if (compiler->config->mounts.len <= VIEW_MOUNTS_MAX)
		return 0;
	err_msg(compiler->err, E2BIG, "the path rules need %zu mounts, and the limit is %d",
		compiler->config->mounts.len, VIEW_MOUNTS_MAX);
	return err_remedy(compiler->err, "name whole folders in place of patterns that match many files");
}
