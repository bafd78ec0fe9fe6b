#include "runtime/container/container.h"

#include <malloc.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/unix.h"
#include "runtime/container/callback.h"
#include "runtime/container/detach.h"
#include "runtime/container/exec_context.h"
#include "runtime/container/store.h"
#include "runtime/container/summary.h"
#include "runtime/state/log.h"
#include "spec/request/intercept_facts.h"

/* While the supervisor lives it alone writes the state, so it takes no lock. */
struct container_store {
	struct arena *arena;
	const struct request *request;
	const struct facts *facts;
	const struct plan *plan;
	const char *unreachable; /* why a plain run could not be stored */
	struct state state;
	int claim, caller; /* `caller` is the channel to the process that waits for a detached start */
	struct log_writer log;
	struct exec_context_server server;
};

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

static int describe(struct arena *arena, const struct request *request, struct state *state, struct err *err)
{
	const struct podman_options *podman = &request->podman;

	TRY(container_new_id(arena, &state->id, err));
	state->name = podman->name ? podman->name : arena_copy(arena, state->id, CONTAINER_SHORT_ID_LEN);
	state->image = podman->rootfs ? podman->rootfs : request->policy.image;
	state->detached = podman->detach;
	state->tty = podman->tty;
	state->interactive = podman->interactive;
	/* A run on the host's files, in the foreground, has neither a layer nor a log to keep. */
	state->auto_remove = podman->remove || (!state->image && !podman->detach);
	return podman->name ? state_check_id(podman->name, err) : 0;
}

static int write_cidfile(struct container_store *store, struct err *err)
{
	const char *path = store->request->podman.cidfile;
	auto_free char *cwd = path ? getcwd(NULL, 0) : NULL;

	if (!path)
		return 0;
	int r = file_create(AT_FDCWD, path, (struct bytes){ store->state.id, CONTAINER_ID_LEN }, 0644, err);

	if (r == -EEXIST)
		return err_remedy(err, "remove it, once you are sure that its container is not running");
	if (r == 0 && cwd)
		store->state.cidfile = path_absolute(store->arena, cwd, path);
	return r;
}

static int reserve(struct container_store *store, struct err *err)
{
	TRY(describe(store->arena, store->request, &store->state, err));
	if (is_plain(store->request))
		return 0;
	if (store->state.detached) {
		store->caller = detach_begin(err);
		TRY(store->caller);
	}
	store->claim = container_claim(store->arena, &store->state, err);
	TRY(store->claim);
	return write_cidfile(store, err);
}

int container_create(struct arena *arena, const struct request *request, struct container *container,
		     struct err *err)
{
	struct container_store *store = arena_new(arena, struct container_store);
	const struct state *state = &store->state;

	*store = (struct container_store){
		arena,	      request,	      .state = STATE_INIT,   .claim = -1,
		.caller = -1, .log.file = -1, .server.listener = -1,
	};
	int r = reserve(store, err);

	*container = (struct container){ state->id, state->name, state->path, store };
	if (r < 0)
		container_finish(container, EXIT_HEDGEROW, err);
	return r;
}

static void on_output(void *context, int stream, const char *bytes, size_t len)
{
	log_append(&((struct container_store *)context)->log, stream, bytes, len);
}

static int enlist(struct container_store *store, const struct started *started, struct err *err)
{
	struct state *state = &store->state;

	container_summarise(store->arena, store->request, store->facts, store->plan, state);
	TRY(state_note_process(&state->process, started->sandbox.pid, err));
	state->status = STATE_RUNNING;
	state->started_ns = state_now();
	store->claim = container_claim(store->arena, state, err);
	return store->claim < 0 ? store->claim : 0;
}

static int open_sockets(struct container_store *store, bool networked, int *control, struct err *err)
{
	const struct state *state = &store->state;

	if (!state->unconfined)
		TRY(exec_context_listen(&store->server, state->dir, err));
	*control = networked
			   ? unix_listen(state->dir, CONTAINER_CONTROL_SOCKET, SOCK_SEQPACKET | SOCK_NONBLOCK)
			   : -1;
	return networked && *control < 0 ? err_set(err, -*control, "create the socket for live rules") : 0;
}

static int on_building(void *context, const struct started *started, struct err *err)
{
	struct container_store *store = context;
	bool plain = is_plain(store->request);
	auto_fd int control = -1;
	int r = plain ? enlist(store, started, err) : 0;

	if (r == 0)
		r = open_sockets(store, started->network.channel >= 0, &control, err);
	if (r < 0 && !plain)
		return r;
	store->unreachable = r < 0 ? arena_strdup(store->arena, err->cause) : NULL;
	*err = (struct err){ 0 };
	network_control(&started->network, control);
	return 0;
}

static int on_running(void *context, const struct started *started, struct err *err)
{
	struct container_store *store = context;
	struct state *state = &store->state;

	store->server.exec.ruleset = started->sandbox.ruleset;
	TRY(callbacks_start(store->request, store->facts, started, state->dir, err));
	TRY(exec_context_serve(&store->server, err));
	if (store->unreachable && !store->request->quiet)
		say("ps, allow and watch will not reach this run: %s", store->unreachable);
	if (is_plain(store->request))
		return 0;
	TRY(state_note_process(&state->process, started->sandbox.pid, err));
	state->status = STATE_RUNNING;
	state->started_ns = state_now();
	TRY(state_save(state, err));
	if (state->detached) {
		/* Anyone can read a command line, and ours may hold -e NAME=VALUE. */
		process_retitle(arena_printf(store->arena, "hedgerow: %s", state->name));
		malloc_trim(0);
	}
	return detach_succeeded(&store->caller, state->id, err);
}

static struct strlist list_stand_ins(struct arena *arena, const struct intercept_facts *intercept)
{
	struct strlist items = { 0 };

	if (intercept)
		vec_each(stand_in, &intercept->stand_ins)
			strlist_add_all(arena, &items,
					(const char *[]){ stand_in->credential->env ?: "", stand_in->text,
							  stand_in->value ?: "", NULL });
	return items;
}

int container_record(struct container *container, const struct facts *facts, const struct plan *plan,
		     const struct cgroup *cgroup, struct supervision *supervision, struct err *err)
{
	struct container_store *store = container->store;
	const struct request *request = store->request;
	struct state *state = &store->state;
	bool plain = is_plain(request);

	store->facts = facts;
	store->plan = plan;
	if (!plain)
		container_summarise(store->arena, request, facts, plan, state);
	state->unconfined = supervision->start.launch.bare;
	state->cgroup = cgroup ? *cgroup : state->cgroup;
	store->server.exec = (struct exec_context){
		.config = plan->bundle.config,
		.secrets = plan->secrets,
		.env_deny = request->policy.env.deny,
		.cap_add = request->podman.cap_add,
		.cap_drop = request->podman.cap_drop,
		.stand_ins = list_stand_ins(store->arena, facts->intercept),
		.output = plan->output,
		.quiet = request->quiet,
		.native = supervision->start.launch.native,
	};
	supervision->running = on_running;
	supervision->start.meanwhile = on_building;
	supervision->context = supervision->start.context = store;
	supervision->stored = !plain;
	supervision->start.launch.joinable = !plain || (!state->unconfined && namespaces_can_hold());
	supervision->start.network.controlled = true;
	supervision->start.network.always = request->podman.name && !request->podman.host_network;
	/* Only a cgroup needs to be found again if we are killed before the program runs. */
	if (state->cgroup.dirs.len && !plain)
		TRY(state_save(state, err));
	if (state->image || state->detached) {
		TRY(log_create(&store->log, state->dir, err));
		supervision->log = on_output;
	}
	return state->detached ? detach_leave(state->interactive, err) : 0;
}

void container_finish(struct container *container, int status, const struct err *failure)
{
	struct container_store *store = container->store;
	struct err err;

	exec_context_stop(&store->server);
	fd_close(&store->log.file);
	store->state.exit_code = (struct opt_int){ true, status };
	if (store->claim >= 0 && container_retire(&store->state, store->claim, &err) < 0)
		err_report(&err);
	fd_close(&store->claim);
	state_close(&store->state);
	if (failure)
		detach_failed(&store->caller, failure);
}
