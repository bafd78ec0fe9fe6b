/* Health checks: what to run, the timer, and the results in the container's health.json. */
#pragma once

#include <pthread.h>

#include "runtime/state/state.h"
#include "spec/compile/compile.h"

#define HEALTH_FILE "health.json"

/* The flags, over the image's check, over the defaults. `test` is empty if there is none. */
struct health_check health_choose(struct arena *arena, const struct request *request,
				  const struct facts *facts);

struct health_result {
	const char *start, *end, *output;
	int64_t exit_code;
};

struct health {
	const char *status; /* starting, healthy or unhealthy; "" without a check */
	uint64_t failures;
	VEC(struct health_result) log;
};

struct health health_read(struct arena *arena, const struct state *state);
/* In podman's words. */
struct doc *health_to_doc(struct arena *arena, struct doc *parent, const char *key,
			  const struct health *health);
/* Stores RESULT, and gives the health that follows from it. */
int health_note(struct arena *arena, const struct state *state, const struct health_check *check,
		struct health_result result, struct health *health, struct err *err);

/* Runs `hedgerow healthcheck run ID` at once, and then after each interval. */
struct health_timer {
	const char *id;
	uint64_t interval_ms;
	int stop;
	bool ticking;
	pthread_t thread;
};

int health_timer_start(struct health_timer *timer, struct err *err);
void health_timer_stop(struct health_timer *timer);
