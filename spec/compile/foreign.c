/* Plans that hedgerow's own confinement has no part in: the modes system, yolo and custom. */
#include "spec/compile/compile.h"

int compile_foreign(struct arena *arena, const struct request *request, const struct facts *facts,
		    const struct bundle *custom, struct plan *plan, struct err *err)
{
	struct oci_process *process = &plan->bundle.config.process;
	struct compiler compiler = { arena, request, facts, plan, &plan->bundle.config, err };

	*plan = (struct plan){ .init = !custom, .output = request->policy.output };
	if (custom) {
		plan->bundle = *custom;
		process->env = (struct strlist){ 0 };
		TRY(net_config_from_annotations(arena, &custom->config.annotations, &plan->network, err));
	} else {
		process->cwd = facts->cwd;
	}
	if (request->podman.workdir)
		process->cwd = request->podman.workdir;
	if (request->command.len)
		process->args = request->command;
	return compile_env(&compiler);
}
