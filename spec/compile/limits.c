/* The policy's limits on memory, processor time and processes. */
#include <sys/param.h>

#include "base/text.h"
#include "spec/compile/compile.h"

enum {
	CPU_PERIOD_US = 100000
};

static struct oci_rlimit *rlimit_of(struct compiler *compiler, const char *type)
{
	vec_each(limit, &compiler->config->process.rlimits)
		if (streq(limit->type, type))
			return limit;
	vec_push(compiler->arena, &compiler->config->process.rlimits, { type, UINT64_MAX, UINT64_MAX });
	return rlimit_of(compiler, type);
}

/* RLIMIT_NPROC counts each user namespace apart, so it needs no cgroup. Our pid 1 is not the command's. */
static void limit_processes(struct compiler *compiler, uint64_t count)
{
	struct oci_rlimit *limit = rlimit_of(compiler, "RLIMIT_NPROC");
	uint64_t most = count + compiler->plan->init;

	*limit = (struct oci_rlimit){ limit->type, MIN(limit->soft, most), MIN(limit->hard, most) };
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
	vec_each(wanted, &compiler->request->podman.ulimits)
		*rlimit_of(compiler, wanted->type) = *wanted;
	if (limits->pids)
		limit_processes(compiler, limits->pids);
	return 0;
}
