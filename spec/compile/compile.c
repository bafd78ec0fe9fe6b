#include "spec/compile/compile.h"

static int (*const steps[])(struct compiler *compiler) = {
	compile_process,     compile_image,	compile_env,	compile_network,
	compile_intercept,   compile_git,	compile_paths, /* after every step that shows a file */
	compile_confinement, compile_ssh_agent, compile_limits,
};

int compile(struct arena *arena, const struct request *request, const struct facts *facts, struct plan *plan,
	    struct err *err)
{
	struct compiler compiler = { arena, request, facts, plan, &plan->bundle.config, err };

	*plan = (struct plan){ .bundle.dir = facts->bundle_dir, .output = request->policy.output };
	array_each(step, steps)
		TRY((*step)(&compiler));
	return 0;
}
