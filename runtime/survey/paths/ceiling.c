/* A more specific grant outranks a denial, and that must not hold against the ceiling's. */
#include "spec/policy/ceiling.h"

#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"

static int refuse(struct files_survey *survey, const struct path_rule *denial, const char *path,
		  const char *origin)
{
	err_msg(survey->err, EPERM, "%s: %s is %s by the %s", origin, path,
		denial->effect == EFFECT_HIDE ? "hidden" : "read-only", denial->origin);
	return err_remedy(survey->err, "leave that out, since " CEILING_REMEDY);
}

static int check_place(struct files_survey *survey, const struct path_rule *denial, const struct place *place)
{
	bool opens = denial->effect == EFFECT_HIDE ? access_shows_host(place->access)
						   : place->access == ACCESS_WRITE || place->shadowed;

	return opens ? refuse(survey, denial, place->path, place->rule->origin) : 0;
}

/* We would read these for the command. */
static struct pairlist files_read_for_it(struct files_survey *survey)
{
	const struct request *request = survey->request;
	const struct facts *facts = survey->facts;
	struct pairlist files = { 0 };

	vec_each(path, &request->podman.env_files)
		vec_push(survey->arena, &files, { *path, "--env-file" });
	vec_each(path, &request->untrusted_env_files)
		vec_push(survey->arena, &files, { *path, "--untrusted-env-file" });
	vec_each(credential, &request->policy.credentials)
		if (credential->file)
			vec_push(survey->arena, &files,
				 { policy_path(survey->arena, &request->policy, facts->home, facts->cwd,
					       credential->file),
				   credential->origin });
	vec_each(file, &files)
		file->key = files_resolve(survey, path_from(survey->arena, facts->cwd, file->key)).path;
	return files;
}

int files_check_ceiling(struct files_survey *survey)
{
	if (!survey->request->policy.ceiling)
		return 0;
	struct pairlist read = files_read_for_it(survey);

	vec_each(rule, &survey->rules) {
		if (!effect_denies(rule->effect) || !text_after(rule->origin, CEILING_LABEL " /"))
			continue;
		struct view below = view_below(&survey->files->view, rule->path);

		TRY(check_place(survey, rule, view_lookup(&survey->files->view, rule->path)));
		vec_each(place, &below)
			TRY(check_place(survey, rule, place));
		vec_each(file, &read)
			if (rule->effect == EFFECT_HIDE && path_within(file->key, rule->path))
				return refuse(survey, rule, file->key, file->value);
	}
	return 0;
}
