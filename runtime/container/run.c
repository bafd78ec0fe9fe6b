#include "runtime/container/run.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/container/container.h"
#include "runtime/launch/observer.h"
#include "runtime/launch/plan.h"
#include "spec/paths/facts.h"

static enum terminal_use choose_terminal(const struct request *request, const struct plan *plan)
{
	if (request->podman.tty || plan->bundle.config.process.terminal)
		return TERMINAL_ALWAYS;
	return request_has_image(request) || request->podman.detach || !plan->init ? TERMINAL_NEVER
										   : TERMINAL_AUTO;
}

static struct supervision supervision_for(const struct request *request, const struct plan *plan,
					  const struct probe *probe)
{
	bool custom = request->policy.security == SECURITY_CUSTOM;
	struct supervision supervision = {
		.start = { .launch = LAUNCH_INIT, .guard = plan->guard },
		.terminal = probe ? TERMINAL_NEVER : choose_terminal(request, plan),
		.no_stdin = probe || (request_has_image(request) && !request->podman.interactive),
		.keep_stdio = probe || request->learn,
		.quiet = request->quiet,
		.output = plan->output,
		.secrets = &plan->secrets,
		.timeout_ms = request->policy.limits.timeout_ms,
		.stop_signal = plan->stop_signal,
	};
	struct launch *launch = &supervision.start.launch;

	launch->bundle = &plan->bundle;
	launch->init = plan->init;
	launch->tied = true;
	launch->native = !custom;
	launch->bare = !custom && mode_is_foreign(request);
	if (probe) {
		launch->probe = probe->run;
		launch->context = probe->context;
	}
	if (!launch->bare)
		supervision.start.network = (struct network_options){ &plan->network, request->audit_log };
	return supervision;
}

static bool sets_path(const struct request *request)
{
	vec_each(entry, &request->podman.env)
		if (text_after(*entry, "PATH="))
			return true;
	return pairlist_get(&request->policy.env.set, "PATH") || request->podman.env_files.len;
}

/*
 * On the host's files, the program is the one that the user's shell would find: whatever variables enter, and
 * whatever an earlier command put in the project's home.
 */
static const char *search_path(const struct planner *planner)
{
	const struct files_facts *files = planner->facts.files;

	if (files && files->program)
		return path_parent(planner->arena, files->program);
	if (!planner->plan.init || planner->facts.image || !getenv("PATH") || sets_path(planner->request))
		return NULL;
	return arena_strdup(planner->arena, getenv("PATH"));
}

static int run_in(const struct request *request, struct container *container, const struct probe *probe,
		  struct err *err)
{
	struct arena *arena = arena_withheld(); /* apart from the request's, since the guard keeps it */
	__attribute__((cleanup(plan_finish))) struct planner planner = {
		arena, request, PLAN_TO_RUN, err,
		.facts = { .container_dir = container->dir, .container_id = container->id }
	};
	const struct plan *plan = &planner.plan;
	struct cgroup cgroup = { 0 };
	struct observer observer = OBSERVER_INIT;
	struct err leftover;

	TRY(plan_make(&planner));
	vec_each(warning, &plan->warnings)
		say("%s", *warning);
	struct supervision supervision = supervision_for(request, plan, probe);

	TRY(cgroup_for_limits(arena, &plan->bundle.config.os.resources, container->id, &cgroup, err));
	supervision.start.launch.search_path = search_path(&planner);
	supervision.start.cgroup = &cgroup;
	supervision.start.record = planner.record;
	supervision.start.network.interceptor = &planner.interceptor;
	supervision.start.network.ssh_agent = &planner.ssh_questions;
	supervision.ssh_agent = planner.ssh_notices >= 0 ? &planner.ssh_notices : NULL;
	int r = probe ? 0 : container_record(container, &planner.facts, plan, &cgroup, &supervision, err);

	if (r == 0 && planner.facts.files && planner.facts.files->survey)
		r = observer_start(&observer, planner.facts.files, err);
	supervision.start.launch.lookups = observer.channel;
	if (r == 0)
		r = supervise(&supervision, err);
	observer_finish(&observer, planner.facts.files, request->paths);
	if (cgroup_remove(&cgroup, &leftover) < 0)
		err_report(&leftover);
	return r;
}

int run_request(struct arena *arena, const struct request *request, const struct probe *probe,
		struct err *err)
{
	struct container container = { 0 };

	if (probe)
		return run_in(request, &container, probe, err);
	TRY(container_create(arena, request, &container, err));
	int r = run_in(request, &container, probe, err);

	container_finish(&container,
			 r >= 0	       ? r
			 : err->status ? err->status
				       : EXIT_HEDGEROW,
			 r < 0 ? err : NULL);
	return r;
}
