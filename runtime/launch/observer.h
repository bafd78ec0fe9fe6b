/* For `learn`: a process outside the sandbox that notes the host's paths which the command misses. */
#pragma once

#include "spec/convert/learn.h"
#include "spec/paths/facts.h"

struct observer {
	pid_t pid;   /* 0: there is none */
	int channel; /* for the launch's `lookups` */
	int notes;
};

#define OBSERVER_INIT                      \
	{                                  \
		.channel = -1, .notes = -1 \
	}

int observer_start(struct observer *observer, const struct files_facts *files, struct err *err);

/* After the run: ends the process, if there is one, and judges what it noted. */
void observer_finish(struct observer *observer, const struct files_facts *files, struct path_lesson *lesson);
