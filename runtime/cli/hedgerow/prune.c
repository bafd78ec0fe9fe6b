#include "runtime/cli/hedgerow/prune.h"

#include <stdio.h>

#include "runtime/cli/hedgerow/ps_filter.h"

const struct flag prune_flags[] = {
	{ "force", 'f', NULL, flag_bool, offsetof(struct prune_options, force), "do not ask" },
	{ "filter", 0, "KEY=VALUE", flag_pairs, offsetof(struct prune_options, filters),
	  "only those that match: label, label! or until" },
	{ 0 },
};

int prune_confirm(const struct invocation *call, const char *what)
{
	const struct prune_options *options = call->options;
	char answer[8];

	if (options->force)
		return 0;
	fprintf(stderr, "This removes %s. Go on? [y/N] ", what);
	if (fgets(answer, sizeof(answer), stdin) && (*answer == 'y' || *answer == 'Y'))
		return 0;
	err_msg(call->err, ECANCELED, "nothing was removed");
	return err_remedy(call->err, "answer y, or add --force");
}

int prune_containers(const struct invocation *call)
{
	const struct prune_options *options = call->options;
	struct states states;

	TRY(container_list(call->arena, &states, call->err));
	TRY(ps_filter(call->arena, &options->filters, &states, call->err));
	vec_each(state, &states) {
		int r = container_is_idle(state) ? container_remove(state, call->err) : -EBUSY;

		if (r == 0)
			puts(state->id);
		TRY(r == -EBUSY ? 0 : r);
	}
	return 0;
}

static int run(const struct invocation *call)
{
	TRY(prune_confirm(call, "every container that is not running"));
	return prune_containers(call);
}

COMMAND(container_prune, .name = "container prune", .usage = "[FLAGS]",
	.summary = "Remove the containers that are not running", .flags = { prune_flags },
	.options_size = sizeof(struct prune_options), .run = run);
