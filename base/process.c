#include "base/process.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/path.h"

enum {
	SPAWN_FDS_MAX = 16,
	CAPTURE_MAX = 1 << 20
};

int process_open(pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	return fd < 0 ? -errno : fd;
}

int process_signal(int pidfd, int signal)
{
	return syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) < 0 ? -errno : 0;
}

int process_namespace(pid_t pid, const char *kind, struct err *err)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, kind);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? err_set(err, errno, "open %s", path) : fd;
}

enum stat_field {
	STAT_PARENT = 4,
	STAT_START_TIME = 22
};

static int read_stat(pid_t pid, enum stat_field wanted, uint64_t *value)
{
	auto_arena struct arena arena = { 0 };
	struct bytes stat;
	struct err err;

	if (file_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/%d/stat", pid), 4096, &stat, &err) < 0)
		return err.code == ENOENT ? -ESRCH : err_negative(err.code);
	/* The name, field 2, may hold anything. */
	const char *field = strrchr(stat.data, ')');

	for (unsigned number = 2; field && number < wanted; number++)
		field = strchr(field + 1, ' ');
	if (!field)
		return -EBADMSG;
	*value = strtoull(field, NULL, 10);
	return 0;
}

int process_start_time(pid_t pid, uint64_t *ticks)
{
	return read_stat(pid, STAT_START_TIME, ticks);
}

pid_t process_parent(pid_t pid)
{
	uint64_t parent = 0;

	TRY(read_stat(pid, STAT_PARENT, &parent));
	return (pid_t)parent;
}

pid_t process_pid(int pidfd)
{
	auto_arena struct arena arena = { 0 };
	struct bytes info;
	struct err err;

	TRY(file_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/self/fdinfo/%d", pidfd), 4096, &info,
		      &err));
	const char *line = strstr(info.data, "\nPid:");
	long pid = line ? strtol(line + strlen("\nPid:"), NULL, 10) : 0;

	return pid > 0 ? (pid_t)pid : -ESRCH;
}

int process_find(pid_t pid, uint64_t start_time)
{
	auto_fd int pidfd = pid > 0 ? process_open(pid) : -ESRCH;
	uint64_t ticks = 0;

	if (pidfd < 0)
		return pidfd == -EINVAL || pidfd == -ENOENT ? -ESRCH : pidfd;
	TRY(process_start_time(pid, &ticks));
	return ticks == start_time && !process_ended(pidfd, 0) ? fd_take(&pidfd) : -ESRCH;
}

bool process_ended(int pidfd, int timeout_ms)
{
	struct pollfd watch = { .fd = pidfd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&watch, 1, timeout_ms)) > 0;
}

int process_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_wait(pid_t pid)
{
	int status;

	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? -errno : process_status(status);
}

void process_reset_signals(void)
{
	/* All zero is SIG_DFL on every ABI. libc's wrapper would refuse the two signals that it reserves. */
	static const unsigned long default_action[8];
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, default_action, NULL, NSIG / 8);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Goes by way of numbers above every source, so that no source is overwritten before it is used. */
static int arrange_fds(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
	int above = count, r = count > SPAWN_FDS_MAX ? EINVAL : 0;

	for (int i = 0; i < count; i++)
		above = fds[i] >= above ? fds[i] + 1 : above;
	for (int i = 0; !r && i < count; i++)
		r = fds[i] < 0 ? posix_spawn_file_actions_addopen(actions, above + i, "/dev/null", O_RDWR, 0)
			       : posix_spawn_file_actions_adddup2(actions, fds[i], above + i);
	for (int i = 0; !r && i < count; i++)
		r = posix_spawn_file_actions_adddup2(actions, above + i, i);
	return r ? r : posix_spawn_file_actions_addclosefrom_np(actions, count);
}

pid_t process_spawn(const char *const *argv, const char *const *envp, const int *fds, int fd_count,
		    struct err *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid = -1;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	int r = arrange_fds(&actions, fds, fd_count);

	if (!r)
		r = posix_spawnp(&pid, argv[0], &actions, &attributes, (char **)argv,
				 envp ? (char **)envp : environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return r ? err_set(err, r, "run %s", argv[0]) : pid;
}

int process_capture(struct arena *arena, const char *const *argv, struct bytes *output, struct err *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, errno, "create a pipe");
	pid_t pid = process_spawn(argv, NULL, (int[]){ -1, ends[1], ends[1] }, 3, err);

	close(ends[1]);
	int r = pid < 0 ? pid : file_read_fd(arena, ends[0], argv[0], CAPTURE_MAX, output, err);

	close(ends[0]);
	int status = pid < 0 ? pid : process_wait(pid);

	TRY(r);
	return status < 0 ? err_set(err, -status, "wait for %s", argv[0]) : status;
}

static char own_program[PATH_MAX];

void process_set_program(const char *path)
{
	snprintf(own_program, sizeof(own_program), "%s", path);
}

int process_helper_path(struct arena *arena, const char *name, const char **path, struct err *err)
{
	if (!own_program[0] && readlink("/proc/self/exe", own_program, sizeof(own_program) - 1) < 0)
		return err_set(err, errno, "find our own program");
	*path = path_join(arena, path_absolute(arena, path_parent(arena, own_program), HELPER_DIR), name);
	if (access(*path, X_OK) == 0)
		return 0;
	err_set(err, errno, "use the helper %s", *path);
	return err_remedy(err, "install hedgerow whole, with 'meson install'");
}

static char *origin_start, *arguments_end, *origin_end;

void process_note_origin(int argc, char **argv)
{
	if (argc < 1)
		return;
	origin_start = origin_end = argv[0];
	for (int i = 0; i < argc && argv[i] == origin_end; i++)
		origin_end += strlen(origin_end) + 1;
	arguments_end = origin_end;
	for (char **variable = environ; *variable && *variable == origin_end; variable++)
		origin_end += strlen(origin_end) + 1;
}

void process_retitle(const char *title)
{
	size_t size = (size_t)(arguments_end - origin_start);

	if (!size)
		return;
	explicit_bzero(origin_start, size);
	snprintf(origin_start, size, "%s", title);
}

struct arena *process_secrets(void)
{
	static struct arena *secrets;

	return secrets ? secrets : (secrets = arena_withheld());
}

void process_forget_origin(const char *title)
{
	clearenv();
	process_retitle(title);
	if (origin_start)
		explicit_bzero(arguments_end, (size_t)(origin_end - arguments_end));
	prctl(PR_SET_NAME, title);
}
