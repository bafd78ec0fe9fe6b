/* The host's Unix sockets, as /proc/net/unix gives them. */
#pragma once

#include "base/vec.h"

/* The absolute paths that TABLE may name, sorted, with repeats. */
struct strlist socket_table_paths(struct arena *arena, const char *table);
