/* hedgerow-unpack: adds images to the store, for hedgerow's pull, load, import and run. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/msg.h"
#include "base/process.h"
#include "base/text.h"
#include "rootfs-tools/unpack/ingest.h"

static const struct {
	const char *name;
	int (*run)(struct ingest *ingest, const struct helper_job *job);
} verbs[] = {
	{ "load", verb_load }, { "pull", verb_pull }, { "import", verb_import }, { "keep-id", verb_keep_id }
};

static int run(struct arena *arena, const struct helper_job *job, struct err *err)
{
	auto_ingest struct ingest ingest = INGEST_INIT;

	ingest.quiet = job->quiet;
	array_each(verb, verbs) {
		if (!job->verb || !job->source || !streq(job->verb, verb->name))
			continue;
		TRY(ingest_open(arena, &ingest, err));
		TRY(verb->run(&ingest, job));
		return fflush(stdout) == 0 ? 0 : err_set(err, errno, "write the output");
	}
	return err_msg(err, EINVAL, "this program is for hedgerow to run");
}

int main(int argc, char **argv)
{
	auto_arena struct arena arena = { 0 };
	struct helper_job job = { 0 };
	struct err err = { 0 };

	process_note_origin(argc, argv);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPIPE, SIG_IGN);
	helper_job_parse(&arena, argv, &job);
	if (run(&arena, &job, &err) == 0)
		return 0;
	return msg_send_err(HELPER_CHANNEL, &err) < 0 ? err_report(&err) : EXIT_HEDGEROW;
}
