/* process.rlimits. */
#include <sys/resource.h>

#include "base/text.h"
#include "runtime/sandbox/child.h"

#define NAMED(limit) [limit] = #limit

static const char *const names[] = {
	NAMED(RLIMIT_AS),     NAMED(RLIMIT_CORE),   NAMED(RLIMIT_CPU),	      NAMED(RLIMIT_DATA),
	NAMED(RLIMIT_FSIZE),  NAMED(RLIMIT_LOCKS),  NAMED(RLIMIT_MEMLOCK),    NAMED(RLIMIT_MSGQUEUE),
	NAMED(RLIMIT_NICE),   NAMED(RLIMIT_NOFILE), NAMED(RLIMIT_NPROC),      NAMED(RLIMIT_RSS),
	NAMED(RLIMIT_RTPRIO), NAMED(RLIMIT_RTTIME), NAMED(RLIMIT_SIGPENDING), NAMED(RLIMIT_STACK),
};

int step_rlimits(struct child *child)
{
	unsigned seen = 0;

	vec_each(limit, &child->process.rlimits) {
		unsigned resource = 0;

		while (resource < ARRAY_LEN(names) && !streq(names[resource], limit->type))
			resource++;
		if (resource == ARRAY_LEN(names) || seen & 1u << resource)
			return err_msg(child->err, EINVAL, "the limit %s is unknown or listed twice",
				       limit->type);
		seen |= 1u << resource;
		if (setrlimit(resource, &(struct rlimit){ limit->soft, limit->hard }) < 0) {
			int r = err_set(child->err, errno, "set %s", limit->type);

			return r == -EPERM
				       ? err_remedy(child->err, "ask for no more than your own hard limit")
				       : r;
		}
	}
	return 0;
}
