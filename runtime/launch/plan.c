#include "runtime/launch/plan.h"

#include "base/process.h"
#include "runtime/launch/interceptor.h"
#include "spec/paths/facts.h"

struct surveyor plan_surveyor(struct planner *planner)
{
	planner->facts.secret_arena = planner->facts.secret_arena ?: process_secrets();
	planner->facts.bundle_dir = planner->facts.bundle_dir ?: BUNDLE_STAGE;
	return (struct surveyor){ planner->arena, planner->request, &planner->facts,
				  planner->aim != PLAN_TO_RUN, planner->err };
}

int plan_survey(struct planner *planner)
{
	struct surveyor surveyor = plan_surveyor(planner);

	TRY(survey_foreign(&surveyor));
	if (request_has_image(planner->request))
		TRY(plan_fetch_image(planner));
	TRY(plan_find_volumes(planner));
	surveyor.request = planner->request;
	return survey(&surveyor);
}

static int plan_record(struct planner *planner)
{
	const struct request *request = planner->request;
	const char *program = request->command.len ? request->command.items[0] : request->policy.image;

	planner->record = arena_new(planner->arena, struct record);
	return record_plan(planner->arena, planner->facts.files->workspace,
			   planner->facts.start ? planner->facts.container_id : NULL, planner->facts.start,
			   program ?: "", planner->record, planner->err);
}

static int make(struct planner *planner)
{
	__attribute__((cleanup(interceptor_close))) struct interceptor interceptor = { 0 };

	planner->interceptor = planner->ssh_notices = planner->ssh_questions = -1;
	TRY(plan_check_changes(planner));
	if (mode_is_foreign(planner->request))
		return plan_foreign(planner);
	if (planner->aim == PLAN_TO_RUN)
		plan_warm_interceptor(planner, &interceptor);
	TRY(plan_survey(planner));
	if (planner->facts.intercept)
		TRY(plan_stand_ins(planner));
	TRY(plan_record(planner));
	TRY(plan_prepare(planner));
	TRY(plan_snapshot(planner));
	if (planner->aim == PLAN_TO_RUN && planner->facts.intercept)
		TRY(plan_start_interceptor(planner, &interceptor));
	if (planner->aim == PLAN_TO_RUN && planner->facts.ssh_agent)
		TRY(plan_start_ssh_agent(planner));
	TRY(compile(planner->arena, planner->request, &planner->facts, &planner->plan, planner->err));
	return plan_redirect(planner);
}

int plan_make(struct planner *planner)
{
	TRY(make(planner));
	return planner->aim == PLAN_TO_RUN ? plan_expose(planner) : 0;
}
