/* Flags are declared once, in tables that parsing, --help, completions and "did you mean" all read. */
#pragma once

#include <stddef.h>

#include "base/vec.h"

struct flag_use {
	struct arena *arena;
	const struct flag *flag;
	void *target;	   /* the options struct that the table describes */
	void *field;	   /* target + flag->offset */
	const char *value; /* a copy in the arena; "true" or "false" for a switch */
	struct err *err;
};

struct flag {
	const char *name; /* without dashes */
	char letter;
	const char *value_name; /* NULL for a switch */
	int (*set)(const struct flag_use *use);
	size_t offset;
	const char *help; /* NULL hides it, as for another spelling */
	const char *data; /* for `set` */
};

/* The common setters, by the type of the field. */
int flag_bool(const struct flag_use *use);
int flag_string(const struct flag_use *use);
int flag_path(const struct flag_use *use);	   /* const char *, from typed_path_resolve */
int flag_checked_path(const struct flag_use *use); /* likewise refused, but kept as it was typed */
int flag_strings(const struct flag_use *use);	   /* struct strlist */
int flag_pairs(const struct flag_use *use);	   /* struct pairlist, from KEY=VALUE or KEY */
int flag_int(const struct flag_use *use);	   /* int, not negative */
int flag_number(const struct flag_use *use);	   /* struct opt_int */
int flag_count(const struct flag_use *use);	   /* uint64_t, above 0 */
int flag_duration(const struct flag_use *use);	   /* uint64_t, in milliseconds */
int flag_descriptors(
	const struct flag_use *use); /* int: how many after stderr, which our caller must have passed */
int flag_signal(const struct flag_use *use); /* int */
int flag_not(const struct flag_use *use);    /* bool, the opposite */
int flag_choice(const struct flag_use *use); /* const char *: one of those in `data`, parted by | */
/* No field: what we do anyway is what the values in `data` ask for, or any value if that is NULL. */
int flag_holds(const struct flag_use *use);

struct arguments {
	struct strlist words; /* what is not a flag */
	VEC(struct flag_use) uses;
	bool after_dashes; /* "--" came before the first word */
};

/*
 * Reads --name VALUE, --name=VALUE, --switch[=false], -x VALUE, -xVALUE and -abc into TARGET. TABLES ends in
 * NULL and each table in a zeroed row. With STOP_AT_WORD, flags end at the first word. Returns 1 for --help.
 */
int flags_parse(struct arena *arena, const struct flag *const *tables, bool stop_at_word, char **argv,
		void *target, struct arguments *arguments, struct err *err);

/* Lists the flags on stdout. */
void flags_print(const struct flag *const *tables);
