/* Carries one stream of the command's output to its place, on a thread of its own, redacted and capped. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct pump_options {
	int from; /* a pipe or a pty master, maybe non-blocking; the pump owns it, and closes it if the sink
		     fails */
	int to;	  /* used if `sink` is NULL */
	int (*sink)(void *context, const char *bytes, size_t len);
	void *context;
	const struct strlist *secrets; /* NULL: no redaction. Empty: only the known token shapes */
	uint64_t max_bytes;	       /* 0: no limit */
	/* If set, sees each piece before it is written, on the pump's thread. */
	void (*observe)(void *observer, const char *bytes, size_t len);
	void *observer;
};

struct pump;

int pump_start(struct pump **pump, const struct pump_options *options, struct err *err);

/* Once the writers are dead: delivers what is left, frees the pump, and returns how many bytes were cut. */
uint64_t pump_finish(struct pump *pump);
