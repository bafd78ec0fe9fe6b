#include "runtime/container/store.h"

#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/user.h"

/*
 * The supervisor holds a record lock on this file and leaves the exit status in it. Unlike a pid, the lock
 * means the same in another pid namespace or on another machine that shares the home, and no fork inherits
 * it.
 */
#define EXIT_FILE "exit"
#define NAMES_LOCK ".names"

enum {
	STATUS_KILLED = 128 + SIGKILL,
	LAST_PROCESS_MS = 2000,
};

const char *container_root(struct arena *arena)
{
	return path_join(arena, user_dir_path(arena, USER_DIR_DATA), "containers");
}

static bool supervised(const struct state *state)
{
	auto_fd int owner = state_find_process(state, &state->owner);
	auto_fd int file = owner == -ESRCH ? container_watch(state) : -1;
	struct flock lock = { .l_type = F_RDLCK };

	return owner != -ESRCH || (file >= 0 && fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK);
}

int container_remove(const struct state *state, struct err *err)
{
	auto_arena struct arena arena = { 0 };

	return state_remove(container_root(&arena), state->id, err);
}

/* Another run may have put its own id there since. */
static void remove_cidfile(const struct state *state)
{
	auto_arena struct arena arena = { 0 };
	struct bytes text;
	struct err ignored;

	if (state->cidfile &&
	    file_read(&arena, AT_FDCWD, state->cidfile, CONTAINER_ID_LEN, &text, &ignored) == 0 &&
	    streq(text.data, state->id))
		unlink(state->cidfile);
}

/* Returns 1 if the container is gone. With no `start` command, one that never ran is of no use. */
static int store_end(struct state *state, struct err *err)
{
	if (state->control_path)
		unlink(state->control_path);
	state->control_path = NULL;
	state->cgroup = (struct cgroup){ 0 };
	state->status = STATE_STOPPED;
	state->finished_ns = state_now();
	if (state->started_ns && !state->auto_remove)
		return state_save(state, err);
	if (!state->started_ns)
		remove_cidfile(state);
	TRY(container_remove(state, err));
	return 1;
}

static bool write_status(int claim, unsigned char status)
{
	return pwrite(claim, &status, 1, 0) == 1;
}

static unsigned char read_status(int watch)
{
	unsigned char status;

	return pread(watch, &status, 1, 0) == 1 ? status : STATUS_KILLED;
}

int container_retire(struct state *state, int claim, struct err *err)
{
	int r = write_status(claim, (unsigned char)state->exit_code.value)
			? 0
			: err_set(err, errno, "store the exit status");

	TRY(store_end(state, err));
	return r;
}

static int clear_up(struct arena *arena, struct state *listed, struct err *err)
{
	auto_state struct state state = STATE_INIT;

	TRY(state_open(arena, container_root(arena), listed->id, &state, err));
	TRY(state_lock(arena, &state, err));
	auto_fd int process = state_find_process(&state, &state.process);
	int r = 0;

	if (process >= 0 && process_signal(process, SIGKILL) == 0)
		process_ended(process, LAST_PROCESS_MS);
	if (state.status != STATE_STOPPED) {
		if (cgroup_remove(&state.cgroup, err) < 0)
			err_report(err);
		auto_fd int watch = container_watch(&state);

		state.exit_code = (struct opt_int){ true, read_status(watch) };
		if (state.exit_code.value == STATUS_KILLED)
			state.error = "its supervisor was killed, or the machine restarted";
		r = store_end(&state, err);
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
		int r = state->status == STATE_STOPPED || supervised(state)
				? 0
				: clear_up(arena, state, &problem);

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
	err_msg(err, ENOENT, "no such container: %s", word);
	return err_remedy(err, "'hedgerow ps -a' lists them");
}

int container_open(struct arena *arena, const char *word, struct state *state, struct err *err)
{
	struct states states;

	TRY(container_list(arena, &states, err));
	TRY(container_pick(&states, word, state, err));
	state->dir = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return state->dir < 0 ? err_set(err, errno, "open container %s", word) : 0;
}

int container_must_run(const struct state *state, struct err *err)
{
	if (state->status == STATE_RUNNING)
		return 0;
	return err_msg(err, ESRCH, "container %s is not running%s", state->name,
		       state->status == STATE_STOPPED ? "" : " yet");
}

bool container_works_in(const struct state *state, const char *folder)
{
	return state->workspace && path_within(folder, state->workspace);
}

static int pick_here(struct arena *arena, const struct states *states, struct state *picked, struct err *err)
{
	auto_free char *cwd = getcwd(NULL, 0);
	struct strlist names = { 0 };

	if (!cwd)
		return err_set(err, errno, "find the current folder");
	vec_each(state, states) {
		if (state->status == STATE_STOPPED || !container_works_in(state, cwd))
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
	return state->status == STATE_STOPPED ? container_must_run(state, err) : 0;
}

static int free_name(struct arena *arena, const char *name, struct err *err)
{
	struct states states;

	TRY(container_list(arena, &states, err));
	vec_each(state, &states) {
		if (!streq(state->name, name))
			continue;
		/* A run on the host's files leaves only its log. */
		if (state->status == STATE_STOPPED && !state->image)
			return container_remove(state, err);
		err_msg(err, EEXIST, "the container name %s is already in use by %.12s", name, state->id);
		return err_remedy(err, "choose another, or remove that container with 'hedgerow rm %s%s'",
				  state->status == STATE_STOPPED ? "" : "-f ", name);
	}
	return 0;
}

static int lock_names(const char *root, struct arena *arena, struct err *err)
{
	TRY(dir_create(AT_FDCWD, root, 0711, err));
	auto_fd int lock = open(path_join(arena, root, NAMES_LOCK), O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
		return err_set(err, errno, "lock %s", root);
	return fd_take(&lock);
}

int container_claim(struct arena *arena, struct state *state, struct err *err)
{
	auto_arena struct arena scratch = { 0 };
	const char *root = container_root(arena);
	/* A plain run comes here already running. Its name is made from its id, so it looks at no other. */
	bool chosen = state->status == STATE_CREATING;
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);
	auto_fd int names = data >= 0 && chosen ? lock_names(root, &scratch, err) : -1;
	struct err ignored;

	TRY(data);
	if (chosen)
		TRY(names < 0 ? names : free_name(&scratch, state->name, err));
	TRY(state_create(arena, root, state, err));
	auto_fd int claim = openat(state->dir, EXIT_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	state_unlock(state);
	/* Written now, it has its place even if the disk fills, and is right if we are killed. */
	if (claim >= 0 && fcntl(claim, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0 &&
	    write_status(claim, STATUS_KILLED))
		return fd_take(&claim);
	int r = err_set(err, errno, "claim %s", state->path);

	container_remove(state, &ignored);
	state_close(state);
	return r;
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

int container_wait(const struct state *state, int watch, struct err *err)
{
	if (state->status == STATE_STOPPED)
		return (int)state->exit_code.value;
	if (watch < 0)
		return err_set(err, -watch, "wait for container %s", state->name);
	if (TEMP_FAILURE_RETRY(fcntl(watch, F_SETLKW, &(struct flock){ .l_type = F_RDLCK })) < 0)
		return err_set(err, errno, "wait for container %s", state->name);
	container_ended(state, LAST_PROCESS_MS);
	return read_status(watch);
}
