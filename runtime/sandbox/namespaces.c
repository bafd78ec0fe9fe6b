/* Creates the sandbox's first process in the namespaces that its config asks for. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/sandbox/child.h"

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

/* A cgroup namespace takes its root from where the process is, and clone has no room for the time flag. */
enum {
	LATE_FLAGS = CLONE_NEWCGROUP | CLONE_NEWTIME,
	HELD_FD_FIRST = 512
};

/* In the order of joining. */
static const struct kind {
	const char *type, *file;
	unsigned flag;
} kinds[] = {
	{ "user", "user", CLONE_NEWUSER },  { "pid", "pid", CLONE_NEWPID },
	{ "network", "net", CLONE_NEWNET }, { "ipc", "ipc", CLONE_NEWIPC },
	{ "uts", "uts", CLONE_NEWUTS },	    { "cgroup", "cgroup", CLONE_NEWCGROUP },
	{ "time", "time", CLONE_NEWTIME },  { "mount", "mnt", CLONE_NEWNS },
};

/* What to join: a descriptor for each kind, or -1. */
struct targets {
	int fds[ARRAY_LEN(kinds)];
	int root; /* of a container that has no mount namespace of its own */
};

static void targets_close(struct targets *targets)
{
	array_each(fd, targets->fds)
		fd_close(fd);
	fd_close(&targets->root);
}

bool namespace_is_new(const struct oci_config *config, const char *type)
{
	vec_each(entry, &config->os.namespaces)
		if (streq(entry->type, type))
			return !entry->path || !*entry->path;
	return false;
}

static int open_of(pid_t pid, const char *folder, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s%s", pid, folder, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static bool holding;

int namespaces_hold(pid_t pid, struct err *err)
{
	array_each(kind, kinds) {
		auto_fd int fd = open_of(pid, "ns/", kind->file);
		int wanted = HELD_FD_FIRST + (int)(kind - kinds);

		if (fd < 0 && errno == ENOENT)
			continue;
		if (fd < 0 || fcntl(fd, F_DUPFD_CLOEXEC, wanted) != wanted) {
			err_set(err, fd < 0 ? errno : EMFILE, "keep the %s namespace open for exec",
				kind->type);
			return err_remedy(
				err, "allow 1024 descriptors (ulimit -n) and leave those from 512 up free");
		}
	}
	holding = true;
	return 0;
}

bool namespaces_can_hold(void)
{
	struct rlimit limit;

	for (int fd = HELD_FD_FIRST; fd < HELD_FD_FIRST + (int)ARRAY_LEN(kinds); fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			return false;
	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= HELD_FD_FIRST + ARRAY_LEN(kinds);
}

void namespaces_release(void)
{
	for (int fd = HELD_FD_FIRST; holding && fd < HELD_FD_FIRST + (int)ARRAY_LEN(kinds); fd++)
		close(fd);
	holding = false;
}

/* Takes *FD as the target of its kind, unless we are in that namespace already. */
static void aim_at(struct child *child, struct targets *targets, const struct kind *kind, int *fd)
{
	auto_fd int own = open_of(getpid(), "ns/", kind->file);
	struct stat ours, theirs;

	if (own >= 0 && fstat(own, &ours) == 0 && fstat(*fd, &theirs) == 0 && same_file(&ours, &theirs))
		return;
	targets->fds[kind - kinds] = fd_take(fd);
	child->joined |= kind->flag;
}

static int aim_at_container(struct child *child, struct targets *targets)
{
	pid_t pid = process_pid(child->launch->join), parent = pid > 0 ? process_parent(pid) : -1;

	for (const struct kind *kind = kinds; parent >= 0 && kind < kinds + ARRAY_LEN(kinds); kind++) {
		auto_fd int fd = open_of(pid, "ns/", kind->file);

		/* The parent took its descriptors before this one existed. A twin has the same root. */
		if (fd < 0 && errno == EACCES && kind->flag == CLONE_NEWCGROUP) {
			child->created |= namespace_is_new(child->config, kind->type) ? kind->flag : 0;
			continue;
		}
		if (fd < 0 && errno == EACCES)
			fd = open_of(parent, "fd/",
				     arena_printf(&child->arena, "%td", HELD_FD_FIRST + (kind - kinds)));
		if (fd >= 0)
			aim_at(child, targets, kind, &fd);
		else if (errno != ENOENT || kind->flag != CLONE_NEWTIME)
			return err_set(child->err, errno, "open the container's %s namespace", kind->type);
	}
	if (parent >= 0 && !namespace_is_new(child->config, "mount") &&
	    (targets->root = open_of(pid, "", "root")) < 0)
		return err_set(child->err, errno, "open the container's root");
	/* If it is alive now, and has the same parent, neither pid can have been reused. */
	if (parent < 0 || process_parent(pid) != parent || process_ended(child->launch->join, 0))
		return err_msg(child->err, ESRCH, "container not running");
	return 0;
}

static const struct kind *find_kind(const char *type)
{
	array_each(kind, kinds)
		if (streq(kind->type, type))
			return kind;
	return NULL;
}

int sandbox_namespace(int pidfd, const char *type)
{
	const struct kind *kind = find_kind(type);
	pid_t pid = process_pid(pidfd), parent = pid > 0 ? process_parent(pid) : -1;
	auto_fd int fd = open_of(pid, "ns/", kind->file);
	char held[16];

	snprintf(held, sizeof(held), "%td", HELD_FD_FIRST + (kind - kinds));
	if (fd < 0 && errno == EACCES)
		fd = open_of(parent, "fd/", held);
	if (fd < 0)
		return -errno;
	return process_parent(pid) != parent || process_ended(pidfd, 0) ? -ESRCH : fd_take(&fd);
}

static int read_config(struct child *child, struct targets *targets)
{
	const struct oci_linux *os = &child->config->os;
	unsigned seen = 0;

	child->created = child->options.own_network ? CLONE_NEWNET : 0;
	vec_each(entry, &os->namespaces) {
		const struct kind *kind = find_kind(entry->type);

		if (!kind || seen & kind->flag)
			return err_msg(child->err, EINVAL, "the namespace type '%s' is %s", entry->type,
				       kind ? "listed twice" : "unknown");
		seen |= kind->flag;
		if (!entry->path || !*entry->path || child->created & kind->flag) {
			child->created |= kind->flag;
			continue;
		}
		auto_fd int fd = open(entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

		if (fd < 0)
			return err_set(child->err, errno, "open the %s namespace %s", kind->type,
				       entry->path);
		aim_at(child, targets, kind, &fd);
	}
	bool mapped = os->uid_mappings.len && os->gid_mappings.len;

	if (child->created & CLONE_NEWUSER ? !mapped : mapped && !(seen & CLONE_NEWUSER))
		return err_msg(child->err, EINVAL,
			       "a new user namespace and uid and gid mappings go together");
	return 0;
}

/* Root can join anything until it enters a user namespace; anyone else can join nothing until then. */
static int join_all(struct child *child, struct targets *targets)
{
	for (size_t i = 1; i < ARRAY_LEN(kinds) - 1; i++)
		if (targets->fds[i] >= 0 && setns(targets->fds[i], (int)kinds[i].flag) == 0)
			fd_close(&targets->fds[i]);
	array_each(kind, kinds) {
		int fd = targets->fds[kind - kinds];

		if (kind->flag == CLONE_NEWNS && child->launch->join >= 0)
			TRY(step_protect_input(child));
		if (fd >= 0 && setns(fd, (int)kind->flag) < 0)
			return err_set(child->err, errno, "join the %s namespace", kind->type);
	}
	if (targets->root >= 0 && (fchdir(targets->root) < 0 || chroot(".") < 0))
		return err_set(child->err, errno, "enter the container's root");
	targets_close(targets);
	return 0;
}

/* A user namespace below the container's has no power over the others, and gives the one id another number.
 */
static int rename_id(struct child *child)
{
	const char *uids = arena_printf(&child->arena, "%u %u 1", child->process.user.uid, geteuid());
	const char *gids = arena_printf(&child->arena, "%u %u 1", child->process.user.gid, getegid());

	if (unshare(CLONE_NEWUSER) < 0)
		return err_set(child->err, errno, "create a user namespace for the user");
	TRY(file_poke(child->host_proc, "self/uid_map", uids, child->err));
	TRY(file_poke(child->host_proc, "self/setgroups", "deny", child->err));
	return file_poke(child->host_proc, "self/gid_map", gids, child->err);
}

/* Only a child enters a joined pid namespace. Its neighbours there must never find it dumpable. */
static _Noreturn void go_between(struct child *child, struct targets *targets)
{
	if (step_stdio(child) < 0 || join_all(child, targets) < 0 ||
	    (child->launch->renames_id && rename_id(child) < 0))
		child_fail(child);
	if (child->joined & CLONE_NEWPID)
		prctl(PR_SET_DUMPABLE, 0);
	pid_t pid = child_clone(CLONE_PARENT | (child->created & ~(unsigned)LATE_FLAGS));

	if (pid == 0)
		child_main(child);
	if (pid < 0) {
		err_set(child->err, errno, "create the sandbox's process");
		child_fail(child);
	}
	_exit(msg_send(child->channel, SANDBOX_PID, &pid, sizeof(pid)) < 0);
}

static int hear_go_between(pid_t between, struct sandbox *sandbox, struct err *err)
{
	process_wait(between);
	for (;;) {
		auto_msg struct msg msg = { 0 };

		TRY(msg_next(sandbox->channel, SANDBOX_PEER, &msg, err));
		if (msg.type == SANDBOX_PID)
			return *(const pid_t *)msg.body;
		sandbox->input = fd_take(&msg.fds[0]);
	}
}

int namespaces_spawn(struct child *child, struct sandbox *sandbox)
{
	__attribute__((cleanup(targets_close))) struct targets targets;

	memset(&targets, -1, sizeof(targets));
	if (!child->launch->bare)
		TRY(child->launch->join >= 0 ? aim_at_container(child, &targets)
					     : read_config(child, &targets));
	bool joins = child->joined || child->launch->join >= 0;
	const struct spawn_options *options = &child->options;
	unsigned flags = joins ? 0 : child->created & ~(unsigned)LATE_FLAGS;
	pid_t pid = options->clone ? options->clone(options->cgroup, flags) : child_clone(flags);

	if (pid < 0)
		return err_set(child->err, errno, "create the sandbox's namespaces");
	if (pid == 0) {
		close(sandbox->channel);
		if (joins)
			go_between(child, &targets);
		if (step_stdio(child) < 0)
			child_fail(child);
		child_main(child);
	}
	fd_close(&child->channel);
	arena_free(&child->arena);
	if (joins)
		TRY(pid = hear_go_between(pid, sandbox, child->err));
	sandbox->pid = pid;
	sandbox->own_network = child->launch->join < 0 && (child->created | child->joined) & CLONE_NEWNET;
	sandbox->pidfd = process_open(pid);
	return sandbox->pidfd < 0 ? err_set(child->err, -sandbox->pidfd, "open a pidfd for the sandbox") : 0;
}

static bool mounts_cgroups(const struct oci_config *config)
{
	vec_each(mount, &config->mounts)
		if (mount->type && streq(mount->type, "cgroup"))
			return true;
	return false;
}

int step_late_namespaces(struct child *child)
{
	struct bytes own = { "", 0 };

	if (mounts_cgroups(child->config))
		TRY(file_read(&child->arena, child->host_proc, "self/cgroup", 1 << 16, &own, child->err));
	child->cgroups = own.data;
	if (child->created & LATE_FLAGS && unshare((int)(child->created & LATE_FLAGS)) < 0)
		return err_set(child->err, errno, "create the cgroup or time namespace");
	return 0;
}
