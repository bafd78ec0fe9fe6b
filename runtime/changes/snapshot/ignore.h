/* git's ignore rules, as far as they decide about folders. Nothing here looks at the file system. */
#pragma once

#include "base/vec.h"

/* A list that starts with the rule that counts most. NULL is an empty one. */
struct ignore;

/* Returns RULES, and over them those in TEXT, which are relative to FOLDER. */
const struct ignore *ignore_add(struct arena *arena, const struct ignore *rules, const char *folder,
				const char *text);

/* PATH lies below the folder of each rule. */
bool ignore_has_folder(const struct ignore *rules, const char *path);
