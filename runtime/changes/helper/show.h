/* What `hedgerow diff` prints. */
#pragma once

#include <stdio.h>

#include "runtime/changes/helper/job.h"

/* FORMAT is "patch", "stat" or "json". LIST is followed by the run's held changes. */
int show_changes(struct job *job, const struct judged_list *list, const char *format, FILE *out);

/* Copies the file FD to stdout. On a terminal it goes through the pager, coloured and with control bytes
 * escaped. */
int show_page(int fd, bool patch, struct err *err);
