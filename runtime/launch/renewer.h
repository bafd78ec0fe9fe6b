/* Runs credentials' commands on the host: at the start, and then in a child, whenever the interceptor asks.
 */
#pragma once

#include "spec/request/intercept_facts.h"

/* No error shows what the command printed. */
int host_command_run(struct arena *arena, const struct host_command *command, const char **value,
		     struct err *err);

/* For the stand-ins that have a lifetime. Sets *CHANNEL, if there are any. */
int renewer_start(const struct intercept_facts *facts, int *channel, struct err *err);

static inline bool stand_in_is_renewed(const struct stand_in *stand_in)
{
	return stand_in->command.argv.len && stand_in->credential->lifetime_ms;
}
