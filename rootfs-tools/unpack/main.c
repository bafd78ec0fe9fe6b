/* hedgerow-unpack: all that reads or writes a tar file, for the commands about images, and for cp. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/msg.h"
#include "base/process.h"
#include "base/text.h"
#include "rootfs-tools/unpack/ingest.h"

enum need {
	NO_STORE,
	READS_STORE,
	ADDS_TO_STORE
};

static const struct {
	const char *name;
	int (*run)(struct ingest *ingest, const struct helper_job *job);
	enum need need;
} verbs[] = {
	{ "load", verb_load, ADDS_TO_STORE },	  { "adopt", verb_adopt, ADDS_TO_STORE },
	{ "pull", verb_pull, ADDS_TO_STORE },	  { "import", verb_import, ADDS_TO_STORE },
	{ "commit", verb_commit, ADDS_TO_STORE }, { "keep-id", verb_keep_id, ADDS_TO_STORE },
	{ "save", verb_save, READS_STORE },	  { "export", verb_export, READS_STORE },
	{ "diff", verb_diff, READS_STORE },	  { "copy", verb_copy, NO_STORE },
};

static int run(struct arena *arena, const struct helper_job *job, struct err *err)
{
	auto_ingest struct ingest ingest = INGEST_INIT;

	ingest.arena = arena;
	ingest.err = err;
	ingest.quiet = job->quiet;
	array_each(verb, verbs) {
		if (!job->verb || !job->source || !streq(job->verb, verb->name))
			continue;
		if (verb->need != NO_STORE)
			TRY(store_open(arena, &ingest.store, err));
		if (verb->need == ADDS_TO_STORE)
			TRY(ingest_open(&ingest));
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
