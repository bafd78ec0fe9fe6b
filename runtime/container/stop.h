/* Ending containers from outside their supervisors. */
#pragma once

#include "runtime/container/store.h"

/* An empty file in the container's folder, which its supervisor reads when the command ends. */
#define ORDER_STOP "stop"   /* no restart; it stays until the next start */
#define ORDER_AGAIN "again" /* a restart, whatever the policy */

bool container_has_order(const struct state *state, const char *order);
void container_clear_orders(const struct state *state);

/* SECONDS, or else the container's own time, or else 10. */
int64_t container_stop_seconds(const struct state *state, struct opt_int seconds);

/* Signals the first process. SIGKILL and the stop signal end the restarts. After SIGKILL, returns once the
 * end is stored. */
int container_signal(const struct state *state, int signal, struct err *err);
/* Signals it, and no more. */
void container_pass_signal(const struct state *state, int signal);

/* In two steps, so that many can stop at once. Both accept a container that has ended. */
void container_ask_to_stop(struct arena *arena, struct state *state, struct opt_int seconds);
/* Waits until its time after BEGAN, on now_ms's clock, and then kills. */
int container_see_stopped(const struct state *state, uint64_t began, struct opt_int seconds, struct err *err);

/* Has the supervisor start it again. Returns 1 if it has ended instead, and is the caller's to start. */
int container_restart(struct arena *arena, const struct state *state, struct opt_int seconds,
		      struct err *err);
/* ACTION is --health-on-failure's. */
void container_act_on_illness(const struct state *state, const char *action);

/* What `hedgerow stop ID` and `hedgerow rm -f ID` do. An absent container is no error. */
int container_stop_within(struct arena *arena, const char *id, struct opt_int seconds, struct err *err);
int container_remove_within(struct arena *arena, const char *id, struct opt_int seconds, struct err *err);
