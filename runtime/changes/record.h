/*
 * What a run changed is kept in DATA/changes/PROJECT/RUN/, which is made only when there is something to
 * keep. Its file "run" has four texts, each ending in a NUL: the format's version, the workspace, the start
 * in nanoseconds since 1970, and the program's name.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/vec.h"

enum {
	RECORD_VERSION = 1,
	RECORD_ID_LEN = 12, /* what the starts of one container have in common */
};

struct record {
	const char *id, *folder, *workspace, *program;
	uint64_t began_ns;
};

/* The folder that holds the records of WORKSPACE's runs. Touches nothing. */
const char *records_folder(struct arena *arena, const char *workspace);

/* For a run that begins now. Touches nothing. ID, a container's, may be NULL; a later START is named
 * ID.START. */
int record_plan(struct arena *arena, const char *workspace, const char *id, int64_t start,
		const char *program, struct record *record, struct err *err);

/* Returns a descriptor of its folder, which it first creates if need be. */
int record_open(const struct record *record, struct err *err);
