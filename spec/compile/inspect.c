#include "spec/compile/compile.h"

static int refuse_request_rules(const struct net_rules *rules, struct err *err)
{
	vec_each(rule, rules)
		if (rule->methods.len || rule->paths.len)
			return err_msg(err, ENOTSUP, "%s: methods and paths are not enforced yet",
				       rule->origin);
	return 0;
}

int compile_inspect(struct compiler *compiler)
{
	TRY(refuse_request_rules(&compiler->request->policy.network.allow, compiler->err));
	return refuse_request_rules(&compiler->request->policy.network.deny, compiler->err);
}
