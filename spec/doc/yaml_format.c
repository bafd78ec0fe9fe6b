/* The writing half of yaml.h. */
#include <strings.h>
#include <yaml.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "spec/doc/yaml.h"

/* libyaml quotes what would break the syntax, but not what would change type: 0x10, 22:22, no, 2026-01-01. */
static bool needs_quotes(const char *text)
{
	static const char *const words[] = { "",    "~", "null", "true", "false", "yes",  "no",	 "on",
					     "off", "y", "n",	 "<<",	 "=",	  ".inf", ".nan" };

	array_each(word, words)
		if (strcasecmp(text, *word) == 0)
			return true;
	return strchr("*[\n", *text) || strchr(text, '\n') ||
	       (strchr("0123456789+-.", *text) && strpbrk(text, "0123456789") &&
		!text[strspn(text, "0123456789abcdefABCDEFxoTZ_:+-. ")]);
}

static bool emit_scalar(yaml_emitter_t *out, const char *text, bool string)
{
	bool quoted = string && needs_quotes(text);
	yaml_event_t event;

	return yaml_scalar_event_initialize(
		       &event, NULL, NULL, (const yaml_char_t *)text, (int)strlen(text), 1, 1,
		       quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE) &&
	       yaml_emitter_emit(out, &event);
}

/* What stands in a list goes on one line, as policies are written by hand. */
static bool emit_node(yaml_emitter_t *out, const struct doc *node, bool flow)
{
	bool map = node->type == DOC_MAP;
	yaml_event_t event;

	if (!map && node->type != DOC_LIST)
		return emit_scalar(out, node->type == DOC_NULL ? "null" : node->text,
				   node->type == DOC_STRING);
	if (map)
		yaml_mapping_start_event_initialize(
			&event, NULL, NULL, 1, flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
	else
		yaml_sequence_start_event_initialize(
			&event, NULL, NULL, 1, flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
	if (!yaml_emitter_emit(out, &event))
		return false;
	doc_each(child, node)
		if ((map && !emit_scalar(out, child->key, true)) || !emit_node(out, child, flow || !map))
			return false;
	(map ? yaml_mapping_end_event_initialize : yaml_sequence_end_event_initialize)(&event);
	return yaml_emitter_emit(out, &event);
}

static bool emit_stream(yaml_emitter_t *out, const struct doc *root)
{
	yaml_event_t event;

	yaml_emitter_set_unicode(out, 1);
	yaml_emitter_set_width(out, -1);
	return yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
	       yaml_emitter_emit(out, &event) &&
	       yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
	       yaml_emitter_emit(out, &event) && emit_node(out, root, false) &&
	       yaml_document_end_event_initialize(&event, 1) && yaml_emitter_emit(out, &event);
}

int yaml_format(struct arena *arena, const struct doc *root, struct bytes *text, struct err *err)
{
	auto_free char *buffer = NULL;
	size_t len = 0;
	auto_file FILE *stream = open_memstream(&buffer, &len);
	yaml_emitter_t out;

	if (!stream || !yaml_emitter_initialize(&out))
		return err_set(err, ENOMEM, "write YAML");
	yaml_emitter_set_output_file(&out, stream);
	bool written = emit_stream(&out, root) && fflush(stream) == 0;

	yaml_emitter_delete(&out);
	if (!written)
		return err_msg(err, EILSEQ, "cannot write YAML: a value is not UTF-8 text");
	*text = (struct bytes){ arena_copy(arena, buffer, len), len };
	return 0;
}
