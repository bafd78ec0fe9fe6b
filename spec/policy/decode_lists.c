/* The kinds of key whose values add up. */
#include "base/text.h"
#include "spec/policy/decode.h"

enum {
	CREDENTIALS_MAX = 256,
	SETTINGS_MAX = 64,
	VARIABLES_MAX = 4096
};

int decode_items(const struct decoder *decoder, const struct field *field, const struct doc *node,
		 struct doc_items *items)
{
	bool null = node->type == DOC_NULL && !streq(node->text, "~");

	*items = (struct doc_items){ 0 };
	if (node->type == DOC_LIST) {
		doc_each(item, node)
			vec_push(decoder->arena, items, item);
	} else if (!null) {
		vec_push(decoder->arena, items, node);
	}
	if (null && field->flags & FIELD_NOT_NULL) {
		decode_refuse(decoder, node, "the value is missing");
		return err_remedy(decoder->err, "write [] for an empty list, or remove the key");
	}
	if (items->len == 0 && field->flags & FIELD_NOT_EMPTY) {
		decode_refuse(decoder, node, "the list is empty");
		return err_remedy(decoder->err, "name at least one, or remove the key");
	}
	return 0;
}

static void note_item(const struct decoder *decoder, const struct doc *node, const char *text)
{
	vec_push(decoder->arena, &decoder->policy->item_origins,
		 { arena_printf(decoder->arena, "%s %s", decoder->key, text), decode_origin(decoder, node) });
}

int decode_texts(const struct decoder *decoder, const struct field *field, const struct doc *node, void *slot)
{
	struct doc_items items;

	TRY(decode_items(decoder, field, node, &items));
	vec_each(item, &items) {
		const char **text = vec_add(decoder->arena, (struct strlist *)slot);

		TRY(decode_text(decoder, field->check, *item, text));
		note_item(decoder, *item, *text);
	}
	return 0;
}

int decode_entries(const struct decoder *decoder, const struct field *field, const struct doc *node,
		   void *slot)
{
	struct doc_items items;

	/* YAML reads "a, b", and lines that lack their "- ", as one value, which would then deny nothing. */
	if (node->line && node->text && strpbrk(node->text, ", \t\n")) {
		decode_refuse(decoder, node, "'%s' could be one item or several", node->text);
		return err_remedy(decoder->err, "write a list, such as [a, b]");
	}
	TRY(decode_items(decoder, field, node, &items));
	vec_each(item, &items) {
		struct entry *entry = vec_add(decoder->arena, (struct entries *)slot);

		entry->origin = decode_origin(decoder, *item);
		TRY(decode_text(decoder, field->check, *item, &entry->text));
	}
	return 0;
}

int decode_variables(const struct decoder *decoder, const struct field *field, const struct doc *node,
		     void *slot)
{
	if (node->type != DOC_MAP && node->type != DOC_NULL) {
		decode_refuse(decoder, node, "expected variables with values");
		return err_remedy(decoder->err, "write it like {NAME: value}");
	}
	doc_each(member, node) {
		struct pair variable = { member->key, member->text };

		/* The key is not quoted: in {NAME=value} it holds the value too. */
		if (check_name(decoder->arena, &variable.key, decoder->err) < 0)
			return decode_refuse(decoder, member,
					     "expected NAME: value, with a plain variable name");
		if (!member->text || member->type == DOC_NULL) {
			decode_refuse(decoder, member, "%s needs one value", member->key);
			return err_remedy(decoder->err, "put it in quotes; \"\" is the empty one");
		}
		if (field->check)
			TRY(decode_text(decoder, field->check, member, &variable.value));
		if (((struct pairlist *)slot)->len == VARIABLES_MAX)
			return decode_refuse(decoder, member, "more than the limit of %d", VARIABLES_MAX);
		vec_push(decoder->arena, (struct pairlist *)slot, variable);
		note_item(decoder, member, variable.key);
	}
	return 0;
}

static int decode_rule(const struct decoder *decoder, const struct field *field, const struct doc *item,
		       struct net_rule *rule)
{
	rule->origin = decode_origin(decoder, item);
	if (item->type != DOC_MAP)
		return decode_text(decoder, field->check, item, &rule->text);
	TRY(decode_map(decoder, field->fields, item, rule));
	return rule->text ? 0 : decode_refuse(decoder, item, "the rule has no 'host'");
}

int decode_rules(const struct decoder *decoder, const struct field *field, const struct doc *node, void *slot)
{
	struct doc_items items;

	TRY(decode_items(decoder, field, node, &items));
	vec_each(item, &items)
		TRY(decode_rule(decoder, field, *item, vec_add(decoder->arena, (struct net_rules *)slot)));
	return 0;
}

static bool same_text(const char *a, const char *b)
{
	return a && b && streq(a, b);
}

/* A secret named twice keeps the hosts of both entries, and is optional only if both say so. */
static void merge_credential(struct arena *arena, struct credentials *credentials,
			     const struct credential *new, const struct doc *item)
{
	vec_each(old, credentials) {
		if (!same_text(old->env, new->env) && !same_text(old->file, new->file))
			continue;
		strlist_extend(arena, &old->hosts, &new->hosts);
		old->optional &= new->optional;
		old->open = doc_get(item, "exclusive") ? new->open : old->open;
		old->git_user = new->git_user ?: old->git_user;
		old->command = new->command.len ? new->command : old->command;
		old->lifetime_ms = new->command.len ? new->lifetime_ms : old->lifetime_ms;
		old->origin = new->origin;
		return;
	}
	vec_push(arena, credentials, *new);
}

int decode_credentials(const struct decoder *decoder, const struct field *field, const struct doc *node,
		       void *slot)
{
	struct credentials *credentials = slot;
	struct doc_items items;

	TRY(decode_items(decoder, field, node, &items));
	vec_each(item, &items) {
		struct credential credential = { .origin = decode_origin(decoder, *item) };

		TRY(decode_map(decoder, field->fields, *item, &credential));
		if (!credential.env == !credential.file)
			return decode_refuse(decoder, *item, "a credential has either 'env' or 'file'");
		if (credential.command.len ? !credential.env : credential.lifetime_ms > 0)
			return decode_refuse(decoder, *item,
					     "'command' needs 'env', and 'lifetime' needs 'command'");
		merge_credential(decoder->arena, credentials, &credential, *item);
		if (credentials->len > CREDENTIALS_MAX)
			return decode_refuse(decoder, *item, "more than the limit of %d", CREDENTIALS_MAX);
	}
	return 0;
}

/* An item that starts as an earlier one does takes its place, since both would keep the same copies. */
static void add_settings(struct arena *arena, struct settings_items *list, const struct settings_item *new)
{
	vec_each(old, list) {
		if (streq(settings_item_name(arena, old), settings_item_name(arena, new))) {
			*old = *new;
			return;
		}
	}
	vec_push(arena, list, *new);
}

int decode_settings(const struct decoder *decoder, const struct field *field, const struct doc *node,
		    void *slot)
{
	struct doc_items items;

	TRY(decode_items(decoder, field, node, &items));
	vec_each(item, &items) {
		struct settings_item settings = { 0 };

		TRY(decode_map(decoder, field->fields, *item, &settings));
		if (!settings.folder || !(settings.copy.len || settings.show.len))
			return decode_refuse(decoder, *item, "an item has 'folder', and 'copy' or 'show'");
		add_settings(decoder->arena, slot, &settings);
		if (((struct settings_items *)slot)->len > SETTINGS_MAX)
			return decode_refuse(decoder, *item, "more than the limit of %d", SETTINGS_MAX);
	}
	return 0;
}

int decode_commands(const struct decoder *decoder, const struct field *field, const struct doc *node,
		    void *slot)
{
	static const struct field words = { .flags = FIELD_NOT_EMPTY };
	struct doc_items items;

	TRY(decode_items(decoder, field, node, &items));
	vec_each(item, &items) {
		/* [git, push] could mean one command or two, and the second reading trusts all of git. */
		if ((*item)->type != DOC_LIST) {
			decode_refuse(decoder, *item, "each command is a list of words");
			return err_remedy(decoder->err, "write it like [[git, push]]");
		}
		struct strlist *command = vec_add(decoder->arena, (struct commands *)slot);

		TRY(decode_texts(decoder, &words, *item, command));
		note_item(decoder, *item, strlist_join(decoder->arena, command, " "));
	}
	return 0;
}
