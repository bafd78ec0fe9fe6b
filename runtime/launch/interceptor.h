/* Starts the interceptor, if the policy needs one, and takes the sandbox's trust files from it. */
#pragma once

#include "netns/intercept/launch.h"
#include "runtime/launch/plan.h"

/* A helper that waits for its set-up, and ends if it is closed before. The zero value is none. */
struct interceptor {
	const char *program;
	int fds[INTERCEPT_FD_LOGINS + LOGINS_MAX]; /* our ends, by the numbers that it has for its own */
};

void interceptor_close(struct interceptor *helper);

/* Before the survey, which takes as long as loading OpenSSL and making a key. */
void plan_warm_interceptor(const struct planner *planner, struct interceptor *helper);
int plan_start_interceptor(struct planner *planner, struct interceptor *helper);
