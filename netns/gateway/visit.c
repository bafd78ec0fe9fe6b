#include "netns/gateway/visit.h"

#include "base/child.h"
#include "base/cleanup.h"
#include "base/err.h"
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>

struct visit {
	int net;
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

	return r < 0 ? r : visit->errand(visit->context);
}

int namespace_visit(int net, int (*errand)(void *context), void *context)
{
	return child_errand(visitor, &(struct visit){ net, errand, context },
			    net < 0 ? CLONE_NEWUSER | CLONE_NEWNET : 0);
}
