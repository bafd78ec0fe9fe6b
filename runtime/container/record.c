/* What is stored as a container's command starts, runs and ends. */
#include <inttypes.h>
#include <malloc.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/unix.h"
#include "runtime/container/again.h"
#include "runtime/container/callback.h"
#include "runtime/container/detach.h"
#include "runtime/container/events.h"
#include "runtime/container/internal.h"
#include "runtime/container/pause.h"
#include "runtime/container/ports.h"
#include "runtime/container/stop.h"
#include "runtime/container/summary.h"
#include "spec/request/intercept_facts.h"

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
	store->claim = container_claim(store->arena, state, store, err);
	return store->claim < 0 ? store->claim : 0;
}

static int open_sockets(struct container_store *store, bool networked, int *control, struct err *err)
{
	static const char *const of_last_start[] = { CONTAINER_CONTROL_SOCKET, PORTS_FILE, PAUSED_FILE };
	const struct state *state = &store->state;

	if (!state->unconfined)
		TRY(exec_context_listen(&store->server, state->dir, store->again, err));
	array_each(name, of_last_start)
		if (store->again)
			unlinkat(state->dir, *name, 0);
	*control = networked
			   ? unix_listen(state->dir, CONTAINER_CONTROL_SOCKET, SOCK_SEQPACKET | SOCK_NONBLOCK)
			   : -1;
	return networked && *control < 0 ? err_set(err, -*control, "create the socket for live rules") : 0;
}

static int on_building(void *context, const struct started *started, struct err *err)
{
	struct container_store *store = context;
	bool plain = store->plain;
	auto_fd int control = -1;
	int r = plain ? enlist(store, started, err) : 0;

	if (r == 0)
		r = open_sockets(store, started->network.channel >= 0, &control, err);
	if (r < 0 && !plain)
		return r;
	store->unreachable = r < 0 ? arena_strdup(store->arena, err->cause) : NULL;
	*err = (struct err){ 0 };
	TRY(network_control(&started->network, control, err));
	plan_tidy_layers(store->facts);
	return 0;
}

/* PATH had no link before the command started. */
static int write_pid(struct arena *arena, const char *path, int64_t pid, struct err *err)
{
	if (!path)
		return 0;
	const char *text = arena_printf(arena, "%" PRId64, pid);
	auto_fd int folder = open_no_links(AT_FDCWD, path_parent(arena, path), O_PATH | O_DIRECTORY, 0);

	if (folder < 0)
		return err_set(err, -folder, "write %s", path);
	return file_replace(folder, basename(path), (struct bytes){ text, strlen(text) }, 0644, err);
}

static int store_start(struct container_store *store, const struct started *started, struct err *err)
{
	const struct podman_options *podman = &store->request->podman;
	struct state *state = &store->state;

	TRY(state_note_process(&state->process, started->sandbox.pid, err));
	TRY(write_pid(store->arena, podman->pidfile, state->process.pid, err));
	TRY(write_pid(store->arena, podman->supervisor_pidfile, state->owner.pid, err));
	state->status = STATE_RUNNING;
	state->started_ns = state_now();
	state->error = NULL;
	if (store->again)
		unlinkat(state->dir, ORDER_AGAIN, 0);
	state->exit_code = (struct opt_int){ 0 };
	TRY(container_save(state, err));
	events_post(state, "start", NULL);
	if (store->again && container_has_order(state, ORDER_STOP))
		container_pass_signal(state, SIGKILL);
	return store->timer.interval_ms ? health_timer_start(&store->timer, err) : 0;
}

static int on_running(void *context, const struct started *started, struct err *err)
{
	struct container_store *store = context;
	struct state *state = &store->state;

	TRY(container_remove_replaced(store, err));
	store->server.exec.ruleset = started->sandbox.ruleset;
	if (store->server.input >= 0 && started->sandbox.terminal >= 0)
		store->server.terminal = fcntl(started->sandbox.terminal, F_DUPFD_CLOEXEC, 3);
	TRY(callbacks_start(store->request, store->facts, started, state->dir, err));
	TRY(exec_context_serve(&store->server, err));
	if (store->unreachable && !store->request->quiet)
		say("ps, allow and watch will not reach this run: %s", store->unreachable);
	if (!store->unreachable)
		TRY(container_note_ports(state, &started->network.chosen, err));
	if (store->plain) {
		malloc_trim(0);
		return 0;
	}
	TRY(store_start(store, started, err));
	if (store->request->podman.attached == 1 && !store->again)
		dprintf(STDOUT_FILENO, "%s\n", state->id);
	if (store->caller >= 0) {
		/* Anyone can read a command line, and ours may hold -e NAME=VALUE. */
		process_retitle(arena_printf(store->arena, "hedgerow: %s", state->name));
		malloc_trim(0);
	}
	return detach_succeeded(&store->caller, store->word, err);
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

/* What only a container with a folder of its own has, at each start. */
static int prepare_stored(struct container_store *store, const struct planner *planner,
			  struct supervision *supervision, struct err *err)
{
	const struct podman_options *podman = &planner->request->podman;
	struct health_check *check = &store->server.exec.health;
	struct state *state = &store->state;

	if (!store->again)
		TRY(container_describe_plan(store, planner, false, err));
	if (planner->record && request_changes(planner->request) == CHANGES_REVIEW)
		state->review = arena_strdup(store->arena, planner->record->folder);
	*check = health_choose(planner->arena, planner->request, &planner->facts);
	store->timer = (struct health_timer){ state->id,
					      check->test.len && !check->manual ? check->interval_ms : 0 };
	if (store->again && state->checked)
		unlinkat(state->dir, HEALTH_FILE, 0);
	/* Only a cgroup needs to be found again if we are killed before the program runs. */
	if (state->cgroup.dirs.len)
		TRY(container_save(state, err));
	if (state->startable && !streq(podman->log_driver ?: "", "none")) {
		TRY(log_create(&store->log, state->dir, err));
		supervision->log = on_output;
		store->log.file_max = MIN(podman->log_size / LOG_FILES_KEPT ?: LOG_FILE_MAX, LOG_FILE_MAX);
	}
	supervision->keep_stdio |=
		podman->detach || (state->startable && !supervision->log) || podman->restart;
	if (podman->detach && !store->left)
		TRY(detach_leave(err));
	store->left = true;
	again_hold_signals(podman);
	if (podman->detach && state->interactive)
		TRY(store->server.input = detach_open_stdin(err));
	return 0;
}

int container_record(struct container *container, const struct planner *planner, const struct cgroup *cgroup,
		     struct supervision *supervision, struct err *err)
{
	struct container_store *store = container->store;
	const struct request *request = planner->request;
	const struct facts *facts = &planner->facts;
	const struct plan *plan = &planner->plan;
	struct state *state = &store->state;
	bool plain = store->plain;

	store->facts = facts;
	store->plan = plan;

	state->unconfined = supervision->start.launch.bare;
	state->cgroup = cgroup ? *cgroup : state->cgroup;
	store->server.exec = (struct exec_context){
		.config = plan->bundle.config,
		.secrets = plan->secrets,
		.env_deny = request->policy.env.deny,
		.cap_add = request->podman.cap_add,
		.cap_drop = request->podman.cap_drop,
		.stand_ins = list_stand_ins(facts->secret_arena ?: store->arena, facts->intercept),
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
	supervision->start.network.on_demand = supervision->start.launch.native && !state->unconfined &&
					       !request->podman.host_network && !request->podman.no_network;
	supervision->start.network.always = request->podman.name && !request->podman.host_network;
	return plain ? 0 : prepare_stored(store, planner, supervision, err);
}

void container_note_end(struct container *container, const struct supervision *supervision)
{
	struct container_store *store = container->store;

	health_timer_stop(&store->timer);
	exec_context_stop(&store->server);
	fd_close(&store->log.file);
	store->told_to_end = supervision->told_to_end;
	store->state.out_of_memory = store->state.startable && cgroup_ran_out_of_memory(&store->state.cgroup);
	store->state.cgroup = (struct cgroup){ 0 };
}
