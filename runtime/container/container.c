#include "runtime/container/container.h"

#include <sys/random.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "runtime/container/again.h"
#include "runtime/container/bound.h"
#include "runtime/container/detach.h"
#include "runtime/container/events.h"
#include "runtime/container/internal.h"
#include "runtime/container/stop.h"
#include "runtime/container/summary.h"
#include "runtime/trust/typed_path.h"

static bool is_plain(const struct request *request)
{
	const struct podman_options *podman = &request->podman;

	return !request_has_image(request) && !podman->name && !podman->detach && !podman->cidfile;
}

int container_new_id(struct arena *arena, const char **id, struct err *err)
{
	unsigned char bytes[CONTAINER_ID_LEN];
	char *text = arena_alloc(arena, CONTAINER_ID_LEN + 1);

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return err_set(err, errno, "make up an id");
	for (size_t i = 0; i < sizeof(bytes); i++)
		text[i] = "0123456789abcdef"[bytes[i] % 16];
	*id = text;
	return 0;
}

static int describe(struct arena *arena, const struct request *request, bool only_create, struct state *state,
		    struct err *err)
{
	const struct podman_options *podman = &request->podman;

	TRY(container_new_id(arena, &state->id, err));
	state->name = podman->name ? podman->name : arena_copy(arena, state->id, CONTAINER_SHORT_ID_LEN);
	state->image = podman->rootfs ? podman->rootfs : request->policy.image;
	state->detached = podman->detach || only_create;
	state->starts = !only_create;
	state->tty = podman->tty;
	state->interactive = podman->interactive;
	/* A run on the host's files, in the foreground, has neither a layer nor a log to keep. */
	state->auto_remove = podman->remove || (!state->image && !state->detached);
	return podman->name ? state_check_id(podman->name, err) : 0;
}

static int write_cidfile(struct container_store *store, struct err *err)
{
	const char *path = store->request->podman.cidfile;

	if (!path)
		return 0;
	TRY(typed_path_resolve(store->arena, path, &store->state.cidfile, err));
	auto_fd int file = typed_path_open(path, O_WRONLY | O_CREAT | O_EXCL, 0644, err);

	if (file == -EEXIST)
		return err_remedy(err, "remove it, once you are sure that its container is not running");
	TRY(file);
	return dprintf(file, "%s", store->state.id) < 0 ? err_set(err, errno, "write %s", path) : 0;
}

bool container_will_replace(struct container_store *store, const struct state *namesake)
{
	/* A run on the host's files leaves only its log. */
	bool spent = namesake->status == STATE_STOPPED && !namesake->image;

	if (!store || store->replaced || !(store->request->podman.replace || spent))
		return false;
	store->replaced = arena_strdup(store->arena, namesake->id);
	return true;
}

/* It gives up its ports and its volumes, and keeps its files until the new one's program runs. */
static int stop_replaced(const struct container_store *store, struct err *err)
{
	return store->replaced
		       ? container_stop_within(store->arena, store->replaced, (struct opt_int){ 0 }, err)
		       : 0;
}

int container_remove_replaced(struct container_store *store, struct err *err)
{
	const char *id = store->replaced;

	store->replaced = NULL;
	return id ? container_remove_within(store->arena, id, (struct opt_int){ 0 }, err) : 0;
}

static int leave_caller(struct container_store *store, struct err *err)
{
	const struct podman_options *podman = &store->request->podman;

	if (podman->detach)
		TRY(store->caller = detach_begin(err));
	return podman->no_sig_proxy && !podman->detach ? detach_from_signals(err) : 0;
}

static int reserve(struct container_store *store, bool only_create, struct err *err)
{
	TRY(describe(store->arena, store->request, only_create, &store->state, err));
	store->word = store->state.id;
	store->plain = !only_create && is_plain(store->request);
	if (store->plain)
		return 0;
	if (!only_create)
		TRY(leave_caller(store, err));
	TRY(store->claim = container_claim(store->arena, &store->state, store, err));
	TRY(write_cidfile(store, err));
	/* A snapshot must have the old one's last writes. */
	return request_changes(store->request) == CHANGES_LIVE ? 0 : stop_replaced(store, err);
}

static struct container_store *new_store(struct arena *arena, const struct request *request)
{
	struct container_store *store = arena_new(arena, struct container_store);

	*store = (struct container_store){ arena,
					   request,
					   .state = STATE_INIT,
					   .claim = -1,
					   .caller = -1,
					   .log.file = -1,
					   .server = { .listener = -1, .input = -1, .terminal = -1 } };
	return store;
}

static int hand_out(struct container_store *store, int result, struct container *container,
		    const struct err *err)
{
	*container = (struct container){ store->state.id, store->state.name,  store->state.path, store->again,
					 store,		  store->state.starts };
	if (result < 0)
		container_finish(container, EXIT_HEDGEROW, err);
	return result;
}

int container_create(struct arena *arena, const struct request *request, bool only_create,
		     struct container *container, struct err *err)
{
	struct container_store *store = new_store(arena, request);

	return hand_out(store, reserve(store, only_create, err), container, err);
}

static int resume(struct container_store *store, struct request *request, struct err *err)
{
	struct state *state = &store->state;

	TRY(leave_caller(store, err));
	state->dir = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (state->dir < 0)
		return err_set(err, errno, "open container %s", state->name);
	store->claim = container_reclaim(store->arena, state, err);
	if (store->claim == -EALREADY && store->caller >= 0)
		_exit(detach_succeeded(&store->caller, store->word, err) < 0);
	if (store->claim == -EALREADY)
		return err_msg(err, EALREADY, "container %s has just been started by another", state->name);
	return store->claim < 0 ? store->claim : again_adjust(store->arena, state, request, err);
}

int container_resume(struct arena *arena, struct request *request, const struct stored_start *stored,
		     struct container *container, struct err *err)
{
	struct container_store *store = new_store(arena, request);

	store->state = stored->state;
	store->memory = stored->memory;
	store->word = stored->word;
	store->again = true;
	return hand_out(store, resume(store, request, err), container, err);
}

/* A container that is to come back after a power cut needs its recipe on the disk. */
static int write_recipe(const struct container_store *store, struct err *err)
{
	TRY(file_create(store->state.dir, RECIPE_FILE, recipe_format(store->arena, &store->memory.recipe),
			0600, err));
	if (store->request->podman.restart < RESTART_ALWAYS)
		return 0;
	auto_fd int file = openat(store->state.dir, RECIPE_FILE, O_RDONLY | O_CLOEXEC);

	return file < 0 || fsync(file) < 0 ? err_set(err, errno, "store the container") : 0;
}

int container_describe_plan(struct container_store *store, const struct planner *planner, bool only_create,
			    struct err *err)
{
	struct state *state = &store->state;

	container_summarise(store->arena, planner->request, &planner->facts, &planner->plan, state);
	if (!state->image && !state->detached)
		return stop_replaced(store, err);
	remember(store->arena, store->request, &planner->facts, &planner->plan, &store->memory);
	container_detail(store->arena, planner->request, &planner->facts, &planner->plan,
			 &store->memory.recipe, state);
	const char *lost = recipe_get(&store->memory.recipe, RECIPE_LOST);

	if (lost && only_create) {
		err_msg(err, ENOKEY, "%s holds a secret, and none is stored", lost);
		return err_remedy(err, "put it in a variable, with -e NAME");
	}
	if (only_create || !state->auto_remove)
		TRY(write_recipe(store, err));
	TRY(stop_replaced(store, err));
	state->startable = true;
	events_post(state, "create", NULL);
	return 0;
}

int container_keep(struct container *container, const struct planner *planner, struct err *err)
{
	struct container_store *store = container->store;

	TRY(container_describe_plan(store, planner, true, err));
	if (planner->request->from)
		store->state.review =
			path_join(store->arena, records_folder(store->arena, store->state.workspace),
				  planner->request->from);
	TRY(container_remove_replaced(store, err));
	store->state.kept_unstarted = true;
	return container_save(&store->state, err);
}

int container_again(struct arena *arena, struct container *container, int status, struct request *next,
		    struct err *err)
{
	struct container_store *store = container->store;
	struct state *state = &store->state;

	state->exit_code = (struct opt_int){ true, status };
	if (store->told_to_end || !again_is_due(state, &store->request->podman))
		return 0;
	state->status = STATE_CREATING;
	state->finished_ns = state_now();
	container->start = ++state->starts;
	events_post(state, "died", NULL);
	TRY(container_save(state, err));
	TRY(container_renew_claim(state, &store->claim, err));
	if (!again_pause(state, &store->pause_ms))
		return 0;
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
	state->restarts += unlinkat(state->dir, ORDER_AGAIN, 0) < 0;
	store->again = container->again = true;
	*next = *store->request;
	TRY(request_bound(arena, next, err));
	TRY(recall_again(arena, store->memory, next, err));
	TRY(again_adjust(arena, state, next, err));
	return 1;
}

void container_finish(struct container *container, int status, const struct err *failure)
{
	struct container_store *store = container->store;
	struct state *state = &store->state;
	struct err err;

	state->exit_code = (struct opt_int){ true, status };
	if (failure)
		state->error = arena_printf(store->arena, "%s%s%s", failure->cause,
					    *failure->remedy ? "; " : "", failure->remedy);
	if (store->claim >= 0 && container_retire(state, store->claim, &err) < 0)
		err_report(&err);
	fd_close(&store->claim);
	state_close(state);
	if (failure)
		detach_failed(&store->caller, failure);
}
