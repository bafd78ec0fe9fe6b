#include "spec/compile/compile.h"

static int compile_root(struct compiler *compiler)
{
	return request_has_image(compiler->request) ? compile_image(compiler) : compile_files(compiler);
}

static int (*const steps[])(struct compiler *compiler) = {
	compile_process,     compile_env,    compile_network,
	compile_intercept,   compile_root, /* after every step that shows a file */
	compile_confinement, compile_podman, compile_limits,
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
