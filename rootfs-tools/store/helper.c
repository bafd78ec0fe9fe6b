#include "rootfs-tools/store/helper.h"

#include <stddef.h>

#include "base/cleanup.h"
#include "base/msg.h"
#include "base/process.h"
#include "base/text.h"
#include "rootfs-tools/store/owner.h"

/* The helper's arguments are KEY=VALUE words. */
#define TEXT_KEY(member)                                                \
	{                                                               \
		.key = #member "=", offsetof(struct helper_job, member) \
	}

static const struct {
	const char *key;
	size_t offset;
} texts[] = {
	TEXT_KEY(verb),	    TEXT_KEY(source),	TEXT_KEY(name),	      TEXT_KEY(platform),
	TEXT_KEY(authfile), TEXT_KEY(cert_dir), TEXT_KEY(tls_verify),
};

static void add_arguments(struct arena *arena, const struct helper_job *job, struct strlist *argv)
{
	array_each(text, texts) {
		const char *value = *(const char *const *)((const char *)job + text->offset);

		if (value)
			vec_push(arena, argv, arena_printf(arena, "%s%s", text->key, value));
	}
	vec_each(change, &job->changes)
		vec_push(arena, argv, arena_printf(arena, "change=%s", *change));
	if (job->if_newer)
		vec_push(arena, argv, "if_newer");
	if (job->quiet)
		vec_push(arena, argv, "quiet");
}

void helper_job_parse(struct arena *arena, char **words, struct helper_job *job)
{
	for (; *words; words++) {
		array_each(text, texts)
			if (text_after(*words, text->key))
				*(const char **)((char *)job + text->offset) = text_after(*words, text->key);
		if (text_after(*words, "change="))
			vec_push(arena, &job->changes, text_after(*words, "change="));
		job->if_newer |= streq(*words, "if_newer");
		job->quiet |= streq(*words, "quiet");
	}
}

int helper_run(const struct helper_job *job, bool silent, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist argv = { 0 };
	int ends[2];

	TRY(process_helper_path(&arena, "hedgerow-unpack", vec_add(&arena, &argv), err));
	add_arguments(&arena, job, &argv);
	TRY(msg_channel(ends, err));
	auto_fd int ours = ends[0], theirs = ends[1];
	int fds[] = { silent ? -1 : 0, silent ? -1 : 1, 2, [HELPER_CHANNEL] = theirs };
	pid_t pid = process_spawn(argv.items, NULL, fds, ARRAY_LEN(fds), err);

	TRY(pid);
	fd_close(&theirs);
	return worker_finish(&(struct worker){ pid, fd_take(&ours), "the unpack helper" }, err);
}
