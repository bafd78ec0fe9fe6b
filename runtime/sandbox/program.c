/* Finds the program as a shell would, and runs it. */
#include <linux/seccomp.h>
#include <paths.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/sandbox/child.h"
#include "runtime/sandbox/lookups.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
	SCRIPT_DEPTH_MAX = 6,
	SCRIPT_LINE_MAX = 256
};

static const char *variable(const struct child *child, const char *prefix)
{
	vec_each(entry, &child->process.env)
		if (text_after(*entry, prefix))
			return text_after(*entry, prefix);
	return NULL;
}

/* Engines read 126 and 127 from the wording, so it follows theirs: Docker looks for Go's, in lower case. */
static int cannot_run(struct child *child, int code)
{
	const char *name = child->process.args.items[0];

	if (code == ENOENT && !strchr(name, '/') && !child->program)
		err_msg(child->err, code, "%s: executable file not found in $PATH", name);
	else
		err_msg(child->err, code, "cannot %s %s: %s", err_as_engine ? "execute" : "run", name,
			child->launch->native && !err_as_engine
				? strerror(code)
				: text_lower(arena_strdup(&child->arena, strerror(code))));
	if (code == ENOENT && child->program)
		err_remedy(child->err, "its interpreter or loader is missing");
	else if (code == ENOENT && child->launch->native && !child->launch->bare && strchr(name, '/'))
		err_remedy(child->err,
			   "if it exists outside, the sandbox may hide it: see 'hedgerow explain PATH'");
	child->err->status = code == ENOENT || code == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
	return -code;
}

/* 0, or the errno that an exec would give. */
static int runnable(const char *path)
{
	struct stat about;

	if (stat(path, &about) < 0)
		return errno;
	return S_ISREG(about.st_mode) && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : EACCES;
}

static int search_path(struct child *child, const char *name)
{
	const char *path = child->launch->search_path ? child->launch->search_path : variable(child, "PATH=");
	char *rest = arena_strdup(&child->arena, path ? path : DEFAULT_PATH);
	int code = ENOENT;

	while (rest && *name) {
		const char *dir = strsep(&rest, ":");
		const char *candidate = path_join(&child->arena, *dir ? dir : ".", name);
		struct stat about;

		if (stat(candidate, &about) < 0 || S_ISDIR(about.st_mode))
			continue;
		code = runnable(candidate);
		if (code == 0) {
			child->program = candidate;
			break;
		}
	}
	return code;
}

/* Until the exec, /proc/self/exe is our own program on the host's mount. No "#!" line may lead there. */
static bool leads_through_proc(const char *path, unsigned depth)
{
	auto_fd int place = open_no_magic(AT_FDCWD, path, O_PATH);
	auto_fd int fd = place < 0 ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char line[SCRIPT_LINE_MAX + 1] = "";

	if (fd < 0 || read(fd, line, SCRIPT_LINE_MAX) < 0 || !text_after(line, "#!") ||
	    depth == SCRIPT_DEPTH_MAX)
		return place == -ELOOP;
	char *interpreter = line + 2 + strspn(line + 2, " \t");

	return leads_through_proc(strsep(&interpreter, " \t\n"), depth + 1);
}

/* As other runtimes do for an engine's config. */
static void default_home(struct child *child)
{
	auto_fd int fd = open_no_magic(AT_FDCWD, "/etc/passwd", O_RDONLY | O_NONBLOCK | O_NOCTTY);
	struct stat about;
	auto_file FILE *accounts = fd >= 0 && fstat(fd, &about) == 0 && S_ISREG(about.st_mode)
					   ? fdopen(fd_take(&fd), "r")
					   : NULL;
	const struct passwd *account = NULL;

	while (accounts && (account = fgetpwent(accounts)) && account->pw_uid != child->process.user.uid)
		continue;
	vec_push(&child->arena, &child->process.env,
		 arena_printf(&child->arena, "HOME=%s", account ? account->pw_dir : "/"));
}

int step_find_program(struct child *child)
{
	if (child->launch->probe)
		return 0;
	if (!child->process.args.len)
		return err_msg(child->err, EINVAL, "the config's process.args is empty");
	const char *name = child->process.args.items[0];
	int code = strchr(name, '/') ? runnable(name) : search_path(child, name);

	if (code)
		return cannot_run(child, code);
	if (!child->program)
		child->program = arena_strdup(&child->arena, name);
	if (!child->launch->bare && leads_through_proc(child->program, 0))
		return cannot_run(child, EACCES);
	if (!child->launch->native && !variable(child, "HOME="))
		default_home(child);
	return 0;
}

int program_load_filter(struct child *child)
{
	if (child->filter.len && !child->filtered &&
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, child->filter_flags, &child->filter) < 0)
		return err_set(child->err, errno, "load the seccomp filter");
	child->filtered = true;
	return 0;
}

int program_run(struct child *child)
{
	static char *const no_variables[] = { NULL };
	char *const *argv = (char *const *)child->process.args.items;
	char *const *envp = child->process.env.len ? (char *const *)child->process.env.items : no_variables;

	process_reset_signals();
	if (child->launch->lookups >= 0)
		TRY(lookups_offer(child->launch->lookups, child->err));
	TRY(program_load_filter(child));
	if (child->launch->probe) {
		fd_close(&child->channel);
		_exit(child->launch->probe(child->launch->context));
	}
	execve(child->program, argv, envp);
	int code = errno;

	/* execvpe hands a script with no "#!" line to the shell, as the user's own shell would. */
	if (code == ENOEXEC && child->launch->native && !leads_through_proc(_PATH_BSHELL, 0))
		execvpe(child->program, argv, envp);
	return cannot_run(child, code);
}
