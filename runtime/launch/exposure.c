/* Notes where the command can write, so that later runs do not take its files for the user's. */
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/launch/plan.h"
#include "runtime/trust/inputs.h"
#include "runtime/trust/spans.h"
#include "spec/paths/facts.h"
#include "spec/request/image_facts.h"

static bool is_in(const struct strlist *folders, const char *path)
{
	vec_each(folder, folders)
		if (path_within(path, *folder))
			return true;
	return false;
}

/* A review's roots are copies until `apply`, which notes them itself. */
static void add_view(const struct planner *planner, struct strlist *roots)
{
	const struct files_facts *files = planner->facts.files;
	bool review = request_changes(planner->request) == CHANGES_REVIEW;

	vec_each(place, &files->view)
		if (place->access == ACCESS_WRITE &&
		    (place->kind == KIND_FOLDER || place->kind == KIND_FILE) &&
		    !path_is_kernels(place->path) && !is_in(roots, place->path) &&
		    !(review && is_in(&files->roots, place->path)))
			vec_push(planner->arena, roots, place->path);
}

static void add_source(const struct planner *planner, const char *source, struct strlist *roots)
{
	auto_free char *real =
		realpath(path_from(planner->arena, planner->plan.bundle.dir ?: "/", source), NULL);

	if (real && !path_is_kernels(real))
		vec_push(planner->arena, roots, arena_strdup(planner->arena, real));
}

static void add_custom(const struct planner *planner, struct strlist *roots)
{
	const struct oci_config *config = &planner->plan.bundle.config;

	if (config->root.path && !config->root.readonly)
		add_source(planner, config->root.path, roots);
	vec_each(mount, &config->mounts) {
		const struct strlist *options = &mount->options;
		bool whole = strlist_has(options, "rbind");

		if (mount->source &&
		    (whole || strlist_has(options, "bind") || streq(mount->type ?: "", "bind")) &&
		    (strlist_has(options, "rw") ||
		     !(strlist_has(options, "ro") || strlist_has(options, "rro"))))
			add_source(planner, mount->source, roots);
	}
}

static struct strlist read_only_among(const struct planner *planner, struct strlist inputs)
{
	struct strlist read_only = { 0 };

	vec_each(source, &planner->request->policy.sources)
		if (!strlist_has(&inputs, *source))
			vec_push(planner->arena, &inputs, *source);
	vec_each(path, &inputs) {
		const struct place *place = view_lookup(&planner->facts.files->view, *path);

		if (place->access != ACCESS_WRITE && !place->shadowed)
			vec_push(planner->arena, &read_only, *path);
	}
	return read_only;
}

int plan_expose(struct planner *planner)
{
	const struct facts *facts = &planner->facts;
	bool open_root = facts->image && facts->image->direct && !planner->request->podman.read_only;
	struct strlist inputs, roots = { 0 }, read_only = { 0 };

	if (planner->request->policy.security == SECURITY_CUSTOM)
		add_custom(planner, &roots);
	if (facts->files)
		add_view(planner, &roots);
	if (open_root)
		add_source(planner, facts->image->layers.items[0], &roots);
	TRY(inputs_settle(planner->arena, &roots, &inputs, planner->err));
	/* No path rule applies to a root. */
	if (facts->files && !open_root)
		read_only = read_only_among(planner, inputs);
	return spans_begin(&roots, &read_only, planner->err);
}
