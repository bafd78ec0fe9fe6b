#include "netns/gateway/visit.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/err.h"

struct visit {
	int net, result;
	int (*errand)(void *context);
	void *context;
};

int namespace_enter(int net)
{
	auto_fd int owner = ioctl(net, NS_GET_USERNS);

	/* EINVAL: the owner is the user namespace that we are in. */
	if (owner < 0 || (setns(owner, CLONE_NEWUSER) < 0 && errno != EINVAL) || setns(net, CLONE_NEWNET) < 0)
		return -errno;
	return 0;
}

static int visitor(void *argument)
{
	struct visit *visit = argument;
	int r = visit->net < 0 ? 0 : namespace_enter(visit->net);

	visit->result = r < 0 ? r : visit->errand(visit->context);
	return 0;
}

int namespace_visit(int net, int (*errand)(void *context), void *context)
{
	static _Alignas(16) char stack[64 * 1024];
	struct visit visit = { net, -ECHILD, errand, context };
	int flags = CLONE_VM | CLONE_VFORK | CLONE_FILES | (net < 0 ? CLONE_NEWUSER | CLONE_NEWNET : 0);
	pid_t pid = clone(visitor, stack + sizeof(stack), flags, &visit);

	if (pid < 0)
		return -errno;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WCLONE));
	return visit.result;
}
