#include "base/cleanup.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/cli/command.h"
#include "runtime/cli/hedgerow/exec_process.h"
#include "runtime/container/container.h"
#include "runtime/container/detach.h"
#include "runtime/container/store.h"

#define AT(member) offsetof(struct exec_options, member)

static const struct flag flags[] = {
	{ "interactive", 'i', NULL, flag_bool, AT(interactive), "pass stdin on" },
	{ "tty", 't', NULL, flag_bool, AT(tty), "give the command a terminal" },
	{ "detach", 'd', NULL, flag_bool, AT(detach), "run in the background, and discard the output" },
	{ "env", 'e', "NAME[=VALUE]", flag_strings, AT(env), "set a variable, or pass one of yours" },
	{ "env-file", 0, "FILE", flag_strings, AT(env_files), "read variables from a file" },
	{ "workdir", 'w', "DIR", flag_string, AT(workdir), "start in this folder" },
	{ "user", 'u', "USER[:GROUP]", flag_string, AT(user), "run as this user of the image" },
	{ 0 },
};

struct session {
	const struct exec_options *options;
	struct state state;
	struct exec_context exec;
	const char *id;
	int caller;
};

static int on_running(void *context, const struct started *started, struct err *err)
{
	struct session *session = context;

	(void)started;
	/* Anyone can read a command line, and ours may hold -e NAME=VALUE. */
	if (session->options->detach)
		process_retitle("hedgerow: exec");
	return detach_succeeded(&session->caller, session->id, err);
}

static int join(struct session *session, struct err *err)
{
	const struct exec_options *options = session->options;
	const struct exec_context *exec = &session->exec;
	const struct bundle bundle = { .dir = BUNDLE_STAGE, .config = exec->config };
	auto_fd int first = state_find_process(&session->state, &session->state.process);
	struct supervision supervision = {
		.start = { .launch = LAUNCH_INIT, .cgroup = &session->state.cgroup },
		.terminal = options->tty ? TERMINAL_ALWAYS : TERMINAL_NEVER,
		.no_stdin = !options->interactive,
		.quiet = exec->quiet,
		.output = exec->output,
		.secrets = &exec->secrets,
		.running = on_running,
		.context = session,
	};
	struct launch *launch = &supervision.start.launch;

	if (first < 0)
		return err_set(err, -first, "join container %s", session->state.name);
	launch->bundle = &bundle;
	launch->join = first;
	launch->join_ruleset = exec->ruleset;
	launch->tied = true;
	launch->native = exec->native;
	return supervise(&supervision, err);
}

static int join_detached(struct arena *arena, struct session *session, struct err *err)
{
	TRY(container_new_id(arena, &session->id, err));
	session->caller = detach_begin(err);
	TRY(session->caller);
	int r = detach_leave(session->options->interactive, err);

	if (r == 0)
		r = join(session, err);
	if (r < 0)
		detach_failed(&session->caller, err);
	return r;
}

/* ARENA is for the config, which the process still needs when it has forgotten the flags and the secrets. */
static int prepare(struct arena *arena, const struct invocation *call, struct session *session)
{
	const struct strlist *words = &call->arguments.words;
	size_t skip = words->len > 2 && streq(words->items[1], "--") ? 2 : 1;
	struct state *state = &session->state;
	struct err *err = call->err;

	TRY(container_open(call->arena, words->items[0], state, err));
	TRY(container_must_run(state, err));
	if (state->unconfined)
		return err_msg(err, ENOTSUP, "container %s runs unconfined, so there is no sandbox to join",
			       state->name);
	TRY(exec_context_fetch(arena, state->dir, &session->exec, err));
	state_close(state);
	session->exec.config.process.args = (struct strlist){ words->items + skip, words->len - skip };
	return exec_process_prepare(arena, session->options, state, &session->exec, err);
}

static int run(const struct invocation *call)
{
	struct session session = { .options = call->options, .state = STATE_INIT, .caller = -1 };
	auto_arena struct arena arena = { 0 };
	int r = prepare(&arena, call, &session);

	if (r == 0)
		r = session.options->detach ? join_detached(call->arena, &session, call->err)
					    : join(&session, call->err);
	state_close(&session.state);
	return r;
}

COMMAND(exec, .name = "exec", .also = "container exec", .usage = "[FLAGS] CONTAINER COMMAND [ARG...]",
	.summary = "Run a command in a running container, under the same confinement", .flags = { flags },
	.options_size = sizeof(struct exec_options), .stop_at_word = true, .min_words = 2,
	.max_words = ANY_WORDS, .run = run);
