#include "runtime/oci/container.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/oci/internal.h"
#include "spec/doc/json.h"
#include "spec/doc/record.h"
#include "spec/oci/codec.h"

enum {
	DEATH_WAIT_MS = 30000
};

void oci_close(struct oci_container *container)
{
	state_close(&container->state);
}

static int load_config(struct oci_container *container, struct err *err)
{
	const char *path = path_join(container->arena, container->state.path, OCI_STORED_CONFIG);
	int r = oci_config_read(container->arena, path, &container->bundle.config, err);

	if (r < 0)
		container->bundle.config = (struct oci_config){ 0 };
	container->bundle.dir = container->state.bundle;
	return r;
}

int oci_open(struct arena *arena, const struct oci_runtime *runtime, const char *id, unsigned access,
	     struct oci_container *container, struct err *err)
{
	*container = (struct oci_container){ .arena = arena, .runtime = runtime };
	TRY(state_open(arena, runtime->root, id, &container->state, err));
	if (access & OCI_LOCK)
		TRY(state_lock(arena, &container->state, err));
	return access & OCI_CONFIG ? load_config(container, err) : 0;
}

int oci_require(const struct oci_container *container, unsigned allowed, const char *action, struct err *err)
{
	enum state_status status = state_status(&container->state);

	if (allowed >> status & 1)
		return 0;
	if (status == STATE_STOPPED)
		return err_msg(err, ESRCH, "cannot %s %s: container not running", action,
			       container->state.id);
	return err_msg(err, EBUSY, "cannot %s %s: the container is %s", action, container->state.id,
		       state_status_name(status));
}

struct doc *oci_describe(struct arena *arena, struct doc *parent, const struct state *state,
			 enum state_status status)
{
	struct doc *node = doc_add(arena, parent, NULL, DOC_MAP);

	doc_add_string(arena, node, "ociVersion", OCI_VERSION);
	doc_add_string(arena, node, "id", state->id);
	doc_add_int(arena, node, "pid", status == STATE_STOPPED ? 0 : state->process.pid);
	doc_add_string(arena, node, "status", state_status_name(status));
	doc_add_string(arena, node, "bundle", state->bundle);
	doc_add_string(arena, node, "rootfs", state->rootfs);
	doc_add_string(arena, node, "created", state_time_text(arena, state->created_ns));
	if (state->annotations.len)
		record_write(arena, node, "annotations", &record_pairs, &state->annotations);
	return node;
}

static const struct stage {
	const char *name;
	size_t hooks_at;
	enum state_status status;
	bool inside, may_fail;
} stages[] = {
	[OCI_PRESTART] = { "prestart", offsetof(struct oci_hooks, prestart), STATE_CREATED },
	[OCI_CREATE_RUNTIME] = { "createRuntime", offsetof(struct oci_hooks, create_runtime), STATE_CREATED },
	[OCI_CREATE_CONTAINER] = { "createContainer", offsetof(struct oci_hooks, create_container),
				   STATE_CREATED, true },
	[OCI_START_CONTAINER] = { "startContainer", offsetof(struct oci_hooks, start_container),
				  STATE_CREATED, true },
	[OCI_POSTSTART] = { "poststart", offsetof(struct oci_hooks, poststart), STATE_RUNNING,
			    .may_fail = true },
	[OCI_POSTSTOP] = { "poststop", offsetof(struct oci_hooks, poststop), STATE_STOPPED,
			   .may_fail = true },
};

int oci_run_hooks(const struct oci_container *container, enum oci_stage which, struct err *err)
{
	const struct stage *stage = &stages[which];
	const struct oci_hook_list *hooks =
		(const void *)((const char *)&container->bundle.config.hooks + stage->hooks_at);
	struct state seen = container->state;
	struct err warning;

	if (!hooks->len)
		return 0;
	if (stage->inside)
		seen.process.pid = getpid();
	const struct hook_call call = {
		.stage = stage->name,
		.state = json_format(container->arena,
				     oci_describe(container->arena, NULL, &seen, stage->status), false),
		.cwd = stage->inside ? NULL : seen.bundle,
		.inherit_env = !stage->inside,
	};

	if (!stage->may_fail)
		return hooks_run(hooks, &call, err);
	vec_each(hook, hooks)
		if (hook_run(hook, &call, &warning) < 0)
			container->runtime->warn(&warning);
	return 0;
}

/* If so, the kernel ends every process together with the first. */
static bool has_own_pids(const struct oci_container *container)
{
	vec_each(namespace, &container->bundle.config.os.namespaces)
		if (streq(namespace->type, "pid"))
			return !namespace->path;
	return false;
}

static ino_t pid_namespace_of(struct arena *arena, int64_t pid)
{
	struct stat about;

	return stat(arena_printf(arena, "/proc/%d/ns/pid", (int)pid), &about) < 0 ? 0 : about.st_ino;
}

int oci_pids(const struct oci_container *container, struct pids *pids, struct err *err)
{
	struct arena *arena = container->arena;
	uint64_t pid;

	if (container->state.cgroup.dirs.len)
		return cgroup_pids(arena, &container->state.cgroup, pids, err);
	if (!has_own_pids(container))
		return err_msg(err, EOPNOTSUPP,
			       "cannot find the processes of %s: it has neither a cgroup nor a pid namespace "
			       "of its own",
			       container->state.id);
	ino_t namespace = pid_namespace_of(arena, container->state.process.pid);
	int r = 0;

	*pids = (struct pids){ 0 };
	vec_push(arena, pids, (pid_t)container->state.process.pid);
	if (namespace)
		dir_each(entry, AT_FDCWD, "/proc", 0, r)
			if (parse_uint(entry.name, INT32_MAX, &pid) && (pid_t)pid != pids->items[0] &&
			    pid_namespace_of(arena, (int64_t)pid) == namespace)
				vec_push(arena, pids, (pid_t)pid);
	return r < 0 ? err_set(err, -r, "list /proc") : 0;
}

static int signal_others(const struct oci_container *container, int signal, struct err *err)
{
	struct pids pids = { 0 };

	TRY(oci_pids(container, &pids, err));
	vec_each(pid, &pids)
		if (*pid != container->state.process.pid && kill(*pid, signal) < 0 && errno != ESRCH)
			return err_set(err, errno, "signal process %d", *pid);
	return 0;
}

int oci_signal(const struct oci_container *container, int signal, bool all, struct err *err)
{
	const struct state *state = &container->state;
	auto_fd int pidfd = state_find_process(state, &state->process);

	/* Without a pid namespace, processes outlive the first, and engines come back for them with --all. */
	if (pidfd == -ESRCH && all)
		return has_own_pids(container) ? 0 : cgroup_signal(&state->cgroup, signal, err);
	if (pidfd == -ESRCH)
		return err_msg(err, ESRCH, "cannot signal %s: container not running", state->id);
	if (signal == SIGKILL && (state->status == STATE_PAUSED || !has_own_pids(container)))
		all = true;
	if (all && state->cgroup.dirs.len) {
		TRY(cgroup_signal(&state->cgroup, signal, err));
		if (signal != SIGKILL)
			return 0;
	} else if (all && has_own_pids(container)) {
		TRY(signal_others(container, signal, err));
	}
	int r = pidfd < 0 ? pidfd : process_signal(pidfd, signal);

	return r < 0 && r != -ESRCH ? err_set(err, -r, "signal container %s", state->id) : 0;
}

int oci_set_paused(struct oci_container *container, bool paused, struct err *err)
{
	TRY(oci_require(container, 1U << (paused ? STATE_RUNNING : STATE_PAUSED), paused ? "pause" : "resume",
			err));
	TRY(cgroup_freeze(&container->state.cgroup, paused, err));
	container->state.status = paused ? STATE_PAUSED : STATE_RUNNING;
	return state_save(&container->state, err);
}

int oci_destroy(struct oci_container *container, struct err *err)
{
	struct state *state = &container->state;
	auto_fd int pidfd = state_find_process(state, &state->process);

	TRY(oci_signal(container, SIGKILL, true, err));
	if (pidfd >= 0 && !process_ended(pidfd, DEATH_WAIT_MS))
		return err_msg(err, EBUSY, "container %s has not ended %d s after SIGKILL", state->id,
			       DEATH_WAIT_MS / 1000);
	TRY(cgroup_remove(&state->cgroup, err));
	TRY(state_remove(container->runtime->root, state->id, err));
	return oci_run_hooks(container, OCI_POSTSTOP, err);
}

int oci_delete(struct arena *arena, const struct oci_runtime *runtime, const char *id, bool force,
	       struct err *err)
{
	auto_oci struct oci_container container = OCI_CONTAINER_INIT;
	struct err ignored;
	int r = oci_open(arena, runtime, id, OCI_STATE, &container, err);

	/* A start that is stuck in a startContainer hook holds the lock until the process is gone. */
	if (r == 0 && force && container.state.status == STATE_CREATED)
		oci_signal(&container, SIGKILL, false, &ignored);
	if (r == 0)
		r = state_lock(arena, &container.state, err);
	if (r == -ENOENT && force)
		return state_remove(runtime->root, id, err);
	TRY(r);
	if (!force && oci_require(&container, 1U << STATE_STOPPED, "delete", err) < 0)
		return err_remedy(err, "stop it first, or use --force");
	/* A create that was killed early stored none. */
	if (load_config(&container, &ignored) < 0 && ignored.code != ENOENT)
		runtime->warn(&ignored);
	return oci_destroy(&container, err);
}
