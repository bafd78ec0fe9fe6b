/*
 * An input is a file that decides a run's rights, or leads to its secrets. What one run wrote must not give a
 * later one more, so each input is refused if it, or a link on the way, last changed while a command could
 * write there. The user lifts that with `hedgerow trust`.
 *
 * No command can set the time of a change back, so a check after the reading covers what was read.
 */
#pragma once

#include "base/file.h"
#include "base/vec.h"

/* As file_read, for an input. */
int input_read(struct arena *arena, const char *path, size_t limit, struct bytes *text, struct err *err);
/* For one that is opened later, by its path. inputs_settle checks it again. */
int input_check(const char *path, struct err *err);

/* Where the absolute PATH leads or would lead, unless a command may have put a link on the way. */
int input_resolve(struct arena *arena, const char *path, const char **real, struct err *err);

/*
 * For a PATH that leads to the link-free TARGET, or names it. Fails if a command that could not write to
 * TARGET may have written PATH or a link on the way.
 */
int input_check_reach(const char *path, const char *target, struct err *err);

/* Whether a command may have written the absolute PATH, a link on the way or a file below; or that is
 * unknown. */
bool input_may_hold_written(const char *path);

/* Whether a command may have removed the link-free PATH since the time SINCE: 1, 0 or a negative errno. */
int input_maybe_removed(const char *path, int64_t since, struct err *err);

/* The user has seen that PATH holds TEXT. It holds until the file, or a link on the way, is touched. */
int input_accept(const char *path, struct bytes text, struct err *err);

/* Before a command starts that can write below ROOTS. Gives the link-free paths of this process's inputs. */
int inputs_settle(struct arena *arena, const struct strlist *roots, struct strlist *paths, struct err *err);

/* The command that accepts PATH, to be typed into a shell. */
const char *input_trust_command(struct arena *arena, const char *path);
