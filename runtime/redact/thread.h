/* Threads beside the supervisor's own. */
#pragma once

#include <pthread.h>

#include "base/err.h"

/* Every signal is blocked in the thread: the supervisor gets them, and a broken pipe is only EPIPE. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct err *err);
