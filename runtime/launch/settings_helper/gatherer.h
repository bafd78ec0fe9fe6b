/* The queue of files to copy: gather.c works through it, and follow.c adds what those files name. */
#pragma once

#include "runtime/launch/settings_helper/helper.h"

struct wanted {
	struct settings_source source;
	bool steered;	      /* a file that a command could have written names it */
	bool matched;	      /* by a glob */
	bool listed;	      /* the policy names it, and not only a folder or file that leads to it */
	const char *above;    /* the link-free folder that it was found in, or NULL */
	const char *named_by; /* the link-free file that names it or such a folder, or NULL */
};

struct gatherer {
	struct settings_host filters; /* first, for its callbacks */
	struct host *host;
	VEC(struct wanted) queue;
	struct copies *copies;
	size_t total;
	const char *real;      /* of `current` */
	struct wanted current; /* `steered` is as for what it names */
};

void gatherer_want(struct gatherer *gatherer, struct wanted wanted);
/* As settings_host.follow. */
const char *gatherer_follow(struct settings_host *filters, const char *path, enum settings_format format);
/* Says once that the command lacks PATH, which it would have with GRANT. */
void gatherer_tell_unseen(struct gatherer *gatherer, const char *path, const char *grant);
