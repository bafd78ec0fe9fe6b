/* A supervisor's hold on its container, and on its name. */
#include <sys/file.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/container/events.h"
#include "runtime/container/internal.h"
#include "runtime/container/stop.h"
#include "runtime/state/recipe.h"

#define NAMES_LOCK ".names"

static bool write_status(int claim, unsigned char status)
{
	return pwrite(claim, &status, 1, 0) == 1;
}

static int free_name(struct arena *arena, const char *name, struct container_store *store, struct err *err)
{
	struct states states;

	TRY(container_list(arena, &states, err));
	vec_each(state, &states) {
		if (!streq(state->name, name) || container_will_replace(store, state))
			continue;
		/* A run on the host's files leaves only its log. */
		if (state->status == STATE_STOPPED && !state->image)
			return container_remove(state, err);
		err_msg(err, EEXIST, "the container name %s is already in use by %.12s", name, state->id);
		return err_remedy(err, "choose another, or remove that container with 'hedgerow rm %s%s'",
				  container_is_idle(state) ? "" : "-f ", name);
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

static int make_claim(int dir, const char *name)
{
	auto_fd int claim = openat(dir, name, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	/* Written now, it has its place even if the disk fills, and is right if we are killed. */
	if (claim < 0 || fcntl(claim, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0 ||
	    !write_status(claim, STATUS_KILLED))
		return err_negative(errno);
	return fd_take(&claim);
}

/* Those who wait for the last start keep its file. */
static int replace_claim(const struct state *state, struct err *err)
{
	auto_fd int claim = make_claim(state->dir, EXIT_FILE ".new");

	if (claim < 0 || renameat(state->dir, EXIT_FILE ".new", state->dir, EXIT_FILE) < 0)
		return err_set(err, claim < 0 ? -claim : errno, "claim %s", state->path);
	return fd_take(&claim);
}

int container_renew_claim(const struct state *state, int *claim, struct err *err)
{
	int next = replace_claim(state, err);

	TRY(next);
	write_status(*claim, (unsigned char)state->exit_code.value);
	close(*claim);
	*claim = next;
	return 0;
}

static int reclaim(struct state *state, struct err *err)
{
	if (!container_is_idle(state))
		return -EALREADY;
	if (faccessat(state->dir, RECIPE_FILE, F_OK, 0) < 0)
		return err_msg(err, ENOENT, "container %s is being removed", state->name);
	auto_fd int claim = replace_claim(state, err);

	TRY(claim);
	TRY(state_take_over(state, err));
	container_clear_orders(state);
	state->status = STATE_CREATING;
	state->process = (struct state_process){ 0 };
	state->restarts = 0;
	state->starts = MAX(state->starts, state->started_ns != 0) + 1;
	TRY(state_save(state, err));
	return fd_take(&claim);
}

int container_reclaim(struct arena *arena, struct state *state, struct err *err)
{
	TRY(state_lock(arena, state, err));
	int claim = reclaim(state, err);

	state_unlock(state);
	return claim;
}

int container_rename(struct arena *arena, const char *word, const char *name, struct err *err)
{
	auto_state struct state state = STATE_INIT;

	TRY(state_check_id(name, err));
	TRY(container_open(arena, word, &state, err));
	if (streq(state.name, name))
		return 0;
	auto_fd int names = lock_names(container_root(arena), arena, err);

	TRY(names);
	TRY(free_name(arena, name, NULL, err));
	TRY(state_lock(arena, &state, err));
	state.name = name;
	TRY(state_save(&state, err));
	events_post(&state, "rename", NULL);
	return 0;
}

int container_claim(struct arena *arena, struct state *state, struct container_store *store, struct err *err)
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
		TRY(names < 0 ? names : free_name(&scratch, state->name, store, err));
	TRY(state_create(arena, root, state, err));
	int claim = make_claim(state->dir, EXIT_FILE);

	state_unlock(state);
	if (claim >= 0)
		return claim;
	int r = err_set(err, -claim, "claim %s", state->path);

	container_erase(state, false, &ignored);
	state_close(state);
	return r;
}

int container_save(struct state *state, struct err *err)
{
	static char name[STATE_ID_MAX + 1];
	auto_arena struct arena arena = { 0 };
	struct state stored = *state;

	TRY(state_lock(&arena, &stored, err));
	if (stored.name && !streq(stored.name, state->name) &&
	    snprintf(name, sizeof(name), "%s", stored.name) > 0)
		state->name = name;
	int r = state_save(state, err);

	state_unlock(state);
	return r;
}

int container_retire(struct state *state, int claim, struct err *err)
{
	int r = write_status(claim, (unsigned char)state->exit_code.value)
			? 0
			: err_set(err, errno, "store the exit status");

	TRY(container_store_end(state, false, err));
	return r;
}
