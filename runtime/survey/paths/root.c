/* A run started by the machine's root, whose command owns nothing outside its idmapped mounts. */
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"
#include "spec/paths/builtin.h"

/* Covers each folder above PATH that others cannot search, after any other rule on it. DONE's ancestors have
 * been looked at. */
static void cover_closed_folders(struct files_survey *survey, const char *path, const char *done)
{
	char *folder = arena_strdup(survey->arena, path);
	struct stat about;

	for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if ((path_within(done, folder) && !streq(done, folder)) || lstat(folder, &about) < 0)
			continue;
		if (S_ISDIR(about.st_mode) && !(about.st_mode & S_IXOTH) &&
		    !view_lookup(&survey->files->view, folder)->idmap)
			vec_push(survey->arena, &survey->rules,
				 { arena_strdup(survey->arena, folder), KIND_FOLDER, EFFECT_COVER,
				   RANK_LOCKED, "built in: only its owner can enter it" });
	}
}

static int check_idmap(struct files_survey *survey, const struct place *place)
{
	const char *type =
		place->idmap && !survey->facts->image ? files_idmap_obstacle(survey, place->path) : NULL;

	if (!type)
		return 0;
	err_msg(survey->err, ENOTSUP,
		"a run by root needs an idmapped mount of %s, and %s file systems have none", place->path,
		type);
	return err_remedy(survey->err, "run hedgerow as an ordinary user, or move it to ext4, xfs or btrfs");
}

/* The idmapped mount gives the command root's files, and no power over anyone else's. */
static int check_owner(struct files_survey *survey)
{
	const char *workspace = survey->files->workspace;
	struct stat about;

	if (survey->facts->image || files_access(survey, workspace) != ACCESS_WRITE ||
	    stat(workspace, &about) < 0 || !about.st_uid ||
	    about.st_mode & (about.st_gid ? S_IWOTH : S_IWGRP))
		return 0;
	bool closed = !(about.st_mode & (about.st_gid ? S_IXOTH : S_IXGRP));

	err_msg(survey->err, EACCES, "%s belongs to user %u, so a command that root starts cannot %s it",
		workspace, about.st_uid, closed ? "enter" : "write to");
	err_remedy(survey->err, "run hedgerow as that user, without sudo");
	if (!closed)
		vec_push(survey->arena, &survey->files->warnings,
			 arena_printf(survey->arena, "%s; %s", survey->err->cause, survey->err->remedy));
	return closed ? -EACCES : 0;
}

int files_survey_root(struct files_survey *survey)
{
	const char *done = "/";

	if (!survey->facts->real_root)
		return 0;
	for (const char *const *path = root_secrets; *path; path++)
		if (view_lookup(&survey->files->view, *path)->idmap)
			files_add(survey, *path,
				  (struct path_rule){ .effect = EFFECT_HIDE,
						      .origin = "built in: root's secrets" });
	files_update_view(survey);
	vec_each(place, &survey->files->view) {
		if (!place->mounted)
			continue;
		TRY(check_idmap(survey, place));
		cover_closed_folders(survey, place->path, done);
		done = place->path;
	}
	return check_owner(survey);
}
