#include "spec/policy/decode.h"

#include "base/text.h"

const char *decode_origin(const struct decoder *decoder, const struct doc *node)
{
	return node->line ? arena_printf(decoder->arena, "%s:%u", decoder->source, node->line)
			  : decoder->source;
}

int decode_locate(const struct decoder *decoder, const struct doc *node)
{
	if (node->line && decoder->key)
		err_prefix(decoder->err, "%s", decoder->key);
	return err_prefix(decoder->err, "%s", decode_origin(decoder, node));
}

static const char *dotted(struct arena *arena, const char *above, const char *name)
{
	return above ? arena_printf(arena, "%s.%s", above, name) : name;
}

/* The full name of a key that is spelled NAME in some other section. */
static const char *found_elsewhere(struct arena *arena, const struct field *fields, const char *above,
				   const char *name)
{
	if (field_find(fields, name))
		return dotted(arena, above, name);
	for (const struct field *field = fields; field->name; field++) {
		const char *found = field->kind == FIELD_SECTION
					    ? found_elsewhere(arena, field->fields, field->name, name)
					    : NULL;

		if (found)
			return found;
	}
	return NULL;
}

static int unknown_key(const struct decoder *decoder, const struct field *fields, const struct doc *member)
{
	const char *elsewhere = found_elsewhere(decoder->arena, policy_fields, NULL, member->key);
	struct nearest nearest = { .typed = member->key };

	for (; fields->name; fields++)
		if (fields->kind != FIELD_REFUSED)
			nearest_offer(&nearest, fields->name);
	decode_refuse(decoder, member, "unknown key");
	if (elsewhere)
		return err_remedy(decoder->err, "did you mean '%s', or '%s' with other indentation?",
				  nearest.best, elsewhere);
	return err_remedy(decoder->err, "did you mean '%s'?", nearest.best);
}

int decode_map(const struct decoder *decoder, const struct field *fields, const struct doc *map, void *target)
{
	if (map->type != DOC_MAP) {
		decode_refuse(decoder, map, "expected keys with values");
		return err_remedy(decoder->err, "write lines such as '%s: ...'", fields->name);
	}
	doc_each(member, map) {
		const struct field *field = field_find(fields, member->key);
		struct decoder inner = *decoder;

		inner.key = dotted(decoder->arena, decoder->key, member->key);
		TRY(field ? decode_field(&inner, field, member, target)
			  : unknown_key(&inner, fields, member));
	}
	return 0;
}

/* false closes what was extended, true opens every public host, and a list is `allow`. */
static int decode_short_network(const struct decoder *decoder, const struct doc *node,
				struct network_policy *network)
{
	const struct field *allow = field_find(network_fields, "allow");
	struct doc any = { .type = DOC_STRING, .line = node->line, .text = "*" };
	bool open;

	if (node->type == DOC_LIST)
		return decode_field(decoder, allow, node, network);
	if (decode_bool(decoder, allow, node, &open) < 0)
		return err_remedy(decoder->err,
				  "a list of hosts, or keys such as 'allow', may stand here too");
	if (open)
		return decode_field(decoder, allow, &any, network);
	network->allow = (struct net_rules){ 0 };
	network->publish = (struct entries){ 0 };
	return 0;
}

/* A bare minimal or none starts afresh: of what was extended, only the denials stay. */
static int decode_short_env(const struct decoder *decoder, const struct doc *node, struct env_policy *env)
{
	struct credentials files = { 0 };

	*env = (struct env_policy){ .deny = env->deny,
				    .untrusted_deny = env->untrusted_deny,
				    .has_untrusted_deny = env->has_untrusted_deny };
	vec_each(credential, &decoder->policy->credentials)
		if (credential->file)
			vec_push(decoder->arena, &files, *credential);
	decoder->policy->credentials = files;
	decoder->policy->logins = (struct logins){ 0 };
	if (decode_field(decoder, field_find(env_fields, "inherit"), node, env) == 0 &&
	    (env->inherit == INHERIT_MINIMAL || env->inherit == INHERIT_NONE))
		return 0;
	return decode_refuse(decoder, node, "expected minimal, none, or keys such as 'inherit'");
}

static int decode_section(const struct decoder *decoder, const struct field *field, const struct doc *node,
			  void *slot)
{
	if (node->type == DOC_NULL)
		return 0;
	if (field->fields == network_fields && node->type != DOC_MAP)
		return decode_short_network(decoder, node, slot);
	if (field->fields == env_fields && node->type == DOC_STRING)
		return decode_short_env(decoder, node, slot);
	return decode_map(decoder, field->fields, node, slot);
}

static void note_origin(const struct decoder *decoder, const struct doc *node)
{
	struct pair given = { decoder->key, decode_origin(decoder, node) };

	vec_each(known, &decoder->policy->origins) {
		if (streq(known->key, given.key)) {
			*known = given;
			return;
		}
	}
	vec_push(decoder->arena, &decoder->policy->origins, given);
}

int decode_field(const struct decoder *decoder, const struct field *field, const struct doc *node,
		 void *target)
{
	static kind_decoder *const decoders[] = {
		[FIELD_VERSION] = decode_version,     [FIELD_SECTION] = decode_section,
		[FIELD_CHOICE] = decode_choice,	      [FIELD_BOOL] = decode_bool,
		[FIELD_BOOL_NOT] = decode_bool,	      [FIELD_SIZE] = decode_quantity,
		[FIELD_DURATION] = decode_quantity,   [FIELD_COUNT] = decode_quantity,
		[FIELD_FRACTION] = decode_fraction,   [FIELD_TEXT] = decode_single_text,
		[FIELD_FILE] = decode_single_text,    [FIELD_TEXTS] = decode_texts,
		[FIELD_ENTRIES] = decode_entries,     [FIELD_VARIABLES] = decode_variables,
		[FIELD_RULES] = decode_rules,	      [FIELD_CREDENTIALS] = decode_credentials,
		[FIELD_COMMANDS] = decode_commands,   [FIELD_LOGINS] = decode_logins,
		[FIELD_TEMPLATES] = decode_templates, [FIELD_WORDS] = decode_words,
		[FIELD_SETTINGS] = decode_settings,
	};

	if (field->kind == FIELD_REFUSED) {
		decode_refuse(decoder, node, "there is no such key");
		return err_remedy(decoder->err, "%s", field->help);
	}
	if (field->kind == FIELD_EXTENDS)
		return 0;
	note_origin(decoder, node);
	if (field->flags & FIELD_REPLACES)
		*(bool *)((char *)target + field->present) = true;
	return decoders[field->kind](decoder, field, node, (char *)target + field->offset);
}

int decode_key(const struct decoder *decoder, const char *key, const struct doc *node)
{
	struct decoder inner = *decoder;
	size_t section;
	const struct field *field = field_of_key(key, &section);

	if (!field)
		return err_msg(decoder->err, EINVAL, "%s: there is no policy key '%s'", decoder->source, key);
	inner.key = key;
	return decode_field(&inner, field, node, (char *)decoder->policy + section);
}

int policy_apply(struct arena *arena, struct policy *policy, const char *key, const char *value,
		 const char *origin, struct err *err)
{
	return decode_key(&(struct decoder){ arena, policy, origin, .err = err }, key,
			  &(struct doc){ .type = DOC_STRING, .text = value });
}
