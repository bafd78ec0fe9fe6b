#include "base/user.h"

#include <pwd.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"

enum {
	OVERFLOW_UID = 65534
};

bool user_is_real_root(void)
{
	struct stat proc;

	/* The kernel gives /proc to the machine's root, whatever that id is called here. */
	if (stat("/proc", &proc) < 0)
		return geteuid() == 0;
	return proc.st_uid == geteuid() && proc.st_uid != OVERFLOW_UID;
}

static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] == '/' ? value : NULL;
}

const char *user_home(struct arena *arena)
{
	const char *home = absolute_variable("HOME");

	if (!home) {
		const struct passwd *account = getpwuid(geteuid());

		home = account ? account->pw_dir : "/";
	}
	return path_absolute(arena, "/", home);
}

const char *user_dir_path(struct arena *arena, enum user_dir which)
{
	bool runtime = which == USER_DIR_RUNTIME;
	const char *base = absolute_variable(runtime ? "XDG_RUNTIME_DIR" : "XDG_DATA_HOME");

	if (user_is_real_root())
		return runtime ? "/run/hedgerow" : "/var/lib/hedgerow";
	if (base)
		return path_absolute(arena, base, "hedgerow");
	if (runtime)
		return arena_printf(arena, "/tmp/hedgerow-%u", geteuid());
	return path_join(arena, user_home(arena), ".local/share/hedgerow");
}

int user_dir_open(enum user_dir which, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *path = user_dir_path(&arena, which);
	struct stat about;

	/* Root's containers run under other ids, which must pass through to their own folders. */
	TRY(dir_create(AT_FDCWD, path, user_is_real_root() ? 0711 : 0700, err));
	auto_fd int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &about) < 0)
		return err_set(err, errno, "open %s", path);
	if (about.st_uid != geteuid() || about.st_mode & 022) {
		err_msg(err, EPERM, "%s is not yours alone", path);
		return err_remedy(err, "remove it, or make it your own with mode 700");
	}
	return fd_take(&fd);
}
