/* The ways of running that are not hedgerow's sandbox: system, yolo, custom, and trusted commands. */
#pragma once

#include "spec/compile/compile.h"

/* The entry of trusted_commands that the command starts with, word for word; or NULL. */
const struct strlist *mode_trusted_prefix(const struct request *request);

/* Whether the request needs mode_plan in place of survey and compile. */
bool mode_is_foreign(const struct request *request);

/* Says on stderr that the command runs unconfined, logs a trusted one, and fills FACTS and PLAN. */
int mode_plan(struct arena *arena, const struct request *request, struct facts *facts, struct plan *plan,
	      struct err *err);
