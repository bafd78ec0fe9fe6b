/* What the helper programs that read the sandbox's bytes have in common. */
#pragma once

#include <stdbool.h>

#include "base/err.h"
#include "netns/confine/filter.h"

void helper_settle(void);

/* Gives up root, every capability, and the calls that FILTER refuses. NAME is for the message. */
int helper_confine(const struct sock_fprog *filter, const char *name, struct err *err);

/* One for each client: detached, with a small stack. */
bool helper_start_thread(void *(*run)(void *argument), void *argument);
