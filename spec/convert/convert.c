#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "spec/convert/converter.h"
#include "spec/convert/text_set.h"
#include "spec/doc/json.h"
#include "spec/doc/yaml.h"

const struct doc *convert_get(const struct doc *map, const char *key)
{
	const struct doc *member = doc_get(map, key);

	return member && member->type != DOC_NULL ? member : NULL;
}

static struct decoder decoder_at(const struct converter *converter, const struct doc *node)
{
	struct decoder decoder = converter->decoder;

	decoder.key = node->key;
	return decoder;
}

int convert_refuse(struct converter *converter, const struct doc *at, const char *cause, const char *remedy)
{
	struct decoder decoder = decoder_at(converter, at);

	decode_refuse(&decoder, at, "%s", cause);
	return err_remedy(decoder.err, "%s", remedy);
}

int convert_section(struct converter *converter, const struct doc *map, const char *key,
		    const struct doc **section)
{
	*section = convert_get(map, key);
	if (*section && (*section)->type != DOC_MAP)
		return convert_refuse(converter, *section, "expected keys with values", "");
	return 0;
}

int convert_bool(struct converter *converter, const struct doc *node, bool *value)
{
	if (!node)
		return 0;
	struct decoder decoder = decoder_at(converter, node);

	return decode_bool(&decoder, &(struct field){ .kind = FIELD_BOOL }, node, value);
}

int convert_choice(struct converter *converter, const struct doc *node, const char *const *choices,
		   unsigned *index)
{
	if (!node)
		return 0;
	struct decoder decoder = decoder_at(converter, node);

	return decode_choice(&decoder, &(struct field){ .choices = choices }, node, index);
}

int convert_items(struct converter *converter, const struct doc *node, struct doc_items *items)
{
	*items = (struct doc_items){ 0 };
	return node ? decode_items(&converter->decoder, &(struct field){ 0 }, node, items) : 0;
}

int convert_texts(struct converter *converter, const struct doc *node, struct doc_items *items)
{
	TRY(convert_items(converter, node, items));
	vec_each(item, items) {
		struct decoder decoder = decoder_at(converter, node);
		struct doc *trimmed = doc_add(converter->arena, NULL, NULL, DOC_STRING);

		trimmed->line = (*item)->line;
		TRY(decode_text(&decoder, NULL, *item, &trimmed->text));
		*item = trimmed;
	}
	return 0;
}

int convert_put(struct converter *converter, const char *key, const struct doc *node)
{
	if (!node)
		return 0;
	struct doc item = *node, list = { DOC_LIST, node->line, .first = &item, .last = &item };

	/* In these formats one value is one path, spaces and all. */
	item.next = NULL;
	if (node->type == DOC_STRING && field_of_key(key, NULL) &&
	    field_of_key(key, NULL)->kind == FIELD_ENTRIES)
		node = &list;
	return decode_key(&converter->decoder, key, node);
}

int convert_put_text(struct converter *converter, const char *key, const struct doc *at, const char *text)
{
	return convert_put(converter, key, &(struct doc){ DOC_STRING, at ? at->line : 0, .text = text });
}

void convert_note(struct converter *converter, const struct doc *at, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	vec_push(converter->arena, &converter->conversion->notes,
		 arena_printf(converter->arena, "%s: %s",
			      at ? decode_origin(&converter->decoder, at) : converter->decoder.source, text));
}

const struct doc *convert_unknown(struct converter *converter, const struct doc *from, const char *known)
{
	struct strlist keys = strlist_split(converter->arena, known, ' ');

	while (from && strlist_has(&keys, from->key))
		from = from->next;
	return from;
}

void convert_note_unknown(struct converter *converter, const struct doc *map, const char *known)
{
	for (const struct doc *member = map ? map->first : NULL;
	     (member = convert_unknown(converter, member, known)); member = member->next)
		convert_note(converter, member, "%s has no equivalent, and is left out", member->key);
}

/* Either spelling of a repeated key may be the restriction that was meant. YAML's reader refuses them itself.
 */
static int check_repeats(struct converter *converter, const struct doc *node)
{
	struct text_set keys = { 0 };
	int r = 0;

	for (const struct doc *child = node->first; child && r == 0; child = child->next) {
		if (child->key && text_set_has(&keys, child->key))
			r = err_msg(converter->decoder.err, EINVAL, "%s: repeated key '%s'",
				    decode_origin(&converter->decoder, child), child->key);
		else
			r = check_repeats(converter, child);
		if (child->key)
			text_set_add(converter->arena, &keys, child->key);
	}
	text_set_close(&keys);
	return r;
}

static const struct format {
	const char *name;
	format_converter *convert;
	__typeof__(yaml_parse) *parse;
} formats[] = {
	{ "reyn", convert_reyn, yaml_parse },	  { "bakers", convert_bakers, yaml_parse },
	{ "hermes", convert_hermes, yaml_parse }, { "srt", convert_srt, json_parse },
	{ "claude", convert_claude, json_parse },
};

static int convert_as(const struct format *format, struct converter *converter)
{
	struct conversion *conversion = converter->conversion;
	struct doc *root;

	TRY(format->parse(converter->arena, conversion->name, conversion->text, &root,
			  converter->decoder.err));
	if (root->type != DOC_MAP)
		return convert_refuse(converter, root,
				      root->type == DOC_NULL ? "the file is empty"
							     : "expected keys with values",
				      "for the tool's defaults, write {}");
	TRY(check_repeats(converter, root));
	TRY(format->convert(converter, root));
	if (conversion->policy.security == SECURITY_SANDBOX)
		convert_note(
			converter, NULL,
			"hedgerow also hides well-known credential stores and the host's sockets, and makes "
			"/tmp private; allow_read, allow_sockets and allow_write open them");
	return policy_check(&conversion->policy, converter->decoder.err);
}

int convert(struct arena *arena, struct conversion *conversion, struct err *err)
{
	struct converter converter = {
		arena,
		conversion,
		&conversion->policy,
		{ arena, &conversion->policy, conversion->name, conversion->folder, .err = err },
	};

	array_each(format, formats)
		if (strcasecmp(format->name, conversion->format) == 0)
			return convert_as(format, &converter);
	err_msg(err, EINVAL, "unknown format '%s'", conversion->format);
	return err_remedy(err, "use one of reyn, bakers, hermes, srt, claude");
}
