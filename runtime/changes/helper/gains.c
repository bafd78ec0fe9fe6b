/* A review's commits reach the host with no guard looking, and must not count as the user's in later runs. */
#include "base/cleanup.h"
#include "base/path.h"
#include "base/user.h"
#include "runtime/changes/distrust.h"
#include "runtime/changes/helper/job.h"
#include "runtime/changes/index.h"
#include "spec/paths/builtin.h"

/* What the protected paths are called in their checkouts. */
static struct strlist protected_names(struct job *job)
{
	struct strlist names = { 0 };

	strlist_add_all(job->arena, &names, project_startup_files);
	strlist_add_all(job->arena, &names, hook_manager_files);
	vec_each(path, &job->run->notes.protected) {
		const char *name, *checkout = judge_in_git(job->run, *path)
						      ? NULL
						      : checkout_around(job->arena, *path, &name);

		if (checkout && !strlist_has(&names, name))
			vec_push(job->arena, &names, name);
	}
	return names;
}

static struct strlist texts_of(struct arena *arena, const struct pairlist *refs, const char *head)
{
	struct strlist texts = { 0 };

	vec_push(arena, &texts, head);
	vec_each(ref, refs)
		vec_push(arena, &texts, ref->value);
	return texts;
}

int gains_distrust(struct job *job, const char *common, const struct refs *refs, const char *const heads[2])
{
	auto_free char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		return err_set(job->err, errno, "find our own program");
	struct history history = { path_absolute(job->arena, self, "../hedgerow-history"),
				   path_join(job->arena, common, "objects"), protected_names(job) };

	return distrust_gains(&(struct gains){ user_dir_path(job->arena, USER_DIR_DATA), history,
					       texts_of(job->arena, &refs->from, heads[0]),
					       texts_of(job->arena, &refs->to, heads[1]) },
			      job->err);
}
