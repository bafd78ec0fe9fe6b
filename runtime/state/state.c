#include "runtime/state/state.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "rootfs-tools/store/owner.h"
#include "runtime/state/codec.h"
#include "spec/doc/json.h"

#define STATE_FILE "state.json"

enum {
	STATE_BYTES_MAX = 32 << 20,
	/* Root's containers run under other ids, which must pass through to their own folders. */
	FOLDER_MODE = 0711,
};

const char *state_boot_id(void)
{
	static char text[37];

	if (!text[0]) {
		auto_fd int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

		if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
			return NULL;
	}
	return text;
}

static int open_folder(int dir, const char *path)
{
	return openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int lock_folder(int dir, const char *path, struct err *err)
{
	return TEMP_FAILURE_RETRY(flock(dir, LOCK_EX)) < 0 ? err_set(err, errno, "lock %s", path) : 0;
}

/* Under the root's lock, a folder without a state file is what a killed process left. */
static int lock_root(const char *root, struct err *err)
{
	auto_fd int dir = open_folder(AT_FDCWD, root);

	if (dir < 0)
		return err_set(err, errno, "open %s", root);
	TRY(lock_folder(dir, root, err));
	return fd_take(&dir);
}

static int remove_if_debris(int root, const char *id, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist drafts = { 0 };
	int r;

	/* ROOT is the user's word, and may hold what was never ours. */
	dir_each(entry, root, id, O_NOFOLLOW, r) {
		if (!text_after(entry.name, STATE_FILE "."))
			return 0;
		vec_push(&arena, &drafts, path_join(&arena, id, entry.name));
	}
	if (r == -ENOENT || r == -ENOTDIR || r == -ELOOP || r == -EACCES)
		return 0;
	if (r < 0)
		return err_set(err, -r, "list %s", id);
	vec_each(draft, &drafts)
		unlinkat(root, *draft, 0);
	return unlinkat(root, id, AT_REMOVEDIR) < 0 ? err_set(err, errno, "remove %s", id) : 0;
}

int state_check_id(const char *id, struct err *err)
{
	size_t len = strspn(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-.");

	if (len && len <= STATE_ID_MAX && !id[len] && id[0] != '.' && id[0] != '-')
		return 0;
	err_msg(err, EINVAL, "invalid container id or name '%s'", id);
	return err_remedy(err, "use at most %d letters, digits and _+-. and start with neither . nor -",
			  STATE_ID_MAX);
}

static int create_folder(int root, struct state *state, struct err *err)
{
	TRY(remove_if_debris(root, state->id, err));
	if (mkdirat(root, state->id, FOLDER_MODE) < 0)
		return errno == EEXIST ? err_msg(err, EEXIST, "container %s already exists", state->id)
				       : err_set(err, errno, "create %s", state->path);
	state->dir = open_folder(root, state->id);
	int r = state->dir < 0 ? err_set(err, errno, "open %s", state->path)
			       : lock_folder(state->dir, state->path, err);

	if (r == 0 && fchmod(state->dir, FOLDER_MODE) < 0)
		r = err_set(err, errno, "set the mode of %s", state->path);
	if (r == 0)
		r = state_save(state, err);
	if (r < 0) {
		fd_close(&state->dir);
		unlinkat(root, state->id, AT_REMOVEDIR);
	}
	return r;
}

int state_take_over(struct state *state, struct err *err)
{
	state->boot_id = state_boot_id();
	if (!state->boot_id)
		return err_set(err, errno, "read the machine's boot id");
	return state_note_process(&state->owner, getpid(), err);
}

int state_create(struct arena *arena, const char *root, struct state *state, struct err *err)
{
	state->dir = -1;
	TRY(state_check_id(state->id, err));
	state->path = path_join(arena, root, state->id);
	state->created_ns = state_now();
	TRY(state_take_over(state, err));
	TRY(dir_create(AT_FDCWD, root, FOLDER_MODE, err));
	auto_fd int dir = lock_root(root, err);

	return dir < 0 ? dir : create_folder(dir, state, err);
}

static int read_failed(const char *id, int code, struct err *err)
{
	if (code == ENOENT || code == ENOTDIR)
		return err_msg(err, ENOENT, "container %s does not exist", id);
	return err_set(err, code, "read the state of container %s", id);
}

static int read_state(struct arena *arena, struct state *state, struct err *err)
{
	struct state fresh = { .id = state->id, .path = state->path, .dir = state->dir };
	const char *name = path_join(arena, state->path, STATE_FILE);
	struct bytes text;
	struct doc *root;

	if (file_read(arena, state->dir, STATE_FILE, STATE_BYTES_MAX, &text, err) < 0)
		return read_failed(state->id, err->code, err);
	TRY(json_parse(arena, name, text, &root, err));
	TRY(state_from_doc(arena, name, root, &fresh, err));
	fresh.id = state->id;
	*state = fresh;
	return 0;
}

int state_open(struct arena *arena, const char *root, const char *id, struct state *state, struct err *err)
{
	*state = (struct state){ .id = id, .path = path_join(arena, root, id), .dir = -1 };
	TRY(state_check_id(id, err));
	state->dir = open_folder(AT_FDCWD, state->path);
	int r = state->dir < 0 ? read_failed(id, errno, err) : read_state(arena, state, err);

	if (r < 0)
		fd_close(&state->dir);
	return r;
}

int state_lock(struct arena *arena, struct state *state, struct err *err)
{
	TRY(lock_folder(state->dir, state->path, err));
	int r = read_state(arena, state, err);

	if (r < 0)
		state_unlock(state);
	return r;
}

void state_unlock(const struct state *state)
{
	if (state->dir >= 0)
		flock(state->dir, LOCK_UN);
}

void state_close(struct state *state)
{
	state_unlock(state);
	fd_close(&state->dir);
}

int state_save(const struct state *state, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct bytes text = json_format(&arena, state_to_doc(&arena, state), false);

	if (file_replace(state->dir, STATE_FILE, text, 0600, err) < 0)
		return err_prefix(err, "%s", state->path);
	return 0;
}

int state_remove(const char *root, const char *id, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *path = path_join(&arena, root, id), *file = path_join(&arena, path, STATE_FILE);
	struct strlist names = { 0 };

	TRY(state_check_id(id, err));
	auto_fd int folder = open_folder(AT_FDCWD, path);

	if (access(file, F_OK) == 0)
		TRY(dir_list(&arena, path, &names, err));
	vec_each(name, &names)
		if (!streq(*name, STATE_FILE))
			TRY(owner_remove_tree(folder, *name, err));
	auto_fd int dir = lock_root(root, err);

	if (dir < 0)
		return dir == -ENOENT ? 0 : dir;
	if (names.len && unlink(file) < 0 && errno != ENOENT)
		return err_set(err, errno, "remove %s", file);
	return remove_if_debris(dir, id, err);
}

int state_sweep(const char *root, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist ids = { 0 };

	TRY(dir_list(&arena, root, &ids, err));
	vec_each(id, &ids) {
		if (access(arena_printf(&arena, "%s/%s/" STATE_FILE, root, *id), F_OK) == 0 ||
		    errno != ENOENT)
			continue;
		auto_fd int dir = lock_root(root, err);

		TRY(dir);
		TRY(remove_if_debris(dir, *id, err));
	}
	return 0;
}

static int by_age(const void *a, const void *b)
{
	const struct state *first = a, *second = b;

	return (first->created_ns > second->created_ns) - (first->created_ns < second->created_ns);
}

int state_list(struct arena *arena, const char *root, struct states *states, struct err *err)
{
	struct strlist ids = { 0 };

	*states = (struct states){ 0 };
	TRY(dir_list(arena, root, &ids, err));
	vec_each(id, &ids) {
		struct state state;
		struct err problem;

		if (state_check_id(*id, &problem) < 0)
			continue;
		if (state_open(arena, root, *id, &state, &problem) == 0) {
			fd_close(&state.dir);
			vec_push(arena, states, state);
		} else if (problem.code != ENOENT) {
			err_report(&problem);
		}
	}
	if (states->len)
		qsort(states->items, states->len, sizeof(struct state), by_age);
	return 0;
}

int state_note_process(struct state_process *process, pid_t pid, struct err *err)
{
	int r = process_start_time(pid, &process->start_time);

	if (r < 0)
		return err_set(err, -r, "read the start time of process %d", pid);
	process->pid = pid;
	return 0;
}

int state_find_process(const struct state *state, const struct state_process *process)
{
	const char *boot = state_boot_id();

	if (!boot)
		return err_negative(errno);
	if (!state->boot_id || !streq(state->boot_id, boot) || process->pid > INT32_MAX)
		return -ESRCH;
	return process_find((pid_t)process->pid, process->start_time);
}

enum state_status state_status(const struct state *state)
{
	if (state->status == STATE_STOPPED)
		return STATE_STOPPED;
	auto_fd int pidfd =
		state_find_process(state, state->status == STATE_CREATING ? &state->owner : &state->process);

	/* Any other failure proves nothing, and what counts as stopped may be removed. */
	return pidfd == -ESRCH ? STATE_STOPPED : state->status;
}

uint64_t state_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

const char *state_time_text(struct arena *arena, uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_SECOND);
	struct tm parts;
	char text[32];

	if (!ns || !gmtime_r(&seconds, &parts) || !strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &parts))
		return "0001-01-01T00:00:00Z";
	return arena_printf(arena, "%s.%09uZ", text, (unsigned)(ns % NS_PER_SECOND));
}
