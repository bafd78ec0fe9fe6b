#include "runtime/sandbox/sandbox.h"

#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/sandbox/bind.h"
#include "runtime/sandbox/child.h"
#include "runtime/sandbox/filter.h"
#include "runtime/sandbox/landlock.h"
#include "spec/seccomp/owners.h"
#include "spec/seccomp/rules.h"

bool launch_changes_user(const struct launch *launch)
{
	const struct oci_linux *os = &launch->bundle->config.os;
	uint32_t uid = launch_process(launch)->user.uid, gid = launch_process(launch)->user.gid;

	id_map_lookup(&os->uid_mappings, uid, &uid);
	id_map_lookup(&os->gid_mappings, gid, &gid);
	return !launch->bare && (uid != geteuid() || gid != getegid());
}

/* Opening /dev/stdout checks the pipe's mode. Only those who may trace a holder can name an anonymous pipe.
 */
static void share_pipes(const struct launch *launch)
{
	struct statfs about;

	array_each(fd, launch->stdio)
		if (fstatfs(*fd, &about) == 0 && about.f_type == PIPEFS_MAGIC)
			fchmod(*fd, 0666);
}

int sandbox_spawn(struct sandbox *sandbox, const struct launch *launch, struct spawn_options options,
		  struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct child child = {
		.launch = launch,
		.config = &launch->bundle->config,
		.process = *launch_process(launch),
		.options = options,
		.filter_flags = filter_flags(&launch->bundle->config.os.seccomp),
		.filter_early = launch->native && filter_allows(&launch->bundle->config.os.seccomp, "fork"),
		.changes_user = launch_changes_user(launch),
		.launcher_uid = geteuid(),
		.launcher_gid = getegid(),
		.err = err,
		.root = -1,
		.home_mounts = -1,
		.host_proc = -1,
		.terminal = -1,
	};
	int ends[2];

	*sandbox = (struct sandbox)SANDBOX_INIT;
	if (!launch->bare)
		TRY(filter_get(&arena, &child.config->os.seccomp, &child.filter, err));
	if (child.filter.len && launch->native)
		filter_answer_chown(&arena, &child.config->os, built_chown_calls, &child.filter);
	TRY(landlock_begin(child.config, &sandbox->ruleset, err));
	child.ruleset = launch->join >= 0 ? launch->join_ruleset : sandbox->ruleset;
	if (child.changes_user)
		share_pipes(launch);
	TRY(msg_channel(ends, err));
	sandbox->channel = ends[0];
	child.channel = ends[1];
	int r = namespaces_spawn(&child, sandbox);

	fd_close(&child.channel);
	return r;
}

/* The peer's own account of its failure says more than a broken pipe. */
static int tell(const struct sandbox *sandbox, uint32_t type, const void *body, size_t len, struct err *err)
{
	int r = msg_send(sandbox->channel, type, body, len);

	if (r == -EPIPE)
		return msg_expect(sandbox->channel, SANDBOX_PEER, MSG_FAILED, NULL, err);
	return r < 0 ? err_set(err, -r, "write to " SANDBOX_PEER) : 0;
}

int sandbox_map(const struct sandbox *sandbox, const struct launch *launch, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const struct oci_config *config = &launch->bundle->config;
	const struct opt_int *score = &launch_process(launch)->oom_score_adj;

	if (launch->join < 0 && !launch->bare && namespace_is_new(config, "user") &&
	    id_map_write(sandbox->pid, &config->os.uid_mappings, &config->os.gid_mappings, err) < 0)
		return err_prefix(err, "cannot map the sandbox's user ids");
	if (score->set)
		TRY(file_poke(AT_FDCWD, arena_printf(&arena, "/proc/%d/oom_score_adj", sandbox->pid),
			      arena_printf(&arena, "%lld", (long long)score->value), err));
	if (launch->joinable && launch->init)
		TRY(namespaces_hold(sandbox->pid, err));
	return tell(sandbox, SANDBOX_MAPPED, &sandbox->pid, sizeof(sandbox->pid), err);
}

static int serve_source(const struct sandbox *sandbox, const struct bundle *bundle, const struct msg *request,
			struct err *err)
{
	size_t index = *(const size_t *)request->body;

	if (request->len != sizeof(index) || index >= bundle->config.mounts.len)
		return err_msg(err, EPROTO, SANDBOX_PEER " asked for an unknown mount");
	auto_fd int tree = bind_clone_for(bundle, &bundle->config.mounts.items[index], sandbox->pid, err);

	TRY(tree);
	return msg_tell(sandbox->channel, SANDBOX_PEER, SANDBOX_SOURCE, NULL, 0, tree, err);
}

int sandbox_await(struct sandbox *sandbox, const struct launch *launch, struct err *err)
{
	for (;;) {
		auto_msg struct msg msg = { 0 };

		TRY(msg_next(sandbox->channel, SANDBOX_PEER, &msg, err));
		if (msg.type == SANDBOX_WAITING)
			return 0;
		if (msg.type == SANDBOX_WANTS_SOURCE)
			TRY(serve_source(sandbox, launch->bundle, &msg, err));
		else if (msg.type == SANDBOX_TERMINAL)
			sandbox->terminal = fd_take(&msg.fds[0]);
		else if (msg.type == SANDBOX_INPUT)
			sandbox->input = fd_take(&msg.fds[0]);
	}
}

int sandbox_proceed(const struct sandbox *sandbox, struct err *err)
{
	return tell(sandbox, SANDBOX_PROCEED, NULL, 0, err);
}

int sandbox_release(const struct sandbox *sandbox, const struct launch *launch, struct err *err)
{
	TRY(sandbox_proceed(sandbox, err));
	if (launch->start_listener >= 0)
		return 0;
	int r = msg_expect(sandbox->channel, SANDBOX_PEER, SANDBOX_RUNNING, NULL, err);

	/* Without our pid 1, a successful exec closes the channel. */
	return r == -EPIPE && !launch->init ? 0 : r;
}

void sandbox_last_words(const struct sandbox *sandbox, struct err *err)
{
	auto_msg struct msg msg = { 0 };
	struct err words;

	if (sandbox->channel >= 0 && poll(&(struct pollfd){ sandbox->channel, POLLIN }, 1, 0) > 0 &&
	    msg_next(sandbox->channel, SANDBOX_PEER, &msg, &words) < 0 && msg.type == MSG_FAILED)
		*err = words;
}

void sandbox_destroy(struct sandbox *sandbox)
{
	if (sandbox->pid > 0) {
		kill(sandbox->pid, SIGKILL);
		process_wait(sandbox->pid);
		sandbox->pid = 0;
	}
	fd_close(&sandbox->pidfd);
	fd_close(&sandbox->channel);
	fd_close(&sandbox->terminal);
	fd_close(&sandbox->input);
	fd_close(&sandbox->ruleset);
}
