/* Each item of a policy's `settings`, as a job for hedgerow-settings. */
#include <ctype.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/held.h"
#include "runtime/launch/plan.h"
#include "runtime/launch/settings.h"
#include "spec/env/env.h"
#include "spec/paths/facts.h"

/* Tools file a subfolder or a linked worktree under the top of its repository. */
static struct strlist project_folders(struct arena *arena, const struct files_facts *files)
{
	struct strlist folders = { 0 };

	vec_push(arena, &folders, files->workspace);
	vec_each(git_dir, &files->git_dirs) {
		const char *above = path_parent(arena, *git_dir);
		const char *main = text_ends_with(above, "/worktrees") ? path_parent(arena, above) : *git_dir;

		if (text_ends_with(main, "/.git"))
			vec_push(arena, &folders, path_parent(arena, main));
	}
	return folders;
}

static int find_held(struct planner *planner, const char *name, struct strlist *held)
{
	struct arena *arena = planner->arena;
	const char *workspace = planner->facts.files->workspace, *records = records_folder(arena, workspace);
	struct strlist runs = { 0 }, dated = { 0 };
	struct stat about;

	TRY(dir_list(arena, records, &runs, planner->err));
	vec_each(run, &runs) {
		const char *folder = held_folder(arena, path_join(arena, records, *run),
						 path_join(arena, workspace, name));

		if (stat(path_join(arena, folder, "about"), &about) == 0)
			vec_push(arena, &dated,
				 arena_printf(arena, "%020jd%09ld%s", (intmax_t)about.st_mtim.tv_sec,
					      about.st_mtim.tv_nsec, folder));
	}
	strlist_sort(&dated);
	for (size_t i = dated.len; i--;)
		vec_push(arena, held, strchr(dated.items[i], '/'));
	return 0;
}

static struct strlist earlier_paths(struct planner *planner, const struct settings_item *item)
{
	struct arena *arena = planner->arena;
	char *slug = arena_strdup(arena, planner->facts.files->workspace), *end = slug;
	struct strlist pairs = { 0 };

	/* One dash for each UTF-16 unit, as a JavaScript program counts them. */
	for (const char *at = planner->facts.files->workspace; *at; at++)
		end = isalnum((unsigned char)*at)
			      ? mempcpy(end, at, 1)
			      : mempcpy(end, "--", ((*at & 0xc0) != 0x80) + ((*at & 0xf8) == 0xf0));
	*end = '\0';
	vec_each(old, &item->was) {
		const char *name = arena_replace(arena, *old, "{project}", slug);

		strlist_add_all(
			arena, &pairs,
			(const char *[]){ path_join(arena, env_state_root(arena, &planner->facts), name),
					  strchr(name, '/') + 1, NULL });
	}
	return pairs;
}

/* The folder in which the command will look for ITEM's files; or NULL if no copy can be put there. */
static const char *destination(struct planner *planner, const struct settings_job *job,
			       const struct settings_item *item)
{
	const struct files_facts *files = planner->facts.files;
	struct settings_item unmoved = { item->folder };
	bool xdg = job->enters(job->context, "XDG_CONFIG_HOME");
	const char *moved = carry_source(planner->arena, &unmoved, job->home,
					 xdg ? job->environ : (const char *[]){ NULL });

	if (item->moved_by && pairlist_get(&planner->request->policy.env.state, item->moved_by))
		return NULL;
	if (files->state)
		return item->moved_by ? pairlist_get(&files->moved, item->moved_by) : NULL;
	return path_within(moved, job->home) ? moved : path_join(planner->arena, job->home, item->folder + 1);
}

int plan_carry_settings(struct planner *planner, struct settings_job job)
{
	struct arena *arena = planner->arena;
	struct files_facts *files = planner->facts.files;

	vec_each(item, &planner->request->policy.settings) {
		struct carry carry = {
			carry_source(arena, item, job.home, job.environ),
			destination(planner, &job, item),
			files->state ?: job.home,
			item->moved_by,
			item->copy,
			item->show,
			item->keys,
			item->fixed,
			project_folders(arena, files),
			.was = earlier_paths(planner, item),
			.harmless = item->harmless,
			.rank = item->rank,
		};

		if (!carry.to)
			continue;
		if (item->held)
			TRY(find_held(planner, item->held, &carry.held));
		job.carry = &carry;
		job.ssh_agent = false;
		job.name = arena_printf(arena, "%s%s", files->state ? "state" : "",
					settings_item_name(arena, item));
		TRY(settings_sync(arena, &job, &files->warnings, planner->err));
	}
	return 0;
}
