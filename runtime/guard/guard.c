#include "runtime/guard/guard.h"

int guard_start(struct guard *guard, const struct guard_plan *plan, pid_t pid, int pidfd, struct err *err)
{
	(void)plan, (void)pid, (void)pidfd, (void)err;
	*guard = (struct guard){ .pid = -1, .channel = -1 };
	return 0;
}

int guard_begin(struct guard *guard, struct err *err)
{
	(void)guard, (void)err;
	return 0;
}

void guard_finish(struct guard *guard)
{
	(void)guard;
}
