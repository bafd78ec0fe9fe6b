/* Percent-encoding, as in a URL. */
#pragma once

#include <ctype.h>
#include <stdlib.h>

/* The byte that an escape at the start of the LEN bytes of TEXT stands for, or -1. */
static inline int percent_value(const char *text, size_t len)
{
	if (len < 3 || text[0] != '%' || !isxdigit((unsigned char)text[1]) ||
	    !isxdigit((unsigned char)text[2]))
		return -1;
	return (int)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
}
