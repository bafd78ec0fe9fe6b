/* Changes to a live run's network: what the commands allow, deny, publish and watch share. */
#pragma once

#include "runtime/cli/command.h"
#include "runtime/container/store.h"

/*
 * The call's words are a rule, or a run and then rules. RULES gets them in their usual spelling, and *RUN
 * that first word or NULL, for container_find_live.
 */

/* Returns once RULE is in force in RUN. */
int live_rules_send(const struct state *run, bool allow, const char *rule, struct err *err);

/* From now on the clients of LISTENER, which stays the caller's to close, reach the port INNER of RUN. */
int live_rules_publish(const struct state *run, int listener, uint16_t inner, struct err *err);

struct live_rules_options {
	bool save;
};

extern const struct flag live_rules_flags[];

/* All of these, for a command with those flags. */
int live_rules_command(const struct invocation *call, bool allow);
