/* The policy's limits on memory, processor time and processes. */
#include <sys/param.h>

#include "base/text.h"
#include "spec/compile/compile.h"

enum {
	CPU_PERIOD_US = 100000
};

/* RLIMIT_NPROC counts each user namespace apart, so it needs no cgroup. Our pid 1 is not the command's. */
static void limit_processes(struct compiler *compiler, uint64_t count)
{
	uint64_t most = count + compiler->plan->init;

	vec_each(limit, &compiler->config->process.rlimits) {
		if (streq(limit->type, "RLIMIT_NPROC")) {
			*limit = (struct oci_rlimit){ limit->type, MIN(limit->soft, most),
						      MIN(limit->hard, most) };
			return;
		}
	}
	vec_push(compiler->arena, &compiler->config->process.rlimits, { "RLIMIT_NPROC", most, most });
}

int compile_limits(struct compiler *compiler)
{
	const struct limits_policy *limits = &compiler->request->policy.limits;
	struct oci_resources *resources = &compiler->config->os.resources;

	if (limits->memory)
		resources->memory.limit = resources->memory.swap =
			(struct opt_int){ true, (int64_t)limits->memory };
	if (limits->cpus > 0) {
		resources->cpu.period = (struct opt_uint){ true, CPU_PERIOD_US };
		resources->cpu.quota =
			(struct opt_int){ true, (int64_t)(limits->cpus * CPU_PERIOD_US + 0.5) };
	}
	if (limits->pids)
		limit_processes(compiler, limits->pids);
	return 0;
}
