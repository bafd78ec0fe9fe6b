/* Tables and times as podman prints them. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* Each of LINES has its cells parted by tabs, and is safe to show. Prints them on stdout in aligned columns.
 */
void table_print(struct arena *arena, const struct strlist *lines);

/* TEXT with whatever a terminal would act on, tabs and line breaks included, escaped. */
const char *table_cell(struct arena *arena, const char *text);

/* "512 B", "1.5 MB". */
const char *table_size(struct arena *arena, uint64_t bytes);

/* "Less than a second", "5 minutes", "About an hour". */
const char *table_duration(struct arena *arena, uint64_t seconds);
