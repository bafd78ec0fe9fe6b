#include <linux/seccomp.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "netns/confine/filter.h"
#include "netns/confine/privilege.h"
#include "netns/forwarder/internal.h"

int confine(struct err *err)
{
	/*
	 * In the launcher's user namespace we would own the sandbox's and the gateway's. A new one, with no
	 * id mapped, owns nothing and lets us change our root, to a folder where nothing can ever be created.
	 */
	if (unshare(CLONE_NEWUSER) < 0) {
		err_set(err, errno, "create a user namespace for the forwarder");
		return err_remedy(err, "run 'hedgerow check' for what refuses it");
	}
	if (chroot("/proc/self/fdinfo") < 0 || chdir("/") < 0)
		return err_set(err, errno, "take the forwarder's files away");
	TRY(privilege_drop(0, err));
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &forwarder_filter) < 0)
		return err_set(err, errno, "filter the forwarder's system calls");
	return 0;
}
