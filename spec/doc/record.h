/*
 * Structs to and from documents. One table describes a struct, and serves both directions:
 *
 *	RECORD(port_shape, struct port, RECORD_FIELD(struct port, number, "number", .required = true));
 *	RECORD_LIST(ports_shape, port_shape);
 *	RECORD(host_shape, struct host, RECORD_FIELD(struct host, name, "name"),
 *	       RECORD_NESTED(struct host, ports, "ports", ports_shape));
 */
#pragma once

#include "spec/doc/doc.h"
#include "spec/doc/optional.h"

enum record_kind {
	RECORD_STRING, /* const char *; NULL is absent */
	RECORD_BOOL,
	RECORD_SIGNED,	 /* of 4 or 8 bytes */
	RECORD_UNSIGNED, /* of 4 or 8 bytes */
	RECORD_OPTIONAL, /* struct opt_* */
	RECORD_PAIRS,	 /* struct pairlist, as a map of strings */
	RECORD_VECTOR,
	RECORD_STRUCT,
	RECORD_TREE,	/* const struct doc *, kept as it is; NULL is absent */
	RECORD_REFUSED, /* stores nothing; any value that is not empty, false or 0 is an error */
};

struct record_shape {
	enum record_kind kind;
	size_t size;
	const struct record_shape *item;   /* of a vector or an optional */
	const struct record_field *fields; /* of a struct: at most 64, then a zeroed row */
};

struct record_field {
	const char *key;
	size_t offset;
	const struct record_shape *shape;
	bool required; /* must be present when read, and is always written */
	bool always;   /* written even if it is empty */
};

extern const struct record_shape record_string, record_bool, record_i32, record_i64, record_u32, record_u64,
	record_opt_int, record_opt_uint, record_opt_bool, record_strings, record_pairs, record_tree,
	record_refused;

/* clang-format off */
#define RECORD_SHAPE_OF(value)                                                                       \
	_Generic((value), const char *: &record_string, bool: &record_bool, int32_t: &record_i32,    \
		 int64_t: &record_i64, uint32_t: &record_u32, uint64_t: &record_u64,                 \
		 struct opt_int: &record_opt_int, struct opt_uint: &record_opt_uint,                 \
		 struct opt_bool: &record_opt_bool, struct strlist: &record_strings,                 \
		 struct pairlist: &record_pairs, const struct doc *: &record_tree)

/* A member whose C type gives its shape. */
#define RECORD_FIELD(type, member, key, ...) \
	{ key, offsetof(type, member), RECORD_SHAPE_OF(((type *)0)->member), __VA_ARGS__ }
/* A struct or a vector. */
#define RECORD_NESTED(type, member, key, shape, ...) { key, offsetof(type, member), &(shape), __VA_ARGS__ }
/* A known key that we cannot honour. */
#define RECORD_REFUSE(key) { key, 0, &record_refused }

#define RECORD(name, type, ...)                                                        \
	static const struct record_field name##_fields[] = { __VA_ARGS__, { 0 } };     \
	static const struct record_shape name = { RECORD_STRUCT, sizeof(type), NULL, name##_fields }
/* Any VEC of ITEM_SHAPE. */
#define RECORD_LIST(name, item_shape) \
	static const struct record_shape name = { RECORD_VECTOR, sizeof(struct strlist), &(item_shape), NULL }
/* clang-format on */

/*
 * Fills *VALUE, whose members keep their values where NODE is silent; strings point into NODE. As in Go,
 * which writes most of what we read, null means absent, keys match in any letter case, and unknown keys are
 * passed over. A known key given twice is an error. Errors start "NAME:LINE: a.b[2].c " and quote no value.
 */
int record_read(struct arena *arena, const char *name, const struct record_shape *shape,
		const struct doc *node, void *value, struct err *err);

/* Appends *VALUE to PARENT, which may be NULL, as doc_add does. Empty members are left out. */
struct doc *record_write(struct arena *arena, struct doc *parent, const char *key,
			 const struct record_shape *shape, const void *value);

/* Whether *VALUE holds nothing: no string, item, set optional, true or non-zero number. */
bool record_is_empty(const struct record_shape *shape, const void *value);
