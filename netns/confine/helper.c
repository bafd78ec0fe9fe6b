#include "netns/confine/helper.h"

#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "netns/confine/privilege.h"

enum {
	STACK_SIZE = 512 * 1024
};

/* A session of its own keeps the terminal's signals away. Each connection takes two descriptors. */
void helper_settle(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	setsid();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	mallopt(M_ARENA_MAX, 2);
	fd_raise_limit();
}

int helper_confine(const struct sock_fprog *filter, const char *name, struct err *err)
{
	TRY(privilege_leave_root(err));
	TRY(privilege_drop(0, err));
	if (chdir("/") < 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) < 0)
		return err_set(err, errno, "confine %s", name);
	return 0;
}

bool helper_start_thread(void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);

	int error = pthread_create(&thread, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	return error == 0;
}
