/* The policy file that `learn` writes. It often lies in the workspace, so the command must have no say in it.
 */
#pragma once

#include "runtime/cli/request_flags.h"

struct draft {
	struct arena *arena;
	const char *name; /* as typed */
	int folder;	  /* held open from before the run */
	const char *path; /* absolute, with no link above it */
	bool existed;
	mode_t mode;
	struct bytes before, text;
};

void draft_close(struct draft *draft);
#define auto_draft __attribute__((cleanup(draft_close)))

/* Reads the file, if there is one, and loads it into POLICY. Either way it becomes one of POLICY's sources.
 */
int draft_open(struct draft *draft, struct policy *policy, struct err *err);

/* Writes the policies, presets and policy flags of the command line into `text`, so the file alone will do.
 */
int draft_add_flags(struct draft *draft, const struct request_options *options, struct err *err);

/* Replaces the file with `text`, unless it has changed since draft_open. */
int draft_save(const struct draft *draft, struct err *err);
