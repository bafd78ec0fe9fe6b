/*
 * The events of all runs, for `hedgerow watch`: DATA/events/log, and before it log.old. A run that has none
 * touches neither. A line has eight fields with a space between them: the format's version, the time in
 * nanoseconds since 1970, the run, its workspace, and the members of struct event. Each is percent-encoded.
 */
#pragma once

#include "base/event.h"
#include "base/file.h"
#include "base/vec.h"

#define JOURNAL_FILE "log"
#define JOURNAL_OLD_FILE "log.old"

enum {
	JOURNAL_VERSION = 1,
	JOURNAL_BYTES_MAX = 1 << 20, /* past which the file becomes the old one */
};

struct journal_entry {
	uint64_t time_ns;
	const char *run, *workspace;
	struct event event;
};

/* Creates the folder if need be, and returns a descriptor. */
int journal_open(struct err *err);
int journal_append(const struct journal_entry *entry, struct err *err);

/* These two are pure. The line ends in a newline. */
struct bytes journal_format(struct arena *arena, const struct journal_entry *entry);
/* Takes the next entry off the front of REST, passing over lines that are none. A last line without its end
 * stays. */
bool journal_parse(struct arena *arena, struct bytes *rest, struct journal_entry *entry);
