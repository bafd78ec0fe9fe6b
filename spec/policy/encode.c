/* A struct policy back into a document, by the field tables. */
#include <inttypes.h>

#include "base/text.h"
#include "spec/policy/fields.h"
#include "spec/secrets/names.h"
#include "spec/secrets/value.h"

#define MASK "[REDACTED]"

struct encoder {
	struct arena *arena;
	bool showing, confined;
};

struct unit {
	const char *suffix;
	uint64_t size;
};

static void encode_map(const struct encoder *encoder, const struct field *fields, const void *source,
		       struct doc *map);

/* In the largest unit that divides it. UNITS ends in one of size 1. */
static void encode_quantity(struct arena *arena, const struct field *field, uint64_t value, struct doc *map)
{
	static const struct unit sizes[] = {
		{ "g", 1 << 30 }, { "m", 1 << 20 }, { "k", 1 << 10 }, { "", 1 }
	};
	static const struct unit times[] = { { "h", 3600000 }, { "m", 60000 }, { "s", 1000 }, { "ms", 1 } };
	const struct unit *unit = field->kind == FIELD_SIZE	  ? sizes
				  : field->kind == FIELD_DURATION ? times
								  : &sizes[3];

	while (value % unit->size)
		unit++;
	if (value)
		doc_add(arena, map, field->name, *unit->suffix ? DOC_STRING : DOC_NUMBER)->text =
			arena_printf(arena, "%" PRIu64 "%s", value / unit->size, unit->suffix);
}

static const char *without_login(struct arena *arena, const char *url)
{
	const char *at = strrchr(url, '@'), *scheme = strstr(url, "://");
	int kept = scheme && at && scheme < at ? (int)(scheme + 3 - url) : 0;

	return at ? arena_printf(arena, "%.*s" MASK "%s", kept, url, at) : url;
}

static void encode_variables(const struct encoder *encoder, const struct pairlist *variables, struct doc *map)
{
	vec_each(variable, variables) {
		const char *value = variable->value;

		if (pairlist_get(variables, variable->key) != value || doc_get(map, variable->key))
			continue;
		if (encoder->showing && name_looks_secret(variable->key))
			value = MASK;
		else if (encoder->showing && strstr(value, "://"))
			value = without_login(encoder->arena, value);
		if (encoder->showing && value_looks_secret(value))
			value = MASK;
		doc_add_string(encoder->arena, map, variable->key, value);
	}
}

static void encode_item(const struct encoder *encoder, const struct field *field, const void *item,
			struct doc *list)
{
	const struct encoder plain = { encoder->arena };

	encode_map(&plain, field->fields, item, doc_add(encoder->arena, list, NULL, DOC_MAP));
}

static void encode_items(const struct encoder *encoder, const struct field *field, const void *slot,
			 struct doc *list)
{
	if (field->kind == FIELD_TEXTS || field->kind == FIELD_WORDS)
		vec_each(text, (const struct strlist *)slot)
			doc_add_string(encoder->arena, list, NULL, *text);
	if (field->kind == FIELD_ENTRIES)
		vec_each(entry, (const struct entries *)slot)
			doc_add_string(encoder->arena, list, NULL, entry->text);
	if (field->kind == FIELD_COMMANDS)
		vec_each(words, (const struct commands *)slot)
			doc_add_strings(encoder->arena, list, NULL, words);
	if (field->kind == FIELD_CREDENTIALS)
		vec_each(credential, (const struct credentials *)slot)
			encode_item(encoder, field, credential, list);
	if (field->kind == FIELD_LOGINS)
		vec_each(login, (const struct logins *)slot)
			encode_item(encoder, field, login, list);
	if (field->kind == FIELD_SETTINGS)
		vec_each(item, (const struct settings_items *)slot)
			encode_item(encoder, field, item, list);
	if (field->kind != FIELD_RULES)
		return;
	vec_each(rule, (const struct net_rules *)slot) {
		if (net_rule_is_narrow(rule))
			encode_item(encoder, field, rule, list);
		else
			doc_add_string(encoder->arena, list, NULL, rule->text);
	}
}

static void encode_collection(const struct encoder *encoder, const struct field *field, const char *source,
			      struct doc *map)
{
	bool keyed = field->kind == FIELD_SECTION || field->kind == FIELD_VARIABLES ||
		     field->kind == FIELD_TEMPLATES;
	struct doc built = { .type = keyed ? DOC_MAP : DOC_LIST, .key = field->name };
	const void *slot = source + field->offset;

	if (field->kind == FIELD_SECTION)
		encode_map(encoder, field->fields, slot, &built);
	else if (keyed)
		encode_variables(encoder, slot, &built);
	else
		encode_items(encoder, field, slot, &built);
	if (built.first || (field->flags & FIELD_REPLACES && *(const bool *)(source + field->present)) ||
	    (encoder->showing && field == network_fields))
		*doc_add(encoder->arena, map, NULL, DOC_NULL) = built;
}

static void encode_text(const struct encoder *encoder, const struct field *field, const char *text,
			struct doc *map)
{
	if (text && *text)
		doc_add_string(encoder->arena, map, field->name,
			       encoder->showing && field->flags & FIELD_LOGIN
				       ? without_login(encoder->arena, text)
				       : text);
}

static void encode_field(const struct encoder *encoder, const struct field *field, const char *source,
			 struct doc *map)
{
	const void *slot = source + field->offset;

	switch (field->kind) {
	case FIELD_VERSION:
		doc_add_int(encoder->arena, map, field->name, POLICY_VERSION);
		break;
	case FIELD_EXTENDS:
	case FIELD_REFUSED:
		break;
	case FIELD_CHOICE:
		if (encoder->showing || *(const unsigned *)slot)
			encode_text(encoder, field, field->choices[*(const unsigned *)slot], map);
		break;
	case FIELD_BOOL:
	case FIELD_BOOL_NOT:
		if (encoder->showing || *(const bool *)slot)
			doc_add_bool(encoder->arena, map, field->name,
				     *(const bool *)slot == (field->kind == FIELD_BOOL));
		break;
	case FIELD_SIZE:
	case FIELD_DURATION:
	case FIELD_COUNT:
		encode_quantity(encoder->arena, field, *(const uint64_t *)slot, map);
		break;
	case FIELD_FRACTION:
		if (*(const double *)slot > 0)
			doc_add(encoder->arena, map, field->name, DOC_NUMBER)->text =
				arena_printf(encoder->arena, "%.10g", *(const double *)slot);
		break;
	case FIELD_TEXT:
	case FIELD_FILE:
		encode_text(encoder, field, *(const char *const *)slot, map);
		break;
	default:
		encode_collection(encoder, field, source, map);
	}
}

static void encode_map(const struct encoder *encoder, const struct field *fields, const void *source,
		       struct doc *map)
{
	for (const struct field *field = fields; field->name; field++)
		if (encoder->confined || !(field->flags & FIELD_CONFINES))
			encode_field(encoder, field, source, map);
}

struct doc *policy_encode(struct arena *arena, const struct policy *policy, enum encoding encoding)
{
	const struct encoder encoder = { arena, encoding == ENCODE_TO_SHOW,
					 policy->security == SECURITY_SANDBOX };
	struct doc *root = doc_add(arena, NULL, NULL, DOC_MAP);

	encode_map(&encoder, policy_fields, policy, root);
	return root;
}
