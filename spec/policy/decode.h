/* A document into a struct policy, by the field tables. */
#pragma once

#include "spec/policy/fields.h"

struct decoder {
	struct arena *arena;
	struct policy *policy;
	const char *source; /* a file's name, "preset NAME" or a flag */
	const char *folder; /* what FIELD_FILE is relative to; NULL if there is no file */
	const char *key;    /* the dotted key being read; NULL at the top */
	struct err *err;
};

/* Merges the members of MAP into TARGET, which FIELDS describes. */
int decode_map(const struct decoder *decoder, const struct field *fields, const struct doc *map,
	       void *target);

/* Merges one value. decoder->key already names FIELD. */
int decode_field(const struct decoder *decoder, const struct field *field, const struct doc *node,
		 void *target);

/* Merges NODE as if it stood under the dotted KEY. */
int decode_key(const struct decoder *decoder, const char *key, const struct doc *node);

/* The items of a list; a lone value counts as a list of one, and null as an empty one. */
struct doc_items VEC_OF(const struct doc *);
int decode_items(const struct decoder *decoder, const struct field *field, const struct doc *node,
		 struct doc_items *items);

/* A scalar, trimmed and passed by CHECK, which may be NULL. */
int decode_text(const struct decoder *decoder, field_check *check, const struct doc *node, const char **text);

/* "FILE:LINE", or the flag. */
const char *decode_origin(const struct decoder *decoder, const struct doc *node);

/* Puts the origin and the key before the cause in decoder->err. */
int decode_locate(const struct decoder *decoder, const struct doc *node);

#define decode_refuse(decoder, node, ...)                           \
	({                                                          \
		(void)err_msg((decoder)->err, EINVAL, __VA_ARGS__); \
		decode_locate(decoder, node);                       \
		-EINVAL;                                            \
	})

/* One for each kind. TARGET + field->offset is the SLOT. */
typedef int kind_decoder(const struct decoder *decoder, const struct field *field, const struct doc *node,
			 void *slot);

kind_decoder decode_version, decode_choice, decode_bool, decode_quantity, decode_fraction, decode_single_text;
kind_decoder decode_texts, decode_entries, decode_variables, decode_rules, decode_credentials,
	decode_commands;
kind_decoder decode_settings;

/* decode_logins.c */

kind_decoder decode_logins, decode_templates, decode_words;
field_check check_login_name, check_token_url;

/* values.c */

field_check check_host_rule, check_method, check_request_path, check_push;
field_check check_publish, check_upstream_proxy, check_stand_in_range;
field_check check_path, check_home_folder, check_name_below, check_state_path;
field_check check_git_user;
field_check check_name, check_name_pattern, check_state_name;
