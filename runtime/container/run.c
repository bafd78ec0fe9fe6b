#include "runtime/container/run.h"

#include <stdlib.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/container/container.h"
#include "runtime/launch/observer.h"
#include "runtime/launch/plan.h"
#include "spec/image/reference.h"
#include "spec/paths/facts.h"
#include "spec/request/image_facts.h"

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
	unsigned attached = request->podman.attached;
	struct supervision supervision = {
		.start = { .launch = LAUNCH_INIT, .guard = plan->guard },
		.terminal = probe ? TERMINAL_NEVER : choose_terminal(request, plan),
		.no_stdin = probe || (request_has_image(request) && !request->podman.interactive) ||
			    (attached && !(attached & 1)),
		.muted = attached ? ~attached & MUTE_OUTPUT : 0,
		.may_lose_reader = request->podman.no_sig_proxy,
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
	launch->preserve_fds = request->podman.preserve_fds;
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

/* Each start of one supervisor after its first reuses these. */
struct arenas {
	struct arena *plan; /* apart from the request's, since the guard keeps it */
	struct arena *secrets;
};

static void release_planner(struct planner *planner)
{
	plan_finish(planner);
	array_each(lock, planner->held)
		if (*lock > STDERR_FILENO)
			fd_close(lock);
}

static int run_in(struct arenas arenas, const struct request *request, struct container *container,
		  const struct probe *probe, struct err *err)
{
	struct arena *arena = arenas.plan;
	__attribute__((cleanup(
		release_planner))) struct planner planner = { arena, request, PLAN_TO_RUN, err,
							      .facts = { .container_dir = container->dir,
									 .container_id = container->id,
									 .again = container->again,
									 .start = container->start,
									 .secret_arena = arenas.secrets } };
	const struct plan *plan = &planner.plan;
	struct cgroup cgroup = { 0 };
	struct observer observer = OBSERVER_INIT;
	struct err leftover;

	TRY(plan_make(&planner));
	if (request->image_used && planner.facts.image && planner.facts.image->id)
		snprintf(request->image_used, DIGEST_HEX_LEN + 1, "%s", planner.facts.image->id);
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
	int r = probe ? 0 : container_record(container, &planner, &cgroup, &supervision, err);

	if (r == 0 && planner.facts.files && planner.facts.files->survey)
		r = observer_start(&observer, planner.facts.files, err);
	supervision.start.launch.lookups = observer.channel;
	if (r == 0)
		r = supervise(&supervision, err);
	if (!probe)
		container_note_end(container, &supervision);
	observer_finish(&observer, planner.facts.files, request->paths);
	if (cgroup_remove(&cgroup, &leftover) < 0)
		err_report(&leftover);
	return r;
}

static int finish(struct container *container, int result, const struct err *err)
{
	container_finish(container, result >= 0 ? result : err->status ?: EXIT_HEDGEROW, result < 0 ? err : NULL);
	return result;
}

static int run_to_the_end(const struct request *request, struct container *container, struct err *err)
{
	int status = run_in((struct arenas){ arena_withheld() }, request, container, NULL, err), due;
	struct arenas later = { arena_withheld(), arena_withheld() };
	struct request next;

	while (status >= 0 && (due = container_again(later.secrets, container, status, &next, err))) {
		status = due < 0 ? due : run_in(later, &next, container, NULL, err);
		arena_free(later.plan);
		arena_free(later.secrets);
	}
	return finish(container, status, err);
}

int run_request(struct arena *arena, const struct request *request, const struct probe *probe,
		struct err *err)
{
	struct container container = { 0 };

	if (probe)
		return run_in((struct arenas){ arena_withheld() }, request, &container, probe, err);
	TRY(container_create(arena, request, false, &container, err));
	return run_to_the_end(request, &container, err);
}

int run_stored(struct arena *arena, struct request *request, const struct stored_start *stored,
	       struct err *err)
{
	struct container container;

	TRY(container_resume(arena, request, stored, &container, err));
	return run_to_the_end(request, &container, err);
}

int create_request(struct arena *arena, const struct request *request, struct err *err)
{
	struct container container;

	TRY(container_create(arena, request, true, &container, err));
	struct planner planner = { arena_withheld(), request, PLAN_TO_CREATE, err,
				   .facts = { .container_dir = container.dir,
					      .container_id = container.id } };

	TRY(finish(&container, plan_make(&planner) ?: container_keep(&container, &planner, err), err));
	puts(container.id);
	return 0;
}

int run_visit(const struct request *request, const struct state *state, const struct probe *probe,
	      struct err *err)
{
	struct container container = { state->id, state->name, state->path, .again = true };

	return run_in((struct arenas){ arena_withheld() }, request, &container, probe, err);
}
