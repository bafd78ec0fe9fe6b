/* The names of Linux's capabilities. */
#pragma once

/* The name of capability NUMBER, such as "CAP_CHOWN"; NULL past the last. */
const char *capability_name(unsigned number);

/* The number of an exact name, or -1. */
int capability_number(const char *name);
