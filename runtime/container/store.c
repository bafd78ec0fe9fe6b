#include "runtime/container/store.h"

#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/user.h"
#include "rootfs-tools/store/store.h"
#include "runtime/container/events.h"
#include "runtime/container/internal.h"
#include "runtime/state/recipe.h"
#include "runtime/state/volumes.h"

enum {
	LAST_PROCESS_MS = 2000,
};

const char *container_root(struct arena *arena)
{
	return path_join(arena, user_dir_path(arena, USER_DIR_DATA), "containers");
}

bool container_watch_is_over(int watch)
{
	struct flock lock = { .l_type = F_RDLCK };

	return watch < 0 || fcntl(watch, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK;
}

static bool supervised(const struct state *state)
{
	auto_fd int owner = state_find_process(state, &state->owner);
	auto_fd int file = owner == -ESRCH ? container_watch(state) : -1;

	return owner != -ESRCH || !container_watch_is_over(file);
}

/* Without its recipe and its pin, what a kill leaves of it cannot be started or committed. */
int container_erase(const struct state *state, bool volumes, struct err *err)
{
	auto_arena struct arena arena = { 0 };

	if (state->startable)
		unlinkat(state->dir, RECIPE_FILE, 0);
	if (volumes && state->image)
		TRY(volumes_remove_anonymous(state->id, err));
	if (state->image)
		unlinkat(state->dir, STORE_PIN, 0);
	TRY(state_remove(container_root(&arena), state->id, err));
	if (state->startable)
		events_post(state, "remove", NULL);
	return 0;
}

int container_remove(const struct state *state, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_state struct state now = STATE_INIT;
	int r = state_open(&arena, container_root(&arena), state->id, &now, err)
			?: state_lock(&arena, &now, err);

	if (r < 0)
		return r == -ENOENT ? 0 : r;
	if (container_is_idle(&now) || !supervised(&now))
		return container_erase(&now, now.auto_remove, err);
	return err_msg(err, EBUSY,
		       "cannot remove container %s as it is running - running or paused containers cannot be "
		       "removed without force: container state improper",
		       state->id);
}

/* Another run may have put its own id there since. */
static void remove_cidfile(const struct state *state)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int folder = open_no_links(AT_FDCWD, path_parent(&arena, state->cidfile), O_PATH, 0);
	auto_fd int file = open_no_links(folder, basename(state->cidfile), O_RDONLY | O_NONBLOCK, 0);
	struct bytes text;

	if (file_read_fd(&arena, file, "", CONTAINER_ID_LEN, &text, &(struct err){ 0 }) == 0 &&
	    streq(text.data, state->id))
		unlinkat(folder, basename(state->cidfile), 0);
}

/* One that never ran is kept only if create made it. */
int container_store_end(struct state *state, bool locked, struct err *err)
{
	bool created = !state->started_ns && state->kept_unstarted;

	if (state->control_path)
		unlink(state->control_path);
	state->control_path = NULL;
	state->cgroup = (struct cgroup){ 0 };
	if (state->status == STATE_RUNNING) {
		state->finished_ns = state_now();
		events_post(state, "died", NULL);
	}
	state->status = created ? STATE_CREATED : STATE_STOPPED;
	if (created || (state->started_ns && !state->auto_remove))
		return locked ? state_save(state, err) : container_save(state, err);
	if (!state->started_ns && state->cidfile)
		remove_cidfile(state);
	TRY(container_erase(state, true, err));
	return 1;
}

static unsigned char read_status(int watch)
{
	unsigned char status;

	return pread(watch, &status, 1, 0) == 1 ? status : STATUS_KILLED;
}

static int clear_up(struct arena *arena, struct state *listed, struct err *err)
{
	auto_state struct state state = STATE_INIT;

	TRY(state_open(arena, container_root(arena), listed->id, &state, err));
	TRY(state_lock(arena, &state, err));
	bool orphaned = !container_is_idle(&state) && !supervised(&state);
	auto_fd int process = orphaned ? state_find_process(&state, &state.process) : -1;
	int r = 0;

	if (process >= 0 && process_signal(process, SIGKILL) == 0)
		process_ended(process, LAST_PROCESS_MS);
	if (orphaned) {
		if (cgroup_remove(&state.cgroup, err) < 0)
			err_report(err);
		auto_fd int watch = container_watch(&state);

		state.exit_code = (struct opt_int){ true, read_status(watch) };
		if (state.exit_code.value == STATUS_KILLED)
			state.error = "its supervisor was killed, or the machine restarted";

		r = container_store_end(&state, true, err);
	}
	*listed = state;
	listed->dir = -1;
	return r;
}

int container_list(struct arena *arena, struct states *states, struct err *err)
{
	struct states stored;

	*states = (struct states){ 0 };
	TRY(state_sweep(container_root(arena), err));
	TRY(state_list(arena, container_root(arena), &stored, err));
	vec_each(state, &stored) {
		struct err problem;
		int r = container_is_idle(state) || supervised(state) ? 0 : clear_up(arena, state, &problem);

		if (r < 0 && r != -ENOENT)
			err_report(&problem);
		if (!state->name)
			state->name = state->id;
		if (r != 1 && r != -ENOENT)
			vec_push(arena, states, *state);
	}
	return 0;
}

int container_pick(const struct states *states, const char *word, struct state *picked, struct err *err)
{
	unsigned matches = 0;

	vec_each(state, states) {
		bool named = streq(state->name, word);

		if (!named && !(*word && text_after(state->id, word)))
			continue;
		*picked = *state;
		matches++;
		if (named)
			return 0;
	}
	if (matches == 1)
		return 0;
	if (matches) {
		err_msg(err, EINVAL, "%u containers have an id that starts with %s", matches, word);
		return err_remedy(err, "give more of the id");
	}
	return err_msg(err, ENOENT, "no container with name or ID \"%s\" found: no such container", word);
}

int container_find(struct arena *arena, const char *word, struct state *state, struct err *err)
{
	struct states states;

	return container_list(arena, &states, err) ?: container_pick(&states, word, state, err);
}

int container_open(struct arena *arena, const char *word, struct state *state, struct err *err)
{
	TRY(container_find(arena, word, state, err));
	state->dir = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return state->dir < 0 ? err_set(err, errno, "open container %s", word) : 0;
}

int container_must_run(const struct state *state, struct err *err)
{
	if (state->status == STATE_RUNNING)
		return 0;
	return err_msg(err, ESRCH, "container %s is not running%s", state->name,
		       container_is_idle(state) ? "" : " yet");
}

static int pick_here(struct arena *arena, const struct states *states, struct state *picked, struct err *err)
{
	auto_free char *cwd = getcwd(NULL, 0);
	struct strlist names = { 0 };

	if (!cwd)
		return err_set(err, errno, "find the current folder");
	vec_each(state, states) {
		if (container_is_idle(state) || !state->workspace || !path_within(cwd, state->workspace))
			continue;
		/* A run in a folder further up belongs to another project. */
		if (names.len && strlen(state->workspace) < strlen(picked->workspace))
			continue;
		if (names.len && !streq(state->workspace, picked->workspace))
			names = (struct strlist){ 0 };
		vec_push(arena, &names, state->name);
		*picked = *state;
	}
	if (names.len == 1)
		return 0;
	if (names.len)
		err_msg(err, EINVAL, "%zu runs are live in this workspace: %s", names.len,
			strlist_join(arena, &names, ", "));
	else
		err_msg(err, ESRCH, "no run is live in this workspace");
	return err_remedy(err, "name one first; 'hedgerow ps' lists them");
}

int container_find_live(struct arena *arena, const char *word, struct state *state, struct err *err)
{
	struct states states;

	TRY(container_list(arena, &states, err));
	TRY(word ? container_pick(&states, word, state, err) : pick_here(arena, &states, state, err));
	/* The program may ask for a change, through someone outside, before its start is stored. */
	return container_is_idle(state) ? container_must_run(state, err) : 0;
}

bool container_ended(const struct state *state, int timeout_ms)
{
	auto_fd int owner = state_find_process(state, &state->owner);

	if (owner >= 0)
		return process_ended(owner, timeout_ms);
	if (supervised(state))
		poll(NULL, 0, timeout_ms);
	return !supervised(state);
}

int container_watch(const struct state *state)
{
	auto_arena struct arena arena = { 0 };
	int file = open(path_join(&arena, state->path, EXIT_FILE), O_RDONLY | O_CLOEXEC);

	return file < 0 ? -errno : file;
}

/* Its supervisor then stays, and has put a new file in WATCH's place. */
static bool starts_again(const struct state *state, int watch)
{
	auto_fd int now = container_watch(state);
	struct stat one, other;

	return fstat(watch, &one) == 0 && fstat(now, &other) == 0 && !same_file(&one, &other);
}

int container_wait(const struct state *state, int watch, struct err *err)
{
	if (container_is_idle(state))
		return (int)state->exit_code.value;
	if (watch < 0)
		return err_set(err, -watch, "wait for container %s", state->name);
	if (TEMP_FAILURE_RETRY(fcntl(watch, F_SETLKW, &(struct flock){ .l_type = F_RDLCK })) < 0)
		return err_set(err, errno, "wait for container %s", state->name);
	if (!starts_again(state, watch))
		container_ended(state, LAST_PROCESS_MS);
	return read_status(watch);
}
