/*
 * When commands could write where. Each folder or file that a run could write has a file in DATA/spans/ (or
 * in the runtime folder, if DATA takes none), named for its inode and birth, so that it holds after a rename
 * or a reboot. That file has a header and then a ring of struct span. A live run locks its own.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

enum {
	SPAN_SPARED_MAX = 7
};

/* Times are nanoseconds since 1970. `born` is 0 where the file system does not keep it. */
struct inode_times {
	int64_t born, written, changed;
};

struct inode {
	uint64_t number;
	unsigned mode, names;
	struct inode_times at;
};

/* Follows no last link. Returns 0 or a negative errno. */
int inode_look(const char *path, struct inode *inode);

/* FILE, of spans or seals, gave the errno CODE. Returns 0 if that proves that there is none. */
int record_unopened(struct arena *arena, int code, const char *file, struct err *err);

/* A file that was read-only in a run: hashes of its path, and of its inode. */
struct spared {
	uint64_t path, inode;
};

struct spared spared_of(const char *path, const struct inode *inode);

/* What the command changed has a time from `start` up to, and not with, `end`. No earlier or later change
 * has. */
struct span {
	int64_t start, end;
	struct spared spared[SPAN_SPARED_MAX];
};

struct spans VEC_OF(struct span);

/* Appends those of ROOT. A live run's has no end. */
int spans_read(struct arena *arena, const struct inode *root, struct spans *spans, struct err *err);

/*
 * Before a command, or we on its behalf, may write at and below the link-free ROOTS. READ_ONLY are files that
 * it cannot change there. A process has one such span at a time.
 */
int spans_begin(const struct strlist *roots, const struct strlist *read_only, struct err *err);
/* The start of that span, or INT64_MAX. */
int64_t spans_own_start(void);
/* Once nothing more can be written. */
void spans_end(void);
/* The same, in a child that has outlived the caller of spans_begin. */
void spans_end_orphaned(void);
