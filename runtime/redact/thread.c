#include "runtime/redact/thread.h"

#include <signal.h>

enum {
	/* Below the size of a huge page, which the kernel might otherwise spend on it. */
	STACK_BYTES = 512 * 1024
};

int thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct err *err)
{
	pthread_attr_t attributes;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	int r = pthread_attr_setsigmask_np(&attributes, &all);

	if (!r)
		r = pthread_create(thread, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	return r ? err_set(err, r, "start a thread") : 0;
}
