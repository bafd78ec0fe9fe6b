/* Copies a tree that the command may still be changing. */
#pragma once

/*
 * Copies NAME in the folder FROM to NEW_NAME in the folder TO, following no link. Sockets and pipes are left
 * out, and no copy is executable. Returns 0, or a negative errno: EFBIG past 64 MiB, 10,000 entries or 32
 * levels.
 */
int copy_tree(int from, const char *name, int to, const char *new_name);
