/* The path rules for hedgerow's own files. */
#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/user.h"
#include "runtime/survey/paths/own_paths.h"
#include "runtime/survey/paths/paths.h"

static struct path_rule locked_rule(enum path_effect effect, const char *origin)
{
	return (struct path_rule){ .effect = effect, .rank = RANK_LOCKED, .origin = origin };
}

/*
 * What later runs put in the folder can be hidden only if there is a folder to mount on. So it is made if
 * NEEDED and in sight, or if the command could make it first. A nested hedgerow gets an empty one of its own.
 */
static void hide_folder(struct files_survey *survey, const char *path, bool needed, const char *origin)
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

	files_add(survey, path, locked_rule(own ? EFFECT_PRIVATE : EFFECT_HIDE, origin));
}

static int hide_audit_log(struct files_survey *survey, const char *path, const char *origin)
{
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
		files_add(survey, path, locked_rule(EFFECT_HIDE, origin));
	return 0;
}

/* The command may change these files, and so could have a hidden one read out to it in the next run. */
static int check_untrusted_files(struct files_survey *survey)
{
	vec_each(path, &survey->request->untrusted_env_files) {
		struct resolved found =
			resolve_path(&survey->resolver, path_from(survey->arena, survey->facts->cwd, *path));

		vec_each(link, &found.links)
			TRY(files_check_link(survey, link->key, "--untrusted-env-file"));
	}
	return 0;
}

int files_survey_own(struct files_survey *survey)
{
	struct own_paths paths =
		own_paths_list(survey->arena, survey->request, survey->facts, survey->account_home);

	vec_each(own, &paths) {
		const char *origin = arena_printf(survey->arena, "built in: %s", own->what);

		switch (own->kind) {
		case OWN_FOLDER:
		case OWN_OPTIONAL_FOLDER:
			hide_folder(survey, own->path, own->kind == OWN_FOLDER, origin);
			break;
		case OWN_AUDIT_LOG:
			TRY(hide_audit_log(survey, own->path, origin));
			break;
		case OWN_SECRET:
			files_add(survey, own->path, locked_rule(EFFECT_HIDE, origin));
			break;
		case OWN_POLICY:
			files_add(survey, own->path, locked_rule(EFFECT_PROTECT, origin));
			break;
		case OWN_INPUT:
			files_protect(survey, own->path, origin);
			break;
		}
	}
	return check_untrusted_files(survey);
}
