#include "runtime/sandbox/self_exe.h"

#include <libgen.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "runtime/sandbox/mount_calls.h"

enum {
	SEALS = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE,
	MEMFD_EXECUTABLE = 0x10
};

static bool is_sealed(int program)
{
	struct statvfs fs;
	int seals = fcntl(program, F_GET_SEALS);

	return (seals >= 0 && (seals & SEALS) == SEALS) ||
	       (fstatvfs(program, &fs) == 0 && fs.f_flag & ST_RDONLY);
}

/*
 * An ordinary user's containers get that user's ids and the subordinate ones, and never root's. An ACL's mask
 * shows in the group's bits, and a network file system may grant more than its modes say.
 */
bool self_exe_is_out_of_reach(void)
{
	struct stat about;
	struct __user_cap_header_struct self = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3];

	return getuid() && geteuid() && syscall(SYS_capget, &self, held) == 0 && !held[0].permitted &&
	       stat("/proc/self/exe", &about) == 0 && about.st_uid == 0 &&
	       !(about.st_mode & (S_IWGRP | S_IWOTH)) && access("/proc/self/exe", W_OK) < 0 &&
	       errno == EACCES;
}

/* Nobody can make a detached mount writable again. Only a privileged caller can create one. */
static int read_only_mount(int program)
{
	auto_fd int tree = mount_clone(program);

	return tree >= 0 && mount_restrict(tree, MOUNT_ATTR_RDONLY, false) == 0 ? fd_take(&tree) : -1;
}

static int sealed_copy(int program)
{
	auto_fd int copy = memfd_create("hedgerow", MFD_CLOEXEC | MFD_ALLOW_SEALING | MEMFD_EXECUTABLE);

	/* Before Linux 6.3 the flag is unknown, and every memfd is executable. */
	if (copy < 0 && errno == EINVAL)
		copy = memfd_create("hedgerow", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	ssize_t sent = copy < 0 ? -1 : 1;

	while (sent > 0)
		sent = sendfile(copy, program, NULL, 1 << 30);
	return sent == 0 && fcntl(copy, F_ADD_SEALS, SEALS) == 0 ? fd_take(&copy) : -1;
}

int self_exe_seal(char **argv, struct err *err)
{
	auto_fd int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	if (program < 0)
		return err_set(err, errno, "open our own program");
	if (is_sealed(program)) {
		/* The copy has no path, so the first run passed its folder, and the name that it was called
		 * by. */
		if (argv[0][0] == '/')
			process_set_program(argv[0]);
		return 0;
	}
	auto_fd int sealed = read_only_mount(program);

	if (sealed < 0)
		sealed = sealed_copy(program);
	auto_free char *path = realpath("/proc/self/exe", NULL);

	if (sealed >= 0 && path &&
	    asprintf(&argv[0], "%s/%s", dirname(path), program_invocation_short_name) > 0)
		fexecve(sealed, argv, environ);
	return err_set(err, errno, "run from a sealed copy of our own program");
}
