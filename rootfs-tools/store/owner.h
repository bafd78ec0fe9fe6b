/* Acting as the owner of an image's files, whose host ids may be subordinate ones. */
#pragma once

#include "spec/image/ids.h"

/* Real root's unowned ids; or the user's subordinate range, if newuidmap grants it; or one id.
 * Unless QUIET, the user is told of a range that is listed and not granted. */
struct id_space owner_space(bool quiet);

/* A child process that dies with us, and reports a failure as a struct err. */
struct worker {
	pid_t pid;
	int channel;
	const char *name;
};

struct work {
	const char *name; /* for the user */
	const struct id_space
		*space; /* runs as root of a new user namespace with these ids; NULL: as we are */
	int (*run)(void *context, int channel, struct err *err);
	void *context;
	const int *keep; /* the descriptors that stay open, beyond stdio */
	size_t keep_count;
};

int worker_start(struct worker *worker, const struct work *work, struct err *err);
/* Waits for the end, and gives the work's result. */
int worker_finish(struct worker *worker, struct err *err);
/* Kills the worker, unless it is finished. */
void worker_stop(struct worker *worker);
#define auto_worker __attribute__((cleanup(worker_stop)))

/* As tree_remove, also where the files belong to the user's subordinate ids: for a container's folder. */
int owner_remove_tree(int dir, const char *name, struct err *err);
