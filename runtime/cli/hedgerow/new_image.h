/* What import, commit and build share. */
#pragma once

#include "rootfs-tools/store/helper.h"
#include "runtime/cli/command.h"

/* For options that start with a struct helper_job. */
extern const struct flag new_image_flags[];

/* Gives JOB the whole names for what the user typed. */
int new_image_name(const struct invocation *call, const struct strlist *typed, struct helper_job *job);

/* Runs JOB on INPUT, prints the new id, and writes it to IIDFILE unless that is NULL. */
int new_image_store(const struct invocation *call, const struct helper_job *job, int input,
		    const char *iidfile);
