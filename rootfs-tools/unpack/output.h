/* Where save and export write: standard output, or a file that is replaced only once the new one is whole. */
#pragma once

#include "base/arena.h"

struct output {
	int fd;
	const char *path, *draft; /* `draft` is NULL unless there is one to rename or remove */
};

#define OUTPUT_INIT      \
	{                \
		.fd = -1 \
	}

/* PATH is NULL or "-" for standard output, which may not be a terminal. Only in /dev and /proc are links
 * followed. */
int output_open(struct arena *arena, const char *path, struct output *output, struct err *err);
int output_finish(struct output *output, struct err *err);
void output_close(struct output *output);
#define auto_output __attribute__((cleanup(output_close)))
