/* What a variable's name says about it. */
#pragma once

#include "base/vec.h"

/* Letters, digits and _, not starting with a digit. With LOOSE, also the dots and dashes that Java and npm
 * use. */
bool name_is_valid(const char *name, bool loose);

/* Patterns are anchored and case-sensitive, and * is their only wildcard. */
bool name_matches(const char *pattern, const char *name);
bool name_in(const struct strlist *patterns, const char *name);

bool name_looks_secret(const char *name);
/* It may choose where packages come from, or by which way. Without it, a tool would take another source
 * unasked. */
bool name_chooses_source(const char *name);
/* What `inherit: minimal` passes. */
bool name_is_minimal(const char *name);
bool name_is_proxy(const char *name);
/* It names a socket, terminal, descriptor or process of the host's session. */
bool name_is_session(const char *name);
/* It names a folder that programs expect to write to. */
bool name_is_scratch_folder(const char *name);
/* A model provider's key or setting, which a skill cannot ask for. */
bool name_is_provider(const char *name);
/* The default of env.untrusted_deny. */
bool name_is_unsafe(const char *name);

/* The launcher's variable of this prefix and NAME, if it is set, has the value for "-e NAME". */
#define NAME_CARRIER "HEDGEROW_ENV_"
