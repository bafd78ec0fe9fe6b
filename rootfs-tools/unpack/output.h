/* Where save and export write: standard output, or a file that is replaced only once the new one is whole. */
#pragma once

#include "base/arena.h"

struct output {
	int fd, folder;
	const char *path, *draft; /* `draft` is NULL unless there is one to rename or remove */
};

#define OUTPUT_INIT                    \
	{                              \
		.fd = -1, .folder = -1 \
	}

/* PATH is absolute and may pass no link, or is NULL for standard output, which may not be a terminal. */
int output_open(struct arena *arena, const char *path, struct output *output, struct err *err);
int output_finish(struct output *output, struct err *err);
void output_close(struct output *output);
#define auto_output __attribute__((cleanup(output_close)))
