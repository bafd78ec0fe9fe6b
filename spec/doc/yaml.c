#include "spec/doc/yaml.h"

#include <malloc.h>
#include <sys/param.h>
#include <yaml.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "spec/doc/yaml_node.h"

enum {
	CACHED_CHUNKS = 16,
	CACHED_SIZE_MAX = 1032,
};

struct anchor {
	const char *name;
	const struct yaml_value *node;
};

struct reader {
	struct arena *arena;
	const char *name;
	struct bytes text;
	yaml_parser_t parser;
	yaml_event_t event;
	VEC(struct anchor) anchors;
	size_t expansion;
	struct err *err;
};

const struct yaml_span *yaml_span(const struct doc *node)
{
	return &((const struct yaml_value *)node)->span;
}

static int refuse(const struct reader *reader, const char *why)
{
	return err_msg(reader->err, EINVAL, "%s:%zu: %s", reader->name, reader->event.start_mark.line + 1,
		       why);
}

static int syntax_error(const struct reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	size_t line = parser->problem_mark.line + 1;
	const char *context = parser->context ? parser->context : "";

	if (parser->error == YAML_READER_ERROR)
		for (size_t at = 0; at < parser->problem_offset && at < reader->text.len; at++)
			line += reader->text.data[at] == '\n';
	err_msg(reader->err, EINVAL, "%s:%zu: invalid YAML: %s%s%s", reader->name, line,
		parser->problem ? parser->problem : "out of memory", *context ? " " : "", context);
	if (parser->error == YAML_READER_ERROR)
		return err_remedy(reader->err, "save the file as UTF-8 text");
	return err_remedy(
		reader->err,
		"indent with plain spaces, and quote a value that starts with * or [, or holds ': '");
}

static int advance(struct reader *reader)
{
	yaml_event_delete(&reader->event);
	return yaml_parser_parse(&reader->parser, &reader->event) ? 0 : syntax_error(reader);
}

static struct yaml_mark mark_of(yaml_mark_t mark)
{
	return (struct yaml_mark){ mark.line, mark.column };
}

static int read_scalar(struct reader *reader, struct yaml_value *node)
{
	const yaml_event_t *event = &reader->event;
	const char *tag = (const char *)event->data.scalar.tag;
	bool plain =
		event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !(tag && streq(tag, YAML_STR_TAG));

	node->doc.text = arena_copy(reader->arena, event->data.scalar.value, event->data.scalar.length);
	if (strlen(node->doc.text) != event->data.scalar.length)
		return refuse(reader, "a string holds a NUL character");
	if (tag && !text_after(tag, "tag:yaml.org,2002:")) {
		refuse(reader, "a value that starts with ! is a YAML tag");
		return err_remedy(reader->err, "put quotes around it");
	}
	node->doc.type = plain ? yaml_plain_type(node->doc.text) : DOC_STRING;
	node->weight += event->data.scalar.length;
	return 0;
}

/* The copy shares its children with the original, so an alias costs one node however much it stands for. */
static int read_alias(struct reader *reader, struct yaml_value *node, size_t depth)
{
	const struct yaml_value *original = NULL;

	vec_each(anchor, &reader->anchors)
		if (streq(anchor->name, (const char *)reader->event.data.alias.anchor))
			original = anchor->node;
	if (!original) {
		refuse(reader, "a value that starts with * is a YAML alias, and this one has no anchor");
		return err_remedy(reader->err, "put quotes around it");
	}
	reader->expansion += original->weight;
	if (reader->expansion > YAML_EXPANSION_MAX)
		return refuse(reader, "aliases expand past the limit of 4 MiB");
	if (depth + original->height > DOC_DEPTH_MAX)
		return refuse(reader, "nested deeper than the limit of 64 levels");
	node->doc.type = original->doc.type;
	node->doc.text = original->doc.text;
	node->doc.first = original->doc.first;
	node->doc.last = original->doc.last;
	node->weight = original->weight;
	node->height = original->height;
	node->span.shared = true;
	return 0;
}

static int read_node(struct reader *reader, size_t depth, struct yaml_value **out);

static int read_member(struct reader *reader, size_t depth, struct yaml_value **out)
{
	struct yaml_value *key;

	TRY(read_node(reader, depth, &key));
	if (!key->doc.text) {
		err_msg(reader->err, EINVAL, "%s:%u: a list or a map stands where a key should", reader->name,
			key->doc.line);
		return err_remedy(reader->err, "put quotes around a value that starts with [ or {");
	}
	TRY(advance(reader));
	TRY(read_node(reader, depth, out));
	(*out)->doc.key = key->doc.text;
	(*out)->doc.line = key->doc.line;
	(*out)->span.key = key->span.start;
	(*out)->weight += key->weight;
	return 0;
}

static int read_collection(struct reader *reader, struct yaml_value *node, size_t depth)
{
	const yaml_event_t *event = &reader->event;
	bool map = event->type == YAML_MAPPING_START_EVENT;

	if (depth == DOC_DEPTH_MAX)
		return refuse(reader, "nested deeper than the limit of 64 levels");
	node->doc.type = map ? DOC_MAP : DOC_LIST;
	node->span.flow = map ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
			      : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
	node->height = 1;
	for (;;) {
		struct yaml_value *child;

		TRY(advance(reader));
		if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
			return map ? yaml_finish_map(reader->arena, reader->name, &node->doc, reader->err)
				   : 0;
		TRY((map ? read_member : read_node)(reader, depth + 1, &child));
		yaml_append(&node->doc, &child->doc);
		node->weight += child->weight;
		node->height = MAX(node->height, child->height + 1);
	}
}

static const char *anchor_name(struct reader *reader)
{
	const yaml_event_t *event = &reader->event;
	const yaml_char_t *name = event->type == YAML_SCALAR_EVENT	    ? event->data.scalar.anchor
				  : event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
				  : event->type == YAML_SEQUENCE_START_EVENT
					  ? event->data.sequence_start.anchor
					  : NULL;

	return name ? arena_strdup(reader->arena, (const char *)name) : NULL;
}

/* Starts at the node's first event and stops at its last. An anchor counts only from there, so none loops. */
static int read_node(struct reader *reader, size_t depth, struct yaml_value **out)
{
	struct yaml_value *node = *out = arena_new(reader->arena, struct yaml_value);
	const char *anchor = anchor_name(reader);

	node->doc.line = (unsigned)reader->event.start_mark.line + 1;
	node->span = (struct yaml_span){ .start = mark_of(reader->event.start_mark), .shared = anchor };
	node->weight = sizeof(struct doc);
	if (reader->event.type == YAML_SCALAR_EVENT)
		TRY(read_scalar(reader, node));
	else if (reader->event.type == YAML_ALIAS_EVENT)
		TRY(read_alias(reader, node, depth));
	else
		TRY(read_collection(reader, node, depth));
	node->span.end = mark_of(reader->event.end_mark);
	if (anchor && reader->anchors.len == YAML_ANCHORS_MAX)
		return refuse(reader, "more anchors than the limit of 256");
	if (anchor)
		vec_push(reader->arena, &reader->anchors, { anchor, node });
	return 0;
}

static int read_stream(struct reader *reader, struct doc **root)
{
	*root = &arena_new(reader->arena, struct yaml_value)->doc;
	**root = (struct doc){ .type = DOC_NULL, .line = 1, .text = "" };
	TRY(advance(reader));
	for (;;) {
		struct yaml_value *node;

		TRY(advance(reader));
		if (reader->event.type == YAML_STREAM_END_EVENT)
			return 0;
		TRY(advance(reader));
		TRY(read_node(reader, 0, &node));
		if (node->doc.type != DOC_NULL && (*root)->type != DOC_NULL) {
			err_msg(reader->err, EINVAL, "%s:%u: a second YAML document starts", reader->name,
				node->doc.line);
			return err_remedy(reader->err, "remove the --- line above it");
		}
		if (node->doc.type != DOC_NULL)
			*root = &node->doc;
		TRY(advance(reader));
	}
}

static void wipe_cached_chunks(size_t size)
{
	void *chunks[CACHED_CHUNKS];

	array_each(chunk, chunks)
		if ((*chunk = malloc(size)))
			explicit_bzero(*chunk, size);
	array_each(chunk, chunks)
		free(*chunk);
}

/*
 * libyaml leaves copies in freed memory, which children inherit, and has no hook for an allocator. M_PERTURB
 * has glibc overwrite what is freed, but for the few small chunks of each size that it caches. libyaml's
 * strings ask for a power of two, and may get the next size up.
 */
static int read_leaving_no_copy(struct reader *reader, struct doc **root)
{
	mallopt(M_PERTURB, 0xff);
	int r = read_stream(reader, root);

	yaml_event_delete(&reader->event);
	yaml_parser_delete(&reader->parser);
	for (size_t size = 16; size <= CACHED_SIZE_MAX; size *= 2) {
		wipe_cached_chunks(size + 8);
		wipe_cached_chunks(size + 24);
	}
	mallopt(M_PERTURB, 0);
	return r;
}

int yaml_parse(struct arena *arena, const char *name, struct bytes text, struct doc **root, struct err *err)
{
	struct reader reader = { .arena = arena, .name = name, .text = text, .err = err };

	if (text.len > YAML_SIZE_MAX)
		return err_msg(err, EFBIG, "%s is larger than the limit of %d bytes", name, YAML_SIZE_MAX);
	if (!yaml_parser_initialize(&reader.parser))
		return err_set(err, ENOMEM, "read %s", name);
	yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text.data, text.len);
	return read_leaving_no_copy(&reader, root);
}

int yaml_read(struct arena *arena, const char *path, struct doc **root, struct err *err)
{
	struct bytes text;

	TRY(file_read(arena, AT_FDCWD, path, YAML_SIZE_MAX, &text, err));
	return yaml_parse(arena, path, text, root, err);
}

static bool emit_scalar(yaml_emitter_t *out, const char *text, bool string)
{
	bool quoted = string && yaml_needs_quotes(text);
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
