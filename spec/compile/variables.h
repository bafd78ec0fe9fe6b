/* The command's variables, for the steps after compile_env. */
#pragma once

#include "spec/compile/compile.h"

/* NAME's entry in process.env, or NULL. */
const char **find_variable(const struct compiler *compiler, const char *name);
/* Unless env.deny has NAME. */
void set_variable(struct compiler *compiler, const char *name, const char *value);
