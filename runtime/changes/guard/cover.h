/* Mounts made in a running sandbox. The caller is in its mount namespace. Each returns 0 or a negative errno.
 */
#pragma once

#include <stdbool.h>

#include "base/file.h"

/* TARGET is an O_PATH descriptor for a path in the sandbox. */
bool cover_in_place(int target);
int cover_read_only(int target);
/* With an empty folder, or a file of CONTENT. ROOT is the sandbox's. */
int cover_hide(int root, int target, struct bytes content);
int cover_remove(int target);
