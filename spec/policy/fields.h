/* Every policy key, declared once. The reader, `explain`, the JSON Schema and "did you mean" use these
 * tables. */
#pragma once

#include "spec/doc/doc.h"
#include "spec/policy/policy.h"

/* Each kind's comment is the type at the field's offset. */
enum field_kind {
	FIELD_VERSION,	   /* none */
	FIELD_EXTENDS,	   /* none: the loader follows it */
	FIELD_REFUSED,	   /* none: another tool's key, with the remedy in `help` */
	FIELD_SECTION,	   /* the struct that `fields` describes */
	FIELD_CHOICE,	   /* an enum: the index in `choices` */
	FIELD_BOOL,	   /* bool */
	FIELD_BOOL_NOT,	   /* bool, the opposite of what is written */
	FIELD_SIZE,	   /* uint64_t, bytes */
	FIELD_DURATION,	   /* uint64_t, milliseconds */
	FIELD_COUNT,	   /* uint64_t */
	FIELD_FRACTION,	   /* double */
	FIELD_TEXT,	   /* const char * */
	FIELD_FILE,	   /* const char *, made absolute against the policy file */
	FIELD_TEXTS,	   /* struct strlist */
	FIELD_ENTRIES,	   /* struct entries */
	FIELD_VARIABLES,   /* struct pairlist; `check` is for the values */
	FIELD_RULES,	   /* struct net_rules; an item may be a map of `fields` */
	FIELD_CREDENTIALS, /* struct credentials; an item is a map of `fields` */
	FIELD_SETTINGS,	   /* struct settings_items; an item is a map of `fields` */
	FIELD_COMMANDS,	   /* struct commands */
	FIELD_LOGINS,	   /* struct logins; an item is a map of `fields` */
	FIELD_TEMPLATES,   /* struct pairlist: paths in the home, each with a JSON object as text */
	FIELD_WORDS,	   /* struct strlist: one command, as a list or a line */
};

enum field_flag {
	FIELD_CONFINES = 1 << 0,  /* it, and every key below it, holds in sandbox mode only */
	FIELD_NOT_EMPTY = 1 << 1, /* an empty list would be taken for "no limit" */
	FIELD_NOT_NULL = 1 << 2,  /* an empty list lifts a protection, so it must be written out */
	FIELD_REPLACES = 1 << 3,  /* being present changes the meaning: the bool at `present` records it */
	FIELD_LOGIN = 1 << 4,	  /* a URL whose login is never shown */
};

/* Validates *TEXT, and may respell it. */
typedef int field_check(struct arena *arena, const char **text, struct err *err);

struct field {
	const char *name;
	enum field_kind kind;
	size_t offset;
	const char *help;
	unsigned flags;
	field_check *check;
	const struct field *fields;
	const char *const *choices; /* ends in NULL; "" is a value that cannot be written */
	size_t present;
};

/* The top level, for a struct policy. Each table ends in a zeroed row. */
extern const struct field policy_fields[];
extern const struct field network_fields[], env_fields[];

const struct field *field_find(const struct field *fields, const char *name);

/* The field of a dotted KEY, or NULL. *OFFSET, if asked for, is that of its section in a struct policy. */
const struct field *field_of_key(const char *key, size_t *offset);

enum encoding {
	ENCODE_TO_KEEP, /* only what differs from the defaults */
	ENCODE_TO_SHOW, /* the defaults of switches and choices too, and secret values masked */
};

/* POLICY as a policy file would have it. */
struct doc *policy_encode(struct arena *arena, const struct policy *policy, enum encoding encoding);

/* Each rule, as "KEY" or "KEY ITEM", with where it was written. No value of a variable is among them. */
struct pairlist policy_list_origins(struct arena *arena, const struct policy *policy);

/* The JSON Schema of a policy file. */
struct doc *policy_schema(struct arena *arena);
