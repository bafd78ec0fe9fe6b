#include "runtime/container/again.h"

#include <signal.h>
#include <sys/file.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/container/stop.h"

#define DENIED_FILE "denied"

enum {
	FIRST_PAUSE_MS = 100,
	LONGEST_PAUSE_MS = 60000,
	LOOK_MS = 100,
	STEADY_SECONDS = 10,
	DENIED_MAX = 16 << 20,
};

bool again_is_due(const struct state *state, const struct podman_options *options)
{
	if (!state->startable || container_has_order(state, ORDER_STOP))
		return false;
	if (options->restart == RESTART_ON_FAILURE && state->exit_code.value &&
	    (!options->restart_limit || state->restarts < options->restart_limit))
		return true;
	return options->restart > RESTART_ON_FAILURE || container_has_order(state, ORDER_AGAIN);
}

static sigset_t ending_signals(void)
{
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGINT);
	return ending;
}

void again_hold_signals(const struct podman_options *options)
{
	sigset_t ending = ending_signals();

	if (options->restart)
		sigprocmask(SIG_BLOCK, &ending, NULL);
}

bool again_pause(const struct state *state, uint64_t *pause_ms)
{
	bool steady = state->finished_ns - state->started_ns > STEADY_SECONDS * 1000000000ULL, go_on = true;
	sigset_t ending = ending_signals(), before;

	*pause_ms = steady || !*pause_ms ? FIRST_PAUSE_MS : MIN(2 * *pause_ms, LONGEST_PAUSE_MS);
	sigprocmask(SIG_BLOCK, &ending, &before);
	for (uint64_t end = now_ms() + *pause_ms;
	     go_on && now_ms() < end && !container_has_order(state, ORDER_AGAIN);)
		go_on = sigtimedwait(&ending, NULL, &(struct timespec){ 0, LOOK_MS * 1000000L }) < 0 &&
			!container_has_order(state, ORDER_STOP);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return go_on;
}

static int read_denied(struct arena *arena, const struct state *state, struct strlist *rules, struct err *err)
{
	struct bytes text = { "" };
	int r = file_read(arena, AT_FDCWD, path_join(arena, state->path, DENIED_FILE), DENIED_MAX, &text,
			  err);

	TRY(r == -ENOENT ? 0 : r);
	*err = (struct err){ 0 };
	*rules = strlist_split(arena, r < 0 ? "" : text.data, '\n');
	return 0;
}

int again_adjust(struct arena *arena, const struct state *state, struct request *request, struct err *err)
{
	struct podman_options *options = &request->podman;
	bool open = state->review && access(path_join(arena, state->review, "copy"), F_OK) == 0;
	struct strlist denied;

	request->policy.image = state->image_id;
	request->policy.filesystem.changes =
		state->review ? CHANGES_REVIEW : request->policy.filesystem.changes;
	request->from = open ? strrchr(state->review, '/') + 1 : NULL;
	options->pull = state->image_id ? PULL_NEVER : PULL_MISSING;
	options->preserve_fds = 0;
	options->remove = state->auto_remove;
	TRY(read_denied(arena, state, &denied, err));
	vec_each(rule, &denied)
		TRY(policy_apply(arena, &request->policy, "network.deny", *rule, "hedgerow deny", err));
	return 0;
}

int container_note_rule(const struct state *state, bool allow, const char *rule, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist before, after = { 0 };

	if (!state->image && !state->detached)
		return 0;
	auto_fd int folder = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 || TEMP_FAILURE_RETRY(flock(folder, LOCK_EX)) < 0)
		return err_set(err, errno, "lock %s", state->path);
	TRY(read_denied(&arena, state, &before, err));
	vec_each(each, &before)
		if (!streq(*each, rule))
			vec_push(&arena, &after, *each);
	if (!allow)
		vec_push(&arena, &after, rule);
	const char *text = strlist_join(&arena, &after, "\n");

	return after.len == before.len
		       ? 0
		       : file_replace(folder, DENIED_FILE, (struct bytes){ text, strlen(text) }, 0600, err);
}
