/* diff, apply, undo and discard. A helper does the work, since it loads libgit2. */
#include <unistd.h>

#include "base/process.h"
#include "runtime/cli/command.h"

struct options {
	bool stat, json, list;
};

static const struct flag diff_flags[] = {
	{ "stat", 0, NULL, flag_bool, offsetof(struct options, stat), "one line for each file" },
	{ "json", 0, NULL, flag_bool, offsetof(struct options, json), "the files and refs, as JSON" },
	{ "list", 0, NULL, flag_bool, offsetof(struct options, list), "the runs whose changes are kept" },
	{ 0 },
};

static int hand_over(const struct invocation *call, const char *verb)
{
	struct strlist argv = { 0 };
	const char *helper;

	TRY(process_helper_path(call->arena, "hedgerow-changes", &helper, call->err));
	strlist_add_all(call->arena, &argv, (const char *[]){ helper, verb, NULL });
	if (call->arguments.after_dashes || !call->arguments.words.len)
		vec_push(call->arena, &argv, "");
	strlist_extend(call->arena, &argv, &call->arguments.words);
	execv(helper, (char *const *)argv.items);
	return err_set(call->err, errno, "start %s", helper);
}

static int diff(const struct invocation *call)
{
	const struct options *options = call->options;

	if (options->stat + options->json + options->list > 1)
		return err_msg(call->err, EINVAL, "choose one of --stat, --json and --list");
	return hand_over(call, options->stat   ? "stat"
			       : options->json ? "json"
			       : options->list ? "list"
					       : "patch");
}

static int apply(const struct invocation *call)
{
	return hand_over(call, "apply");
}

static int undo(const struct invocation *call)
{
	return hand_over(call, "undo");
}

static int discard(const struct invocation *call)
{
	return hand_over(call, "discard");
}

COMMAND(diff, .name = "diff", .usage = "[--stat|--json|--list] [RUN] [-- PATH...]",
	.summary = "Show what a run changed, as a patch", .flags = { diff_flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = diff);
COMMAND(apply, .name = "apply", .usage = "[RUN] [-- PATH...]",
	.summary = "Accept a review or held changes, or take an undo back", .max_words = ANY_WORDS,
	.run = apply);
COMMAND(undo, .name = "undo", .usage = "[RUN] [-- PATH...]", .summary = "Take back what a run changed",
	.max_words = ANY_WORDS, .run = undo);
COMMAND(discard, .name = "discard", .usage = "[RUN] [-- PATH...]", .summary = "Drop a review or held changes",
	.max_words = ANY_WORDS, .run = discard);
