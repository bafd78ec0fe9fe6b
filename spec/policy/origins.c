/* Where each rule of a merged policy was written. */
#include "base/text.h"
#include "spec/net/request_rule.h"
#include "spec/policy/fields.h"

struct lister {
	struct arena *arena;
	const struct policy *policy;
	struct pairlist rules;
};

static void add_item(struct lister *lister, const char *key, const char *text, const char *origin)
{
	const char *rule = arena_printf(lister->arena, "%s %s", key, text);

	origin = origin ?: pairlist_get(&lister->policy->item_origins, rule);
	vec_push(lister->arena, &lister->rules, { rule, origin ?: pairlist_get(&lister->policy->origins, key) ?: "" });
}

/* Returns false if the field is no list. Of a variable only the name is given. */
static bool add_items(struct lister *lister, const struct field *field, const char *key, const void *slot)
{
	switch (field->kind) {
	case FIELD_TEXTS:
		vec_each(text, (const struct strlist *)slot)
			add_item(lister, key, *text, NULL);
		return true;
	case FIELD_VARIABLES:
		vec_each(variable, (const struct pairlist *)slot)
			if (pairlist_get(slot, variable->key) == variable->value)
				add_item(lister, key, variable->key, NULL);
		return true;
	case FIELD_ENTRIES:
		vec_each(entry, (const struct entries *)slot)
			add_item(lister, key, entry->text, entry->origin);
		return true;
	case FIELD_RULES:
		vec_each(rule, (const struct net_rules *)slot)
			add_item(lister, key, request_rule_format(lister->arena, rule), rule->origin);
		return true;
	case FIELD_CREDENTIALS:
		vec_each(credential, (const struct credentials *)slot)
			add_item(lister, key, credential->env ?: credential->file ?: "", credential->origin);
		return true;
	case FIELD_COMMANDS:
		vec_each(words, (const struct commands *)slot)
			add_item(lister, key, strlist_join(lister->arena, words, " "), NULL);
		return true;
	default:
		return false;
	}
}

static void add_fields(struct lister *lister, const struct field *fields, const char *above,
		       const char *source)
{
	for (const struct field *field = fields; field->name; field++) {
		const char *key =
			above ? arena_printf(lister->arena, "%s.%s", above, field->name) : field->name;
		const char *origin = pairlist_get(&lister->policy->origins, key);

		if (field->kind == FIELD_SECTION)
			add_fields(lister, field->fields, key, source + field->offset);
		else if (!add_items(lister, field, key, source + field->offset) && origin &&
			 field->kind != FIELD_VERSION)
			vec_push(lister->arena, &lister->rules, { key, origin });
	}
}

struct pairlist policy_list_origins(struct arena *arena, const struct policy *policy)
{
	struct lister lister = { arena, policy };

	add_fields(&lister, policy_fields, NULL, (const char *)policy);
	if (policy->ceiling)
		vec_each(rule, &policy->ceiling->network.allow)
			add_item(&lister, "at most", rule->text, rule->origin);
	return lister.rules;
}
