/* Points in time, as --since and --until take them. */
#pragma once

#include <stdint.h>

#include "runtime/cli/flags.h"

/* RFC 3339 or a date, a Unix time, or a duration before NOW. Both numbers are nanoseconds since 1970. */
bool moment_parse(const char *text, uint64_t now, uint64_t *ns);

/* For a uint64_t, which is then not 0. */
int flag_moment(const struct flag_use *use);
