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

/* A nested hedgerow needs these folders, and gets empty ones of its own. */
static void hide_folder(struct files_survey *survey, const char *path)
{
	struct resolved found = resolve_path(&survey->resolver, path);
	bool own = survey->request->policy.nested && found.kind == KIND_FOLDER && !found.blocked &&
		   access_shows_host(files_access(survey, found.path));

	files_add(survey, path,
		  locked_rule(own ? EFFECT_PRIVATE : EFFECT_HIDE, "built in: hedgerow's own state"));
}

/* What later runs will put in the folder can be hidden only if there is a folder to mount on. */
static void hide_user_dir(struct files_survey *survey, enum user_dir which)
{
	const char *path = user_dir_path(survey->arena, which);
	struct resolved found = resolve_path(&survey->resolver, path);

	if (found.kind == KIND_ABSENT && !survey->dry &&
	    access_shows_host(files_access(survey, found.path))) {
		struct err unused;
		int fd = user_dir_open(which, &unused);

		fd_close(&fd);
		survey->resolver.absent = NULL;
	}
	hide_folder(survey, path);
}

static void hide_state(struct files_survey *survey)
{
	const char *agents = env_state_root(survey->arena, survey->facts);
	struct err unused;

	if (survey->request->policy.nested && !survey->dry)
		dir_create(AT_FDCWD, agents, 0700, &unused);
	survey->resolver.absent = NULL;
	hide_folder(survey, agents);
	hide_user_dir(survey, USER_DIR_RUNTIME);
	hide_user_dir(survey, USER_DIR_DATA);
	if (survey->facts->real_root)
		return;
	/* Where a launcher with other XDG variables keeps the same things. */
	hide_folder(survey, arena_printf(survey->arena, "/tmp/hedgerow-%u", survey->facts->uid));
	hide_folder(survey, arena_printf(survey->arena, "/run/user/%u/hedgerow", survey->facts->uid));
	hide_folder(survey, path_join(survey->arena, survey->home, ".local/share/hedgerow"));
	hide_folder(survey, path_join(survey->arena, survey->home, ".local/state/hedgerow"));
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
