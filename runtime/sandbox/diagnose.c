/* Tells apart the ways in which a machine refuses user namespaces. */
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

#include "base/child.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/sandbox/mount_calls.h"
#include "runtime/sandbox/sandbox.h"

enum {
	CREATED_BUT_POWERLESS = -1
};

/* 0 if namespaces work; otherwise clone's errno, or CREATED_BUT_POWERLESS. */
static int try_namespaces(unsigned long flags)
{
	pid_t pid = child_clone(CLONE_NEWUSER | CLONE_NEWNS | flags);

	if (pid == 0)
		_exit(sys_mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0);
	return pid < 0 ? errno : process_wait(pid) ? CREATED_BUT_POWERLESS : 0;
}

static bool sysctl_is(const char *name, const char *value)
{
	auto_arena struct arena arena = { 0 };
	struct bytes text;
	struct err ignored;

	return file_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/sys/%s", name), 64, &text, &ignored) ==
		       0 &&
	       streq(text_trim(arena_strdup(&arena, text.data)), value);
}

static void reword(struct err *err, const char *cause, const char *remedy)
{
	err_msg(err, err->code, "%s", cause);
	err_remedy(err, "%s", remedy);
}

static void explain_refusal(struct err *err, int outcome)
{
	if (sysctl_is("kernel/unprivileged_userns_clone", "0"))
		reword(err, "user namespaces are turned off by the sysctl kernel.unprivileged_userns_clone",
		       "as root, run 'sysctl kernel.unprivileged_userns_clone=1'");
	else if (outcome == ENOSPC)
		reword(err, "the sysctl user.max_user_namespaces allows no more user namespaces",
		       "as root, run 'sysctl user.max_user_namespaces=15000'");
	else if (sysctl_is("kernel/apparmor_restrict_unprivileged_userns", "1") &&
		 (outcome != EPERM || prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER))
		reword(err,
		       "AppArmor restricts user namespaces (kernel.apparmor_restrict_unprivileged_userns)",
		       "as root, copy share/hedgerow/apparmor/hedgerow from the installation to "
		       "/etc/apparmor.d/ and run "
		       "'apparmor_parser -r /etc/apparmor.d/hedgerow'");
	else if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER)
		reword(err, "a seccomp filter refuses user namespaces, as a container's does by default",
		       "start the outer container with --security-opt seccomp=unconfined (Docker) or "
		       "--nested (hedgerow)");
	else if (outcome == EINVAL)
		reword(err, "this kernel has no user namespaces", "use a kernel with CONFIG_USER_NS");
	else
		reword(err,
		       "user namespaces are refused here, by a security module or because this is a chroot",
		       "run outside the chroot, or allow user namespaces and mounts in that module's policy");
}

void diagnose_start(struct err *err)
{
	if (err->status || (err->code != EPERM && err->code != EACCES && err->code != ENOSPC &&
			    err->code != EINVAL && err->code != ENOSYS && err->code != EPIPE))
		return;
	int outcome = try_namespaces(0);

	if (outcome && outcome != EAGAIN && outcome != ENOMEM)
		explain_refusal(err, outcome);
	else if (try_namespaces(CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS) == ENOSPC)
		reword(err, "a sysctl user.max_*_namespaces allows no more namespaces of its kind",
		       "as root, raise the one that 'sysctl user' shows too low");
	else if (err->code == ENOSYS && !err->remedy[0])
		err_remedy(err,
			   "hedgerow needs Linux 5.12 or later, and no seccomp filter that hides its calls");
}
