/*
 * hedgerow-one-id: runs buildah, inside its sandbox, for a user with no subordinate ids. It gets the user
 * namespace that it cannot make for itself, and each change of user or group succeeds and does nothing.
 */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/vec.h"

#define PRETEND(call) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO)

/* It refuses nothing, so it is no boundary. */
static struct sock_filter pretence[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, sizeof(long) == 8 ? __AUDIT_ARCH_64BIT : ~0u, 1, 0),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	PRETEND(setgroups),
	PRETEND(setuid),
	PRETEND(setgid),
	PRETEND(setreuid),
	PRETEND(setregid),
	PRETEND(setresuid),
	PRETEND(setresgid),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

static int run(char **argv, struct err *err)
{
	if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
		return err_set(err, errno, "create a user namespace for the build");
	TRY(file_poke(AT_FDCWD, "/proc/self/uid_map", "0 0 1", err));
	TRY(file_poke(AT_FDCWD, "/proc/self/gid_map", "0 0 1", err));
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_LEN(pretence), pretence }) == 0)
		execv(argv[0], argv);
	return err_set(err, errno, "run %s", argv[0]);
}

int main(int argc, char **argv)
{
	struct err err = { 0 };

	if (argc < 2)
		err_msg(&err, EINVAL, "this program is for hedgerow to run");
	else
		run(argv + 1, &err);
	return err_report(&err);
}
