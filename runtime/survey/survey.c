#include "runtime/survey/survey.h"

#include "base/cleanup.h"
#include "base/user.h"
#include "runtime/hostfs/unread.h"

int survey_foreign(struct surveyor *surveyor)
{
	struct facts *facts = surveyor->facts;
	auto_free char *cwd = getcwd(NULL, 0);

	if (!cwd) {
		err_set(surveyor->err, errno, "find the current directory");
		return err_remedy(surveyor->err, "change to a folder that exists");
	}
	facts->uid = geteuid();
	facts->gid = getegid();
	facts->real_root = user_is_real_root();
	facts->cwd = arena_strdup(surveyor->arena, cwd);
	facts->home = user_home(surveyor->arena);
	facts->environ = (const char *const *)environ;
	return survey_env(surveyor);
}

static int survey_all(struct surveyor *surveyor)
{
	if (surveyor->facts->image)
		TRY(survey_image(surveyor));
	TRY(survey_files(surveyor));
	TRY(survey_network(surveyor));
	return survey_intercept(surveyor);
}

int survey(struct surveyor *surveyor)
{
	int r = survey_all(surveyor);

	/* A failure after an unread path is most likely its result. */
	return unread_check(surveyor->err) ?: r;
}
