#include "runtime/oci/launch.h"

#include "base/cleanup.h"
#include "base/path.h"
#include "runtime/oci/internal.h"
#include "runtime/supervise/supervise.h"
#include "spec/doc/json.h"
#include "spec/oci/capability.h"
#include "spec/oci/codec.h"

/* The context of the callbacks. */
struct launching {
	struct oci_container *container;
	const struct oci_delivery *delivery;
};

static int resolve(struct arena *arena, const char *what, const char *path, const char **real,
		   struct err *err)
{
	auto_free char *found = realpath(path, NULL);

	if (!found)
		return err_set(err, errno, "find %s %s", what, path);
	*real = arena_strdup(arena, found);
	return 0;
}

int oci_claim(struct arena *arena, const struct oci_runtime *runtime, const char *id, const char *bundle,
	      struct oci_container *container, struct err *err)
{
	struct oci_config *config = &container->bundle.config;
	struct state *state = &container->state;

	*container = (struct oci_container){ arena, runtime, { .id = id, .dir = -1 } };
	TRY(state_check_id(id, err));
	TRY(resolve(arena, "the bundle", bundle ? bundle : ".", &state->bundle, err));
	TRY(oci_config_read(arena, path_join(arena, state->bundle, "config.json"), config, err));
	const char *root = config->root.path;

	TRY(resolve(arena, "the root folder", root[0] == '/' ? root : path_join(arena, state->bundle, root),
		    &state->rootfs, err));
	container->bundle.dir = state->bundle;
	config->root.path = state->rootfs;
	state->annotations = config->annotations;
	return state_create(arena, runtime->root, state, err);
}

static int check_terminal(const struct oci_process *process, const struct oci_delivery *delivery,
			  struct err *err)
{
	if (process->terminal && delivery->detach && !delivery->console_socket) {
		err_msg(err, EINVAL, "a detached process with a terminal needs --console-socket");
		return err_remedy(err, "give one, or set process.terminal to false");
	}
	if (delivery->console_socket && !(process->terminal && delivery->detach))
		return err_msg(err, EINVAL,
			       "--console-socket is only for a detached process with a terminal");
	return 0;
}

/* The specification asks for a warning, not an error: the process only has less. */
static void warn_of_unknown_capabilities(const struct oci_container *container,
					 const struct oci_capabilities *sets)
{
	const struct strlist *lists[] = { &sets->bounding, &sets->effective, &sets->inheritable,
					  &sets->permitted, &sets->ambient };
	struct err warning;

	array_each(list, lists)
		vec_each(name, *list)
			if (capability_number(*name) < 0) {
				err_msg(&warning, EINVAL,
					"%s is not a capability that we know, and is not granted", *name);
				container->runtime->warn(&warning);
				return;
			}
}

static int hand_over(const struct oci_delivery *delivery, const struct sandbox *sandbox, struct err *err)
{
	char pid[16];
	int len = snprintf(pid, sizeof(pid), "%d", sandbox->pid);

	if (delivery->console_socket)
		TRY(console_socket_send(delivery->console_socket, sandbox->terminal, err));
	if (!delivery->pid_file)
		return 0;
	return file_replace(AT_FDCWD, delivery->pid_file, (struct bytes){ pid, (size_t)len }, 0644, err);
}

static int on_spawned(void *context, const struct sandbox *sandbox, struct err *err)
{
	struct state *state = &((struct launching *)context)->container->state;

	TRY(state_note_process(&state->process, sandbox->pid, err));
	return state_save(state, err);
}

static int on_mounted(void *context, const struct sandbox *sandbox, struct err *err)
{
	const struct oci_container *container = ((struct launching *)context)->container;

	(void)sandbox;
	TRY(oci_run_hooks(container, OCI_PRESTART, err));
	TRY(oci_run_hooks(container, OCI_CREATE_RUNTIME, err));
	return oci_network_check(container, err);
}

static int in_child(void *context, enum sandbox_phase phase, pid_t host_pid, struct err *err)
{
	(void)host_pid;
	return oci_run_hooks(context, phase == PHASE_MOUNTED ? OCI_CREATE_CONTAINER : OCI_START_CONTAINER,
			     err);
}

static int note_running(struct oci_container *container, struct err *err)
{
	container->state.status = STATE_RUNNING;
	container->state.started_ns = state_now();
	TRY(state_save(&container->state, err));
	state_unlock(&container->state);
	return oci_run_hooks(container, OCI_POSTSTART, err);
}

static int on_running(void *context, const struct started *started, struct err *err)
{
	const struct launching *launching = context;

	TRY(hand_over(launching->delivery, &started->sandbox, err));
	if (launching->container->state.status == STATE_CREATING)
		return note_running(launching->container, err);
	state_unlock(&launching->container->state);
	return 0;
}

static int launch(struct launching *launching, struct start_options *start, const struct oci_process *process,
		  struct err *err)
{
	struct oci_container *container = launching->container;
	struct started started;

	TRY(check_terminal(process, launching->delivery, err));
	warn_of_unknown_capabilities(container, &process->capabilities);
	start->launch.bundle = &container->bundle;
	start->launch.preserve_fds = launching->delivery->preserve_fds;
	start->launch.tied = !launching->delivery->detach;
	start->context = launching;
	if (!launching->delivery->detach)
		return supervise(&(struct supervision){ .start = *start,
							.terminal = process->terminal ? TERMINAL_ALWAYS
										      : TERMINAL_NEVER,
							.running = on_running,
							.context = launching },
				 err);
	TRY(start_prepare(start, &started, err));
	int r = hand_over(launching->delivery, &started.sandbox, err);

	if (r == 0)
		r = start_release(start, &started, err);
	if (r < 0)
		start_abort(&started);
	return r;
}

/* Each thing is on record before it exists, so that delete finds whatever a killed create left. */
static int prepare(struct oci_container *container, struct network_options *network, struct err *err)
{
	struct arena *arena = container->arena;
	const struct oci_config *config = &container->bundle.config;
	struct state *state = &container->state;
	struct cgroup cgroup;

	TRY(oci_network_plan(container, network, err));
	TRY(file_replace(state->dir, OCI_STORED_CONFIG,
			 json_format(arena, oci_config_to_doc(arena, config), false), 0600, err));
	TRY(cgroup_choose(arena, &config->os, state->id, container->runtime->systemd_cgroup, &cgroup, err));
	state->cgroup = cgroup;
	TRY(state_save(state, err));
	return cgroup_create(&state->cgroup, &config->os.resources, err);
}

static int create(struct oci_container *container, const struct oci_delivery *delivery, struct err *err)
{
	const struct oci_config *config = &container->bundle.config;
	struct start_options start = { .launch = LAUNCH_INIT,
				       .cgroup = &container->state.cgroup,
				       .spawned = on_spawned };

	TRY(prepare(container, &start.network, err));
	/* Each callback costs the child a round trip. */
	if (config->hooks.prestart.len || config->hooks.create_runtime.len)
		start.mounted = on_mounted;
	if (config->hooks.create_container.len || config->hooks.start_container.len)
		start.launch.hook = in_child;
	start.launch.context = container;
	if (!delivery->detach)
		return launch(&(struct launching){ container, delivery }, &start, &config->process, err);
	auto_fd int listener = start.launch.start_listener = start_socket_listen(container->state.dir, err);

	TRY(listener);
	TRY(launch(&(struct launching){ container, delivery }, &start, &config->process, err));
	container->state.status = STATE_CREATED;
	return state_save(&container->state, err);
}

int oci_create(struct oci_container *container, const struct oci_delivery *delivery, struct err *err)
{
	int r = create(container, delivery, err);
	struct err second;

	if (r < 0 && oci_destroy(container, &second) < 0)
		container->runtime->warn(&second);
	return r;
}

int oci_start(struct oci_container *container, struct err *err)
{
	auto_msg struct msg msg = { 0 };

	TRY(oci_require(container, 1U << STATE_CREATED, "start", err));
	TRY(oci_network_check(container, err));
	auto_fd int channel = start_socket_connect(container->state.dir, err);

	TRY(channel);
	int r = msg_next(channel, "the container", &msg, err);

	/* A successful exec closes the channel without a word. */
	if (r == -EPIPE && msg.type != MSG_FAILED)
		return note_running(container, err);
	return r < 0 ? r : err_msg(err, EPROTO, "the container sent message %u as it started", msg.type);
}

int oci_exec(struct oci_container *container, const struct oci_process *process,
	     const struct oci_delivery *delivery, struct err *err)
{
	struct cgroup cgroup;
	struct start_options start = { .launch = LAUNCH_INIT, .cgroup = &cgroup };
	auto_fd int first = state_find_process(&container->state, &container->state.process);

	TRY(cgroup_beside(container->arena, &container->state.cgroup, (pid_t)container->state.process.pid,
			  &cgroup, err));
	TRY(oci_require(container, 1U << STATE_CREATED | 1U << STATE_RUNNING, "exec in", err));
	TRY(oci_network_check(container, err));
	if (first < 0)
		return err_set(err, -first, "find the process of %s", container->state.id);
	start.launch.join = first;
	start.launch.process = process;
	return launch(&(struct launching){ container, delivery }, &start, process, err);
}
