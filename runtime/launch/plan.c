#include "runtime/launch/plan.h"

#include "base/process.h"

struct surveyor plan_surveyor(struct planner *planner)
{
	planner->facts.secret_arena = process_secrets();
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
	return survey(&surveyor);
}

int plan_make(struct planner *planner)
{
	planner->interceptor = -1;
	if (mode_is_foreign(planner->request))
		return plan_foreign(planner);
	TRY(plan_survey(planner));
	TRY(plan_prepare(planner));
	if (planner->aim == PLAN_TO_RUN && planner->facts.intercept)
		TRY(plan_start_interceptor(planner));
	return compile(planner->arena, planner->request, &planner->facts, &planner->plan, planner->err);
}
