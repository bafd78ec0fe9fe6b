#include <signal.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/cli/command.h"
#include "runtime/cli/hedgerow/exec_process.h"
#include "runtime/container/container.h"
#include "runtime/container/detach.h"
#include "runtime/container/health.h"
#include "runtime/container/pause.h"
#include "runtime/container/stop.h"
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
	{ "preserve-fds", 0, "N", flag_descriptors, AT(preserve_fds),
	  "pass on this many descriptors after stderr" },
	{ "detach-keys", 0, "KEYS", flag_holds, .data = "" },
	{ "privileged", 0, NULL, flag_holds, .data = "false" },
	{ 0 },
};

enum {
	SAID_MAX = 500
};

struct said {
	pthread_mutex_t lock;
	char text[SAID_MAX];
	size_t len;
};

struct session {
	const struct exec_options *options;
	struct state state;
	struct exec_context exec;
	const char *id;
	int caller;
	struct said *said; /* a health check's output is kept here */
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

static void on_output(void *context, int stream, const char *bytes, size_t len)
{
	struct said *said = ((struct session *)context)->said;

	(void)stream;
	pthread_mutex_lock(&said->lock);
	len = MIN(len, SAID_MAX - said->len);
	memcpy(said->text + said->len, bytes, len);
	said->len += len;
	pthread_mutex_unlock(&said->lock);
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
	launch->renames_id = exec->renames_id;
	launch->tied = true;
	launch->native = exec->native;
	launch->preserve_fds = options->preserve_fds;
	if (session->said) {
		supervision.log = on_output;
		supervision.timeout_ms = exec->health.timeout_ms;
		supervision.stop_signal = SIGKILL;
		supervision.muted = MUTE_OUTPUT;
		supervision.keep_stdio = supervision.output.redact = true;
	}
	return supervise(&supervision, err);
}

static int join_detached(struct arena *arena, struct session *session, struct err *err)
{
	TRY(container_new_id(arena, &session->id, err));
	session->caller = detach_begin(err);
	TRY(session->caller);
	int r = detach_leave(err);
	auto_fd int input = r == 0 &&session->options->interactive ? r = detach_open_stdin(err) : -1;

	if (r >= 0)
		r = join(session, err);
	if (r < 0)
		detach_failed(&session->caller, err);
	return r;
}

/* ARENA is for the config, which the process still needs when it has forgotten the flags and the secrets. */
static int prepare(struct arena *arena, const struct invocation *call, struct session *session)
{
	const struct strlist *words = &call->arguments.words;

	struct state *state = &session->state;
	struct err *err = call->err;

	int taken = choose_first(call, state);

	TRY(taken);
	size_t skip = (size_t)taken + (words->len > (size_t)taken + 1 && streq(words->items[taken], "--"));

	if (skip == words->len && !session->said)
		return err_msg(err, EINVAL, "no command given");
	TRY(container_must_run(state, err));
	if (container_is_paused(state)) {
		err_msg(err, EBUSY, "container %s is paused", state->name);
		return err_remedy(err, "run 'hedgerow unpause %s'", state->name);
	}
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
	.summary = "Run a command in a running container, under the same confinement",
	.flags = { flags, latest_flags }, .options_size = sizeof(struct exec_options), .stop_at_word = true,
	.min_words = 1, .max_words = ANY_WORDS, .run = run);

static int run_check(struct arena *arena, struct session *session, struct health_result *result,
		     struct err *err)
{
	const struct strlist *test = &session->exec.health.test;
	struct strlist *args = &session->exec.config.process.args, rest = { test->items + 1, test->len - 1 };
	struct said *said = session->said;
	char *output = arena_alloc(arena, 4 * SAID_MAX + 8);

	*args = (struct strlist){ 0 };
	if (streq(test->items[0], "CMD-SHELL"))
		strlist_add_all(arena, args,
				(const char *[]){ "/bin/sh", "-c", strlist_join(arena, &rest, " "), NULL });
	else
		*args = rest;
	result->start = state_time_text(arena, state_now());
	int r = join(session, err);

	/* A check that could not even be tried says nothing of the container. */
	TRY(r < 0 && !err->status ? r : 0);
	if (r < 0)
		on_output(session, STDERR_FILENO, err->cause, strlen(err->cause));
	text_escape(output, 4 * SAID_MAX + 8, said->text,
		    said->len - (said->len && said->text[said->len - 1] == '\n'));
	*result = (struct health_result){ result->start, state_time_text(arena, state_now()), output,
					  r < 0 ? err->status : r };
	return 0;
}

static int check_health(const struct invocation *call)
{
	struct session session = { call->options, STATE_INIT, .caller = -1,
				   .said = &(struct said){ PTHREAD_MUTEX_INITIALIZER } };
	const struct health_check *check = &session.exec.health;
	auto_arena struct arena arena = { 0 };
	struct health_result result;
	struct health health;

	TRY(prepare(&arena, call, &session));
	if (!check->test.len)
		return err_msg(call->err, EINVAL, "container %s has no health check", session.state.name);
	TRY(run_check(&arena, &session, &result, call->err));
	/* A check that ended or was paused with its container did not fail. */
	auto_fd int first = state_find_process(&session.state, &session.state.process);

	if (first < 0 || container_has_order(&session.state, ORDER_STOP) ||
	    container_is_paused(&session.state))
		return err_msg(call->err, ESRCH, "container %s is stopping, or paused", session.state.name);
	TRY(health_note(&arena, &session.state, check, result, &health, call->err));
	if (streq(health.status, "unhealthy") && check->on_failure)
		container_act_on_illness(&session.state, check->on_failure);
	return result.exit_code && puts("unhealthy") >= 0;
}

COMMAND(healthcheck, .name = "healthcheck run", .usage = "CONTAINER",
	.summary = "Run a container's health check now, and exit 1 if it fails",
	.options_size = sizeof(struct exec_options), .min_words = 1, .max_words = 1, .run = check_health);
