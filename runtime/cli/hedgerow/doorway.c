#include "runtime/cli/hedgerow/doorway.h"

#include <limits.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/mountinfo.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/cli/hedgerow/start.h"
#include "runtime/container/again.h"
#include "runtime/container/run.h"
#include "runtime/sandbox/sandbox.h"

enum {
	MOUNTS_SIZE_MAX = 64 << 20
};

static int open_running(const struct state *state, struct doorway *way, struct err *err)
{
	auto_fd int first = state_find_process(state, &state->process);

	way->mounts = first < 0 ? first : sandbox_namespace(first, "mount");
	way->users = way->mounts < 0 ? way->mounts : sandbox_namespace(first, "user");
	return way->users < 0 ? err_set(err, -way->users, "look into container %s", state->name) : 0;
}

/* The first release did not record it, and then ran the command as the user. */
bool container_keeps_id(struct arena *arena, const struct state *state)
{
	return state->startable
		       ? state->keep_id
		       : streq(state->user ?: "", arena_printf(arena, "%u:%u", geteuid(), getegid()));
}

/* Runs in the sandbox, whose standard output is the channel, and keeps it up until that closes. */
static int hand_over(void *context)
{
	int fds[] = { open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC),
		      open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC),
		      open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC) };
	char end;

	(void)context;
	return msg_send_fds(STDOUT_FILENO, MSG_FIRST, NULL, 0, fds, ARRAY_LEN(fds)) < 0 ||
	       read(STDOUT_FILENO, &end, 1) < 0;
}

static void hide(struct arena *arena, struct policy *policy, const char *path)
{
	if (path)
		vec_push(arena, &policy->filesystem.deny_read, { path, "a file of the container's secrets" });
}

/* Leaves the mounts and their rules, and nothing that would need a secret or a helper. */
static void keep_only_files(struct arena *arena, struct request *request)
{
	struct policy *policy = &request->policy;
	struct podman_options *options = &request->podman;

	vec_each(credential, &policy->credentials)
		hide(arena, policy, credential->file);
	vec_each(path, &options->env_files)
		hide(arena, policy, realpath(*path, arena_alloc(arena, PATH_MAX)));
	/* A review that is not open would get the writes, and the container would never see them. */
	vec_each(volume, &options->volumes)
		volume->read_only |=
			policy->filesystem.changes == CHANGES_REVIEW && !request->from && volume->source;
	policy->filesystem.changes = CHANGES_LIVE;
	policy->credentials.len = policy->logins.len = policy->trusted_commands.len = options->env_files.len =
		0;
	policy->network = (struct network_policy){ 0 };
	policy->env = (struct env_policy){ .state = policy->env.state };
	policy->output = (struct output_policy){ 0 };
	policy->limits = (struct limits_policy){ 0 };
	policy->ssh_agent = options->tty = options->detach = false;
	options->attached = 0;
	options->name = NULL;
	request->untrusted_env_files.len = request->skills.len = 0;
	request->command = strlist_split(arena, "cp", ' ');
}

static int visit(struct arena *arena, const struct state *state, struct err *err)
{
	struct request_options *options = arena_new(arena, struct request_options);
	struct request *request = &options->request;
	struct memory memory;

	if (state->startable) {
		TRY(recall_load_files(arena, state->path, &memory, err));
		TRY(start_recall(arena, &memory, options, err));
		TRY(again_adjust(arena, state, request, err));
	} else {
		request->policy.image = state->image_id;
		/* Its overlay was volatile, as now only that of a container with --rm is. */
		request->podman = (struct podman_options){ .remove = true,
							   .user = state->user,
							   .pull = PULL_NEVER,
							   .keep_id = container_keeps_id(arena, state) };
	}
	keep_only_files(arena, request);
	return run_visit(request, state, &(struct probe){ hand_over }, err);
}

/* A volume may lie on a tmpfs of the host. The guard's shadows, which it holds at the end, are parts of one.
 */
static int list_fleeting(struct arena *arena, int table, struct strlist *devices, struct err *err)
{
	struct host_mounts host;
	struct bytes text;

	TRY(mountinfo_read(arena, &host, err));
	TRY(file_read_fd(arena, table, "the container's mounts", MOUNTS_SIZE_MAX, &text, err));
	struct host_mounts own = mountinfo_parse(arena, text.data);

	vec_each(mount, &own) {
		bool fleeting = streq(mount->type, "tmpfs") && streq(mount->root, "/");

		vec_each(other, &host)
			fleeting &= other->device != mount->device;
		if (fleeting)
			vec_push(arena, devices, arena_printf(arena, "%ju", (uintmax_t)mount->device));
	}
	return 0;
}

static int open_idle(struct arena *arena, const struct state *state, struct door *door, struct err *err)
{
	auto_msg struct msg msg = { 0 };

	if (!state->image || (!state->image_id && !state->startable)) {
		err_msg(err, ESRCH, "container %s is not running, and has no files of its own", state->name);
		return err_remedy(err, "copy the host's files with cp");
	}
	TRY(door->keeper =
		    child_fork(&(struct child_options){ "the container's mounts" }, &door->channel, err));
	if (door->keeper == 0) {
		dup2(door->channel, STDOUT_FILENO);
		child_exit(door->channel, child_tie(door->channel, err) ?: visit(arena, state, err), err);
	}
	if (msg_expect(door->channel, "the sandbox", MSG_FIRST, &msg, err) < 0)
		return err_prefix(err, "cannot mount the files of container %s", state->name);
	door->way = (struct doorway){ fd_take(&msg.fds[0]), fd_take(&msg.fds[1]) };
	return list_fleeting(arena, msg.fds[2], &door->fleeting, err);
}

int door_open(struct arena *arena, const struct state *listed, struct door *door, struct err *err)
{
	auto_state struct state state = STATE_INIT;

	if (listed->unconfined)
		return err_msg(err, ENOTSUP, "container %s runs unconfined, so its files are the host's",
			       listed->name);
	if (!container_is_idle(listed))
		return container_must_run(listed, err) ?: open_running(listed, &door->way, err);
	/* The lock keeps start and rm away. */
	TRY(state_open(arena, container_root(arena), listed->id, &state, err));
	TRY(state_lock(arena, &state, err));
	if (!container_is_idle(&state))
		return container_must_run(&state, err) ?: open_running(&state, &door->way, err);
	door->lock = fd_take(&state.dir);
	return open_idle(arena, &state, door, err);
}

void door_close(struct door *door)
{
	fd_close(&door->way.mounts);
	fd_close(&door->way.users);
	fd_close(&door->channel);
	if (door->keeper > 0)
		process_wait(door->keeper);
	fd_close(&door->lock);
}
