#include "spec/doc/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

const struct record_shape record_string = { RECORD_STRING, sizeof(const char *) };
const struct record_shape record_bool = { RECORD_BOOL, sizeof(bool) };
const struct record_shape record_i32 = { RECORD_SIGNED, sizeof(int32_t) };
const struct record_shape record_i64 = { RECORD_SIGNED, sizeof(int64_t) };
const struct record_shape record_u32 = { RECORD_UNSIGNED, sizeof(uint32_t) };
const struct record_shape record_u64 = { RECORD_UNSIGNED, sizeof(uint64_t) };
const struct record_shape record_opt_int = { RECORD_OPTIONAL, sizeof(struct opt_int), &record_i64 };
const struct record_shape record_opt_uint = { RECORD_OPTIONAL, sizeof(struct opt_uint), &record_u64 };
const struct record_shape record_opt_bool = { RECORD_OPTIONAL, sizeof(struct opt_bool), &record_bool };
const struct record_shape record_strings = { RECORD_VECTOR, sizeof(struct strlist), &record_string };
const struct record_shape record_pairs = { RECORD_PAIRS, sizeof(struct pairlist) };
const struct record_shape record_tree = { RECORD_TREE, sizeof(const struct doc *) };
const struct record_shape record_refused = { RECORD_REFUSED };

struct any_vec VEC_OF(char);

/* Every optional starts with `set` and ends with its value. */
static size_t optional_value_at(const struct record_shape *shape)
{
	return shape->size - shape->item->size;
}

/* A node and the way to it, kept on the stack so that only an error pays for a path. */
struct trail {
	const struct doc *node;
	const struct trail *parent;
	size_t index;
};

struct reader {
	struct arena *arena;
	const char *name;
	struct err *err;
};

static const char *trail_path(struct arena *arena, const struct trail *trail)
{
	if (!trail->parent)
		return "";
	const char *above = trail_path(arena, trail->parent);

	if (trail->parent->node->type == DOC_LIST)
		return arena_printf(arena, "%s[%zu]", above, trail->index);
	return arena_printf(arena, "%s%s%.80s", above, *above ? "." : "", trail->node->key);
}

static int complain(const struct reader *reader, const struct trail *trail, const char *complaint)
{
	return err_msg(reader->err, EINVAL, "%s:%u: %s %s", reader->name, trail->node->line,
		       trail->parent ? trail_path(reader->arena, trail) : "the document", complaint);
}

static int expect(const struct reader *reader, const struct trail *trail, enum doc_type type)
{
	static const char *const complaints[] = {
		[DOC_BOOL] = "must be true or false", [DOC_NUMBER] = "must be a number",
		[DOC_STRING] = "must be a string",    [DOC_LIST] = "must be a list",
		[DOC_MAP] = "must be an object",
	};

	return trail->node->type == type ? 0 : complain(reader, trail, complaints[type]);
}

static int read_value(const struct reader *reader, const struct trail *trail,
		      const struct record_shape *shape, void *value);

static int read_number(const struct reader *reader, const struct trail *trail,
		       const struct record_shape *shape, void *value)
{
	TRY(expect(reader, trail, DOC_NUMBER));
	bool has_sign = shape->kind == RECORD_SIGNED, negative = has_sign && trail->node->text[0] == '-';
	uint64_t max = (shape->size == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX) >> has_sign, number;

	if (!parse_uint(trail->node->text + negative, max + negative, &number))
		return complain(reader, trail,
				arena_printf(reader->arena,
					     "must be a whole number from %" PRId64 " to %" PRIu64,
					     has_sign ? -(int64_t)max - 1 : 0, max));
	if (negative)
		number = -number;
	if (shape->size == sizeof(uint64_t))
		*(uint64_t *)value = number;
	else
		*(uint32_t *)value = (uint32_t)number;
	return 0;
}

static int read_pairs(const struct reader *reader, const struct trail *trail, struct pairlist *pairs)
{
	TRY(expect(reader, trail, DOC_MAP));
	*pairs = (struct pairlist){ 0 };
	doc_each(member, trail->node) {
		TRY(expect(reader, &(struct trail){ member, trail }, DOC_STRING));
		vec_push(reader->arena, pairs, { member->key, member->text });
	}
	return 0;
}

static int read_vector(const struct reader *reader, const struct trail *trail,
		       const struct record_shape *item, struct any_vec *vec)
{
	TRY(expect(reader, trail, DOC_LIST));
	*vec = (struct any_vec){ 0 };
	doc_each(child, trail->node) {
		vec->items = vec_grow(reader->arena, vec->items, vec->len, &vec->cap, item->size);
		TRY(read_value(reader, &(struct trail){ child, trail, vec->len }, item,
			       vec->items + vec->len * item->size));
		vec->len++;
	}
	return 0;
}

static int read_struct(const struct reader *reader, const struct trail *trail,
		       const struct record_field *fields, char *value)
{
	uint64_t seen = 0;

	TRY(expect(reader, trail, DOC_MAP));
	doc_each(member, trail->node) {
		const struct record_field *field = fields;
		const struct trail inner = { member, trail };

		while (field->key && strcasecmp(field->key, member->key) != 0)
			field++;
		if (!field->key || member->type == DOC_NULL)
			continue;
		if (seen >> (field - fields) & 1)
			return complain(reader, &inner, "is given twice");
		seen |= UINT64_C(1) << (field - fields);
		TRY(read_value(reader, &inner, field->shape, value + field->offset));
	}
	for (const struct record_field *field = fields; field->key; field++)
		if (field->required && !(seen >> (field - fields) & 1))
			return complain(reader, trail,
					arena_printf(reader->arena, "needs \"%s\"", field->key));
	return 0;
}

/* Go writes a lone zero for "not set"; further in, a zero may be a limit. */
static bool says_something(const struct doc *node)
{
	doc_each(child, node)
		if (child->type == DOC_NUMBER || says_something(child))
			return true;
	return doc_is_true(node) || (node->type == DOC_STRING && *node->text) ||
	       (node->type == DOC_NUMBER && !streq(node->text, "0"));
}

static int read_value(const struct reader *reader, const struct trail *trail,
		      const struct record_shape *shape, void *value)
{
	switch (shape->kind) {
	case RECORD_STRING:
		TRY(expect(reader, trail, DOC_STRING));
		*(const char **)value = trail->node->text;
		return 0;
	case RECORD_BOOL:
		*(bool *)value = doc_is_true(trail->node);
		return expect(reader, trail, DOC_BOOL);
	case RECORD_SIGNED:
	case RECORD_UNSIGNED:
		return read_number(reader, trail, shape, value);
	case RECORD_OPTIONAL:
		*(bool *)value = true;
		return read_value(reader, trail, shape->item, (char *)value + optional_value_at(shape));
	case RECORD_PAIRS:
		return read_pairs(reader, trail, value);
	case RECORD_VECTOR:
		return read_vector(reader, trail, shape->item, value);
	case RECORD_STRUCT:
		return read_struct(reader, trail, shape->fields, value);
	case RECORD_TREE:
		*(const struct doc **)value = trail->node;
		return 0;
	case RECORD_REFUSED:
		break;
	}
	if (!says_something(trail->node))
		return 0;
	complain(reader, trail, "is not supported");
	return err_remedy(reader->err, "remove it");
}

int record_read(struct arena *arena, const char *name, const struct record_shape *shape,
		const struct doc *node, void *value, struct err *err)
{
	if (!node)
		return err_msg(err, EINVAL, "%s: a required part is missing", name);
	return read_value(&(struct reader){ arena, name, err }, &(struct trail){ node }, shape, value);
}

static uint64_t number_bits(const struct record_shape *shape, const void *value)
{
	if (shape->size == sizeof(uint64_t))
		return *(const uint64_t *)value;
	return shape->kind == RECORD_SIGNED ? (uint64_t)(int64_t)(*(const int32_t *)value)
					    : *(const uint32_t *)value;
}

bool record_is_empty(const struct record_shape *shape, const void *value)
{
	switch (shape->kind) {
	case RECORD_STRING:
	case RECORD_TREE:
		return !*(const void *const *)value;
	case RECORD_BOOL:
	case RECORD_OPTIONAL:
		return !*(const bool *)value;
	case RECORD_SIGNED:
	case RECORD_UNSIGNED:
		return number_bits(shape, value) == 0;
	case RECORD_PAIRS:
	case RECORD_VECTOR:
		return ((const struct any_vec *)value)->len == 0;
	case RECORD_STRUCT:
		for (const struct record_field *field = shape->fields; field->key; field++)
			if (!record_is_empty(field->shape, (const char *)value + field->offset))
				return false;
		break;
	case RECORD_REFUSED:
		break;
	}
	return true;
}

static void write_members(struct arena *arena, struct doc *node, const struct record_shape *shape,
			  const void *value)
{
	if (shape->kind == RECORD_PAIRS) {
		vec_each(pair, (const struct pairlist *)value)
			doc_add_string(arena, node, pair->key, pair->value);
	} else if (shape->kind == RECORD_VECTOR) {
		const struct any_vec *vec = value;

		for (size_t i = 0; i < vec->len; i++)
			record_write(arena, node, NULL, shape->item, vec->items + i * shape->item->size);
	} else {
		for (const struct record_field *field = shape->fields; field->key; field++) {
			const void *member = (const char *)value + field->offset;

			if (field->required || field->always || !record_is_empty(field->shape, member))
				record_write(arena, node, field->key, field->shape, member);
		}
	}
}

/* The copy shares TREE's children. */
static struct doc *write_tree(struct arena *arena, struct doc *parent, const char *key,
			      const struct doc *tree)
{
	struct doc *node = doc_add(arena, parent, key, tree ? tree->type : DOC_NULL);

	if (tree) {
		node->text = tree->text;
		node->first = tree->first;
		node->last = tree->last;
	}
	return node;
}

struct doc *record_write(struct arena *arena, struct doc *parent, const char *key,
			 const struct record_shape *shape, const void *value)
{
	struct doc *node;

	switch (shape->kind) {
	case RECORD_STRING:
		return doc_add_string(arena, parent, key, *(const char *const *)value);
	case RECORD_BOOL:
		return doc_add_bool(arena, parent, key, *(const bool *)value);
	case RECORD_SIGNED:
		return doc_add_int(arena, parent, key, (int64_t)number_bits(shape, value));
	case RECORD_UNSIGNED:
		node = doc_add(arena, parent, key, DOC_NUMBER);
		node->text = arena_printf(arena, "%" PRIu64, number_bits(shape, value));
		return node;
	case RECORD_OPTIONAL:
		if (record_is_empty(shape, value))
			break;
		return record_write(arena, parent, key, shape->item,
				    (const char *)value + optional_value_at(shape));
	case RECORD_PAIRS:
	case RECORD_VECTOR:
	case RECORD_STRUCT:
		node = doc_add(arena, parent, key, shape->kind == RECORD_VECTOR ? DOC_LIST : DOC_MAP);
		write_members(arena, node, shape, value);
		return node;
	case RECORD_TREE:
		return write_tree(arena, parent, key, *(const struct doc *const *)value);
	case RECORD_REFUSED:
		break;
	}
	return doc_add(arena, parent, key, DOC_NULL);
}
