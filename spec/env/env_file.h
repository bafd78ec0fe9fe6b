/* Files of variables. Errors give file and line, and quote nothing of the input. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	ENV_FILE_SIZE_MAX = 1 << 20,
	ENV_FILE_VARIABLES_MAX = 4096,
	ENV_ENTRY_MAX = 128 * 1024, /* the kernel's MAX_ARG_STRLEN, for NAME=VALUE and its NUL */
};

/* dotenv, for --env-file. Nothing is expanded. A bare NAME or PREFIX* has a NULL value: it names the host's.
 */
int env_file_parse(struct arena *arena, const char *name, struct bytes text, struct pairlist *variables,
		   struct err *err);

/* dotenv or a JSON object, by a stranger: every name is a plain one, and has a value. */
int env_file_parse_untrusted(struct arena *arena, const char *name, struct bytes text,
			     struct pairlist *variables, struct err *err);
