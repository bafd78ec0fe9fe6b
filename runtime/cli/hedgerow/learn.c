#include "spec/convert/learn.h"

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/user.h"
#include "netns/audit/file.h"
#include "runtime/cli/learn_draft.h"
#include "runtime/container/run.h"

enum {
	NAMES_SHOWN_MAX = 20
};

struct options {
	struct request_options common;
	const char *output;
};

static const struct flag flags[] = {
	{ "output", 'o', "FILE", flag_string, offsetof(struct options, output),
	  "the policy to write, or to run under and add to" },
	{ 0 },
};

static int check_options(const struct options *options, struct err *err)
{
	const struct podman_options *podman = &options->common.request.podman;

	if (!options->output) {
		err_msg(err, EINVAL, "learn needs a file to write");
		return err_remedy(err, "add -o policy.yaml");
	}
	if (podman->detach || podman->host_network || podman->no_network) {
		err_msg(err, EINVAL, "learn cannot watch a run with --detach or --network");
		return err_remedy(err, "drop that flag");
	}
	return 0;
}

/* COPY, unless it is -1, gets every line too. */
static int read_log(const char *path, int copy, struct lesson *lesson, struct err *err)
{
	auto_file FILE *lines = fopen(path, "re");
	auto_free char *line = NULL;
	size_t size = 0;

	if (!lines)
		return err_set(err, errno, "read the run's decisions from %s", path);
	for (ssize_t len; (len = getline(&line, &size, lines)) > 0;) {
		int r = copy < 0 ? 0 : fd_write_all(copy, line, (size_t)len);

		if (r < 0)
			return err_set(err, -r, "write the audit log");
		TRY(lesson_read(lesson, (struct bytes){ line, (size_t)len }, err));
	}
	return 0;
}

/* An empty file in our own folder, which no sandbox sees. */
static int make_log(struct arena *arena, const char **path, struct err *err)
{
	auto_fd int folder = user_dir_open(USER_DIR_RUNTIME, err);

	TRY(folder);
	auto_free char *real = realpath(fd_path(folder).text, NULL);
	char *name = real ? path_join(arena, real, "learn.XXXXXX") : NULL;
	auto_fd int log = name ? mkostemp(name, O_CLOEXEC) : -1;

	*path = name;
	return log < 0 ? err_set(err, errno, "make a log for the run's decisions") : 0;
}

/* Opens the log that the user asked for, and keeps the command from changing it. */
static int open_copy(struct arena *arena, struct request *request, int *copy, struct err *err)
{
	if (!request->audit_log)
		return 0;
	TRY(*copy = audit_file_open(request->audit_log, err));
	auto_free char *real = realpath(request->audit_log, NULL);

	if (real)
		vec_push(arena, &request->policy.sources, arena_strdup(arena, real));
	return 0;
}

/* The run has a log of its own, since another sandbox may be appending to the user's. Returns its status. */
static int watch(struct request *request, struct lesson *lesson, struct err *err)
{
	auto_fd int copy = -1;

	TRY(open_copy(lesson->arena, request, &copy, err));
	TRY(make_log(lesson->arena, &request->audit_log, err));
	request->learn = true;
	say("learning: every public host is open for this run, so use it only on a command and input that "
	    "you trust");
	int status = run_request(lesson->arena, request, NULL, err);
	int r = status < 0 ? status : read_log(request->audit_log, copy, lesson, err);

	unlink(request->audit_log);
	TRY(r);
	TRY(lesson_finish(lesson, &request->policy, err));
	return status;
}

static void say_list(struct arena *arena, const char *what, struct strlist list, const char *between,
		     size_t most)
{
	for (size_t first = 0; first < list.len && first < most; first += 5) {
		struct strlist part = { list.items + first, list.len - first < 5 ? list.len - first : 5 };

		say("%s: %s", what, strlist_join(arena, &part, between));
	}
	if (list.len > most)
		say("%s: %zu more", what, list.len - most);
}

static void report_withheld(const struct path_lesson *paths)
{
	static const char *const reasons[WITHHELD_KINDS] = {
		[WITHHELD_STORE] = "credential stores, never granted",
		[WITHHELD_PERSONAL] = "seen and not granted, as they may hold secrets",
		[WITHHELD_HOLDER] = "folders not granted, as something in them may hold secrets",
		[WITHHELD_SHARED] = "shared folders, never granted whole",
		[WITHHELD_DENIED] = "denied, and so not learned",
		[WITHHELD_LINK] = "not granted, as a command may have made the link to them",
		[WITHHELD_ODD] =
			"not granted, as they are special files or have names that a policy cannot hold",
		[WITHHELD_TOO_MANY] = "not granted, as they are past the limit for one run",
		[WITHHELD_SOCKET] = "sockets are not granted; to reach them, add",
		[WITHHELD_WRITTEN] = "writes did not reach the host; to let them, add",
	};
	size_t grantable = paths->withheld[WITHHELD_PERSONAL].len + paths->withheld[WITHHELD_HOLDER].len +
			   paths->withheld[WITHHELD_LINK].len;

	for (size_t kind = WITHHELD_STORE; kind < WITHHELD_KINDS; kind++)
		say_list(paths->arena, reasons[kind], paths->withheld[kind],
			 kind < WITHHELD_SOCKET ? ", " : " ", NAMES_SHOWN_MAX);
	if (grantable)
		say("if the command needs a path that was not granted, look at it, and add --allow-read "
		    "PATH");
	if (paths->gap)
		say("paths may be lacking: %s", paths->gap);
}

static void say_learned(const struct lesson *lesson, const struct path_lesson *paths, size_t most)
{
	say_list(lesson->arena, "learned", lesson->rules, ", ", most);
	say_list(lesson->arena, "learned to read", paths->reads, ", ", most);
}

static void report(const struct draft *draft, const struct lesson *lesson, const struct path_lesson *paths,
		   int status)
{
	say_learned(lesson, paths, NAMES_SHOWN_MAX);
	say_list(lesson->arena, "looked up but never dialled, so the port is a guess", lesson->guessed, ", ",
		 NAMES_SHOWN_MAX);
	say_list(lesson->arena, "refused, and so not learned", lesson->refused.texts, ", ", NAMES_SHOWN_MAX);
	say_list(lesson->arena, "never reached, and so not learned", lesson->unreached, ", ",
		 NAMES_SHOWN_MAX);
	report_withheld(paths);
	if (paths->reads.len)
		say("the command ran without those paths, so it may need more: learn again, to add to %s",
		    draft->name);
	else if (status != 0)
		say("the command exited with %d, so it may need more", status);
	say("%s has %zu new host rule%s and %zu new path%s; the hosts were open, so read it before you use "
	    "it",
	    draft->name, lesson->rules.len, lesson->rules.len == 1 ? "" : "s", paths->reads.len,
	    paths->reads.len == 1 ? "" : "s");
}

static int save(struct draft *draft, const struct lesson *lesson, const struct path_lesson *paths,
		struct err *err)
{
	TRY(learn_add_items(draft->arena, draft->name, &draft->text, "network.allow", &lesson->rules, err));
	TRY(learn_add_items(draft->arena, draft->name, &draft->text, "filesystem.allow_read", &paths->reads,
			    err));
	return draft_save(draft, err);
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	struct request *request = &options->common.request;
	auto_draft struct draft draft = { .arena = call->arena, .name = options->output, .folder = -1 };
	struct lesson lesson = { .arena = call->arena };
	struct path_lesson paths = { .arena = call->arena };

	TRY(check_options(options, call->err));
	TRY(draft_open(&draft, &request->policy, call->err));
	TRY(request_from_call(call));
	TRY(draft_add_flags(&draft, &options->common, call->err));
	request->paths = &paths;
	int status = watch(request, &lesson, call->err);

	TRY(status);
	if (save(&draft, &lesson, &paths, call->err) < 0) {
		say_learned(&lesson, &paths, LEARNED_MAX);
		return err_remedy(call->err,
				  "add the rules above to network.allow and filesystem.allow_read by hand");
	}
	report(&draft, &lesson, &paths, status);
	return status;
}

COMMAND(learn, .name = "learn", .usage = "[FLAGS] -o FILE -- COMMAND [ARG...]",
	.summary = "Run with public hosts open, and write the policy that the run needed",
	.flags = { flags, request_flags, podman_flags }, .options_size = sizeof(struct options),
	.stop_at_word = true, .max_words = ANY_WORDS, .run = run);
