/*
 * hedgerow-changes VERB RUN [PATH...], which hedgerow's diff, apply, undo and discard become. VERB is one of
 * the last three, or a format of diff. An empty RUN stands for the last one here.
 */
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/helper/show.h"
#include "runtime/changes/helper/verbs.h"
#include "runtime/changes/snapshot/keep.h"

struct call {
	struct job job;
	const char *verb, *id;
	int out;     /* what diff prints */
	int *status; /* shared with the child */
};

static const char *state_of(const struct run *run)
{
	return run_is_open(run)		? "open review"
	       : run->held.len		? "held changes"
	       : run_has(run, "undone") ? "undone"
	       : run_is(run, "review")	? "applied review"
					: "checkpoint";
}

static int list(const struct runs *runs)
{
	vec_each(run, runs) {
		time_t began = (time_t)(run->record.began_ns / 1000000000);
		char when[32], program[256];

		strftime(when, sizeof(when), "%F %T", localtime(&began));
		text_escape(program, sizeof(program), run->record.program, strlen(run->record.program));
		printf("%s  %s  %-14s  %s\n", run->record.id, when, state_of(run), program);
	}
	return 0;
}

static void tell_of_others(struct arena *arena, const struct runs *runs, const struct run *chosen)
{
	struct strlist others = { 0 };

	vec_each(run, runs)
		if (!streq(run->record.id, chosen->record.id) && (run->held.len || run_is_open(run)))
			vec_push(arena, &others,
				 arena_printf(arena, "%s (%s)", run->record.id, state_of(run)));
	if (others.len)
		say("other runs wait for apply or discard: %s", summary_few(arena, &others));
}

/* The last part may be a link, or absent. */
static int add_path(struct job *job, const char *text)
{
	const char *path = path_absolute(job->arena, job->cwd, text), *above = path_parent(job->arena, path);
	auto_free char *real = run_root_of(job->run, path) ? NULL : realpath(above, NULL);
	bool known = false;

	path = real ? path_move(job->arena, path, above, real) : path;
	vec_each(held, &job->run->held)
		known |= path_within(held->path, path) || path_within(path, held->path);
	vec_each(root, &job->run->notes.roots)
		known |= path_within(*root, path) || path_within(path, *root);
	vec_push(job->arena, &job->paths, path);
	return known ? 0 : err_msg(job->err, ENOENT, "run %s has no change at %s", job->run->record.id, text);
}

static int work(void *context, int channel, struct err *err)
{
	struct call *call = context;
	struct job *job = &call->job;
	auto_packs struct packs store = PACKS_INIT;

	(void)channel;
	job->err = err;
	job->store = &store;
	TRY(packs_open(&store, path_parent(job->arena, job->run->record.folder), err));
	*call->status = streq(call->verb, "apply")     ? verb_apply(job)
			: streq(call->verb, "undo")    ? verb_undo(job, *call->id)
			: streq(call->verb, "discard") ? verb_discard(job, *call->id)
						       : verb_diff(job, call->verb, call->out);
	return *call->status < 0 ? *call->status : 0;
}

static int choose(struct call *call, const struct runs *all, const struct runs *here)
{
	struct job *job = &call->job;

	if (*call->id)
		TRY(runs_pick(all, call->id,
			      !streq(call->verb, "apply") && !streq(call->verb, "undo") &&
				      !streq(call->verb, "discard"),
			      &job->run, job->err));
	vec_each(run, here)
		if (!job->run && (run->notes.roots.len || !streq(call->verb, "undo")))
			job->run = run;
	if (!job->run) {
		err_msg(job->err, ENOENT, "no run has left %s in %s",
			streq(call->verb, "undo") ? "a snapshot" : "changes", job->cwd);
		return err_remedy(job->err, "runs with --changes checkpoint or --changes review keep theirs");
	}
	auto_free char *real = realpath(job->run->record.folder, NULL);

	if (real)
		job->run->record.folder = arena_strdup(job->arena, real);
	return 0;
}

static int run(struct call *call, char **paths)
{
	struct job *job = &call->job;
	struct runs all = { 0 };

	TRY(runs_list(job->arena, NULL, &all, job->err));
	struct runs here = runs_here(job->arena, &all, job->cwd);

	if (streq(call->verb, "list"))
		return list(&here);
	TRY(choose(call, &all, &here));
	for (; *paths; paths++)
		TRY(add_path(job, *paths));
	TRY(run_as_owner(job->run, work, call, call->out, job->err));
	if (lseek(call->out, 0, SEEK_END) > 0)
		TRY(show_page(call->out, streq(call->verb, "patch"), job->err));
	if (!*call->id)
		tell_of_others(job->arena, &here, job->run);
	if (streq(call->verb, "discard"))
		TRY(keep_recent(path_parent(job->arena, job->run->record.folder), true, job->err));
	return *call->status;
}

int main(int argc, char **argv)
{
	static struct arena arena;
	struct err err = { 0 };
	auto_free char *cwd = getcwd(NULL, 0);

	if (argc < 3)
		return EXIT_HEDGEROW;
	struct call call = { { &arena, .cwd = cwd, .err = &err },
			     argv[1],
			     argv[2],
			     memfd_create("changes", MFD_CLOEXEC),
			     mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
				  0) };
	int r = !cwd					    ? err_set(&err, ENOENT, "find the current folder")
		: call.out < 0 || call.status == MAP_FAILED ? err_set(&err, errno, "make room for the output")
							    : run(&call, argv + 3);

	return r < 0 ? err_report(&err) : r;
}
