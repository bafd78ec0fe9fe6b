#include "runtime/container/bound.h"

#include <unistd.h>

#include "runtime/trust/ceiling.h"

static const char *flag_beyond(const struct podman_options *options, const struct policy *ceiling)
{
	if (options->host_network)
		return "--network=host";
	if (options->no_seccomp && !ceiling_lets_mount(ceiling))
		return "seccomp=unconfined";
	/* No path rule applies to a root. */
	return options->rootfs && ceiling_denies_paths(ceiling) ? "--rootfs" : NULL;
}

int request_bound(struct arena *arena, struct request *request, struct err *err)
{
	const struct policy *ceiling;
	struct strlist notes = { 0 };

	if (request->own_policy)
		request->policy = *request->own_policy;
	TRY(ceiling_read(arena, &ceiling, err));
	if (!ceiling)
		return policy_check(&request->policy, err);
	if (flag_beyond(&request->podman, ceiling))
		return ceiling_refuse(err, flag_beyond(&request->podman, ceiling));
	struct policy *own = arena_new(arena, struct policy);

	*own = request->policy;
	request->own_policy = own;
	TRY(ceiling_apply(arena, &request->policy, ceiling, &notes, err));
	vec_each(note, &notes)
		say("%s", *note);
	if (geteuid() == 0)
		strlist_extend(arena, &request->policy.sources, &ceiling->sources);
	return policy_check(&request->policy, err);
}
