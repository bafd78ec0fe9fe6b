/* hedgerow's own files: its state, the audit log, and whatever shapes the next run. */
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dirs.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/files.h"
#include "spec/env/env.h"

static struct path_rule locked_rule(enum path_effect effect, const char *origin)
{
	return (struct path_rule){ .effect = effect, .rank = RANK_LOCKED, .origin = origin };
}

/*
 * What later runs put in the folder can be hidden only if there is a folder to mount on. So it is made if
 * NEEDED and in sight, or if the command could make it first. A nested hedgerow gets an empty one of its own.
 */
static void hide_folder(struct files_survey *survey, const char *path, bool needed)
{
	struct resolved found = resolve_path(&survey->resolver, path);
	enum path_access access = files_access(survey, found.path);
	struct err unused;

	if (found.kind == KIND_ABSENT && !found.loops && !survey->dry &&
	    (access == ACCESS_WRITE || (needed && access_shows_host(access))) &&
	    dir_create(AT_FDCWD, found.path, survey->facts->real_root ? 0711 : 0700, &unused) == 0) {
		survey->resolver.absent = NULL;
		found.kind = KIND_FOLDER;
	}
	bool own = survey->request->policy.nested && found.kind == KIND_FOLDER && !found.blocked &&
		   access_shows_host(access);

	files_add(survey, path,
		  locked_rule(own ? EFFECT_PRIVATE : EFFECT_HIDE, "built in: hedgerow's own state"));
}

static void hide_state(struct files_survey *survey)
{
	struct arena *arena = survey->arena;
	const char *homes[] = { survey->home, survey->account_home };

	hide_folder(survey, user_dir_path(arena, USER_DIR_RUNTIME), true);
	hide_folder(survey, user_dir_path(arena, USER_DIR_DATA), true);
	hide_folder(survey, env_state_root(arena, survey->facts), survey->request->policy.nested);
	if (survey->facts->real_root)
		return;
	/* Where a launcher with other variables keeps the same things. */
	hide_folder(survey, arena_printf(arena, "/tmp/hedgerow-%u", survey->facts->uid), false);
	hide_folder(survey, arena_printf(arena, "/run/user/%u/hedgerow", survey->facts->uid), false);
	array_each(home, homes) {
		if (!*home)
			continue;
		hide_folder(survey, path_join(arena, *home, ".local/share/hedgerow"), false);
		hide_folder(survey, path_join(arena, *home, ".local/state/hedgerow"), false);
	}
}

static const char *from_cwd(struct files_survey *survey, const char *path)
{
	return path[0] == '/' ? path : path_join(survey->arena, survey->facts->cwd, path);
}

static int hide_audit_log(struct files_survey *survey)
{
	const char *path = from_cwd(survey, survey->request->audit_log);
	struct resolved found = resolve_path(&survey->resolver, path);

	vec_each(link, &found.links)
		TRY(files_check_link(survey, link->key, "--audit-log"));
	if (found.kind == KIND_ABSENT && !survey->dry && !files_is_kernel_path(found.path)) {
		auto_fd int fd = open_no_links(AT_FDCWD, found.path, O_WRONLY | O_CREAT | O_NONBLOCK, 0600);

		if (fd < 0)
			return err_set(survey->err, -fd, "create the audit log %s", path);
		survey->resolver.absent = NULL;
	}
	if (found.kind != KIND_FOLDER)
		files_add(survey, path, locked_rule(EFFECT_HIDE, "built in: the audit log"));
	return 0;
}

static void protect_inputs(struct files_survey *survey)
{
	const struct request *request = survey->request;
	const char *proxy = request->policy.network.upstream_proxy;
	const struct strlist *inputs[] = { &request->skills, &request->podman.env_files };
	bool holds_password = proxy && strchr(proxy, '@');

	vec_each(source, &request->policy.sources)
		files_add(survey, *source,
			  locked_rule(holds_password ? EFFECT_HIDE : EFFECT_PROTECT,
				      "built in: a policy file"));
	vec_each(path, &survey->facts->env->hidden_files)
		files_add(survey, from_cwd(survey, *path),
			  locked_rule(EFFECT_HIDE, "built in: it holds a value that stays outside"));
	array_each(list, inputs)
		vec_each(path, *list)
			files_protect(survey, from_cwd(survey, *path), "built in: it shapes the next run");
}

int files_survey_own(struct files_survey *survey)
{
	hide_state(survey);
	protect_inputs(survey);
	return survey->request->audit_log ? hide_audit_log(survey) : 0;
}
