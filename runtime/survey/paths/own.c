/* hedgerow's own files, which no command may change: its state, the audit log, and whatever shapes the next
 * run. */
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/user.h"
#include "runtime/survey/paths/paths.h"
#include "runtime/trust/typed_path.h"
#include "spec/env/env.h"

static struct path_rule locked_rule(enum path_effect effect, const char *origin)
{
	return (struct path_rule){ .effect = effect, .rank = RANK_LOCKED, .origin = origin };
}

static const char *from_cwd(struct files_survey *survey, const char *path)
{
	return path_from(survey->arena, survey->facts->cwd, path);
}

/*
 * What later runs put in the folder can be hidden only if there is a folder to mount on. So it is made if
 * USED and in sight, or if the command could make it first. A nested hedgerow gets an empty one of its own.
 */
static void hide_folder(struct files_survey *survey, const char *path, bool used)
{
	struct resolved found = files_resolve(survey, path);
	enum path_access access = files_access(survey, found.path);

	if (access == ACCESS_WRITE || (used && access_shows_host(access)))
		files_wish_for(survey, &found, S_IFDIR | (survey->facts->real_root ? 0711 : 0700));
	bool own = survey->request->policy.nested && found.kind == KIND_FOLDER && !found.blocked &&
		   access_shows_host(access);

	files_add(survey, path,
		  locked_rule(own ? EFFECT_PRIVATE : EFFECT_HIDE, "built in: hedgerow's own state"));
}

static void hide_folders(struct files_survey *survey)
{
	struct arena *arena = survey->arena;
	const struct facts *facts = survey->facts;
	const char *homes[] = { facts->home, survey->account_home };

	hide_folder(survey, user_dir_path(arena, USER_DIR_RUNTIME), true);
	hide_folder(survey, user_dir_path(arena, USER_DIR_DATA), true);
	hide_folder(survey, env_state_root(arena, facts), survey->request->policy.nested);
	if (facts->real_root)
		return;
	/* Where a launcher with other variables keeps the same things. */
	hide_folder(survey, arena_printf(arena, "/tmp/hedgerow-%u", facts->uid), false);
	hide_folder(survey, arena_printf(arena, "/run/user/%u/hedgerow", facts->uid), false);
	array_each(home, homes) {
		if (!*home)
			continue;
		hide_folder(survey, path_join(arena, *home, ".local/share/hedgerow"), false);
		hide_folder(survey, path_join(arena, *home, ".local/state/hedgerow"), false);
	}
}

static void add_each(struct files_survey *survey, const struct strlist *paths, struct path_rule rule)
{
	vec_each(path, paths)
		files_add(survey, from_cwd(survey, *path), rule);
}

/* The command may change what lies on the way, and so could have another file used in the next run. */
static int check_way(struct files_survey *survey, const char *path, const char *flag)
{
	struct resolved found = files_resolve(survey, from_cwd(survey, path));

	vec_each(link, &found.links)
		TRY(files_check_link(survey, link->key, flag));
	return 0;
}

static int hide_audit_log(struct files_survey *survey, const char *path)
{
	struct resolved found = files_resolve(survey, path);

	TRY(check_way(survey, path, "--audit-log")
		    ?: typed_path_resolve(survey->arena, path, &found.path, survey->err));
	if (found.kind == KIND_ABSENT && !found.loops && !path_is_kernels(found.path))
		vec_push(survey->arena, &survey->facts->needed, { found.path, S_IFREG | 0600 });
	if (found.kind != KIND_FOLDER)
		files_add(survey, path, locked_rule(EFFECT_HIDE, "built in: the audit log"));
	return 0;
}

int files_survey_own(struct files_survey *survey)
{
	const struct request *request = survey->request;
	bool holds_password = strchr(request->policy.network.upstream_proxy ?: "", '@');

	hide_folders(survey);
	/* Were a project's policy read-only, git could not switch to a branch where it differs. */
	vec_each(path, &request->policy.sources)
		if (holds_password || !strlist_has(&request->policy.sealed, *path))
			files_add(survey, from_cwd(survey, *path),
				  locked_rule(holds_password ? EFFECT_HIDE : EFFECT_PROTECT,
					      "built in: a policy file"));
	add_each(survey, &survey->facts->env->hidden_files,
		 locked_rule(EFFECT_HIDE, "built in: an env file with a value that stays outside"));
	add_each(survey, &request->skills,
		 (struct path_rule){ .effect = EFFECT_PROTECT, .origin = "built in: a skill" });
	add_each(survey, &request->podman.env_files,
		 (struct path_rule){ .effect = EFFECT_PROTECT, .origin = "built in: an env file" });
	return request->audit_log ? hide_audit_log(survey, from_cwd(survey, request->audit_log)) : 0;
}
