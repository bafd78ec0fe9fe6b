/* git's settings go three ways key by key. */
#include <stdlib.h>

#include "runtime/changes/helper/job.h"
#include "runtime/changes/snapshot/git_settings.h"
#include "spec/git/config.h"

static bool parse(struct job *job, const struct node *node, struct bytes *text, struct pairlist *settings)
{
	return git_settings_parse(job->arena, job->store, node, text, settings);
}

static int transfer_whole(struct job *job, const struct change *change)
{
	if (!job_may(job, change->path, change->path))
		return 0;
	return files_transfer(job, &(struct changes){ (struct change *)change, 1 });
}

int settings_transfer(struct job *job, const struct change *change)
{
	struct pairlist from = { 0 }, to = { 0 }, now = { 0 };
	const struct node *host;
	struct bytes text;

	host_tidy(job, change->path);
	TRY(host_find(job, change->path, &host));
	if (!parse(job, change->from, &text, &from) || !parse(job, change->to, &text, &to) ||
	    !parse(job, host, &text, &now) || (job->trusted && job_same(job, change->from, host) > 0))
		return transfer_whole(job, change);
	struct strlist changed = git_config_differences(job->arena, &from, &to), keys = { 0 };
	struct strlist harmful = git_settings_harmful(job->arena, &from, &to);
	struct strlist by_host = git_config_differences(job->arena, &from, &now);
	struct strlist lacking = git_config_differences(job->arena, &now, &to);

	vec_each(key, &changed) {
		if (!strlist_has_sorted(&lacking, *key) ||
		    (strlist_has_sorted(&harmful, *key) && !job_may(job, change->path, change->path)))
			continue;
		if (strlist_has_sorted(&by_host, *key))
			job_note(job, &job->conflicts, change->path);
		else
			vec_push(job->arena, &keys, *key);
	}
	int r = keys.len ? host_put_bytes(job, change->path, host,
					  git_config_take(job->arena, text, &to, &keys))
			 : 0;

	if (r > 0)
		job_note(job, &job->conflicts, change->path);
	return r < 0 ? r : 0;
}
