/* Which strings of a credential file or a variable to redact. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	SECRET_LEN_MIN = 6, /* a shorter value, such as "true", would be redacted all over ordinary text */
};

/*
 * Adds the file's text if it is one line, each value that follows a secret-looking key, and each long word
 * that mixes letters and digits. That covers JSON, YAML, INI, netrc and PEM without knowing which it is.
 */
void secrets_from_file(struct arena *arena, struct bytes content, struct strlist *secrets);

/* Adds the value if it or the name looks secret, and then each secret inside it. The value is not copied. */
void secrets_from_variable(struct arena *arena, struct pair variable, struct strlist *secrets);
