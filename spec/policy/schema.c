/* The JSON Schema of a policy file, from the field tables. It checks shapes; the reader checks the text too.
 */
#include "base/text.h"
#include "spec/policy/fields.h"

static void describe_map(struct arena *arena, const struct field *fields, struct doc *schema);

static struct doc *add_map(struct arena *arena, struct doc *parent, const char *key)
{
	return doc_add(arena, parent, key, DOC_MAP);
}

static void add_words(struct arena *arena, struct doc *schema, const char *key, const char *words)
{
	struct strlist list = strlist_split(arena, words, ' ');

	if (list.len == 1 && streq(key, "type"))
		doc_add_string(arena, schema, key, words);
	else
		doc_add_strings(arena, schema, key, &list);
}

static void describe_choice(struct arena *arena, const struct field *field, struct doc *schema)
{
	struct doc *values = doc_add(arena, schema, "enum", DOC_LIST);

	for (const char *const *choice = field->choices; *choice; choice++)
		if (**choice)
			doc_add_string(arena, values, NULL, *choice);
}

static void describe_item(struct arena *arena, const struct field *field, struct doc *schema)
{
	if (field->kind == FIELD_RULES) {
		add_words(arena, schema, "type", "string object");
		add_words(arena, schema, "required", "host");
	} else if (field->kind == FIELD_CREDENTIALS) {
		struct doc *either = doc_add(arena, schema, "oneOf", DOC_LIST);

		add_words(arena, schema, "type", "object");
		add_words(arena, add_map(arena, either, NULL), "required", "env");
		add_words(arena, add_map(arena, either, NULL), "required", "file");
	} else if (field->kind == FIELD_LOGINS) {
		add_words(arena, schema, "type", "object");
		add_words(arena, schema, "required", "name");
	} else if (field->kind == FIELD_SETTINGS) {
		add_words(arena, schema, "type", "object");
		add_words(arena, schema, "required", "folder");
	} else if (field->kind == FIELD_COMMANDS) {
		add_words(arena, schema, "type", "array");
		doc_add_int(arena, schema, "minItems", 1);
		add_words(arena, add_map(arena, schema, "items"), "type", "string number boolean");
	} else {
		add_words(arena, schema, "type", "string number");
	}
	if (field->fields)
		describe_map(arena, field->fields, schema);
}

/* A lone value may stand for a list of one. */
static void describe_list(struct arena *arena, const struct field *field, struct doc *schema)
{
	const char *lone = field->kind == FIELD_COMMANDS || field->kind == FIELD_CREDENTIALS ||
					   field->kind == FIELD_LOGINS || field->kind == FIELD_SETTINGS
				   ? ""
				   : " string";
	const char *null = field->flags & (FIELD_NOT_EMPTY | FIELD_NOT_NULL) ? "" : " null";

	add_words(arena, schema, "type", arena_printf(arena, "array%s%s", lone, null));
	if (field->flags & FIELD_NOT_EMPTY)
		doc_add_int(arena, schema, "minItems", 1);
	describe_item(arena, field, add_map(arena, schema, "items"));
}

static void describe_section(struct arena *arena, const struct field *field, struct doc *schema)
{
	if (field->fields == network_fields) {
		add_words(arena, schema, "type", "object array boolean null");
		describe_item(arena, field_find(network_fields, "allow"), add_map(arena, schema, "items"));
	} else if (field->fields == env_fields) {
		add_words(arena, schema, "type", "object string null");
		doc_add_string(arena, schema, "pattern", "^(minimal|none)$");
	} else {
		add_words(arena, schema, "type", "object null");
	}
	describe_map(arena, field->fields, schema);
}

static void describe_field(struct arena *arena, const struct field *field, struct doc *schema)
{
	static const char *const scalars[] = {
		[FIELD_BOOL] = "boolean",	 [FIELD_BOOL_NOT] = "boolean",
		[FIELD_SIZE] = "string integer", [FIELD_DURATION] = "string number",
		[FIELD_COUNT] = "integer",	 [FIELD_FRACTION] = "number",
		[FIELD_TEXT] = "string",	 [FIELD_FILE] = "string",
	};

	doc_add_string(arena, schema, "description", field->help);
	if (field->kind < ARRAY_LEN(scalars) && scalars[field->kind]) {
		add_words(arena, schema, "type", scalars[field->kind]);
	} else if (field->kind == FIELD_VERSION) {
		doc_add_int(arena, schema, "const", POLICY_VERSION);
	} else if (field->kind == FIELD_CHOICE) {
		describe_choice(arena, field, schema);
	} else if (field->kind == FIELD_SECTION) {
		describe_section(arena, field, schema);
	} else if (field->kind == FIELD_VARIABLES || field->kind == FIELD_TEMPLATES) {
		add_words(arena, schema, "type", "object null");
		add_words(arena, add_map(arena, schema, "additionalProperties"), "type",
			  "string number boolean");
	} else {
		describe_list(arena, field, schema);
	}
}

static void describe_map(struct arena *arena, const struct field *fields, struct doc *schema)
{
	struct doc *properties = add_map(arena, schema, "properties");

	doc_add_bool(arena, schema, "additionalProperties", false);
	for (const struct field *field = fields; field->name; field++)
		if (field->kind != FIELD_REFUSED)
			describe_field(arena, field, add_map(arena, properties, field->name));
}

struct doc *policy_schema(struct arena *arena)
{
	struct doc *schema = add_map(arena, NULL, NULL);

	doc_add_string(arena, schema, "$schema", "http://json-schema.org/draft-07/schema#");
	doc_add_string(arena, schema, "title", "hedgerow policy");
	add_words(arena, schema, "type", "object");
	describe_map(arena, policy_fields, schema);
	return schema;
}
