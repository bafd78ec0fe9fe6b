#include "spec/doc/json.h"

#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"

struct reader {
	struct arena *arena;
	yajl_handle parser;
	struct bytes text;
	size_t counted; /* lines are counted up to this offset */
	unsigned line, key_line;
	const char *key, *problem;
	struct doc *root, *open[DOC_DEPTH_MAX];
	size_t depth, nodes;
};

static unsigned current_line(struct reader *reader)
{
	size_t end = yajl_get_bytes_consumed(reader->parser);

	for (; reader->counted < end && reader->counted < reader->text.len; reader->counted++)
		reader->line += reader->text.data[reader->counted] == '\n';
	return reader->line;
}

static struct doc *add_node(struct reader *reader, enum doc_type type)
{
	struct doc *parent = reader->depth ? reader->open[reader->depth - 1] : NULL;
	struct doc *node = doc_add(reader->arena, parent, reader->key, type);

	node->line = reader->key ? reader->key_line : current_line(reader);
	reader->key = NULL;
	if (!parent)
		reader->root = node;
	if (++reader->nodes > DOC_NODES_MAX)
		reader->problem = "more values than the limit of a million";
	return node;
}

static int take_text(struct reader *reader, const char **out, const void *text, size_t len)
{
	*out = arena_copy(reader->arena, text, len);
	if (strlen(*out) != len)
		reader->problem = "a string holds a NUL character";
	return !reader->problem;
}

static int on_null(void *context)
{
	struct reader *reader = context;

	add_node(reader, DOC_NULL)->text = "null";
	return !reader->problem;
}

static int on_bool(void *context, int value)
{
	struct reader *reader = context;

	add_node(reader, DOC_BOOL)->text = value ? "true" : "false";
	return !reader->problem;
}

static int on_number(void *reader, const char *text, size_t len)
{
	return take_text(reader, &add_node(reader, DOC_NUMBER)->text, text, len);
}

static int on_string(void *reader, const unsigned char *text, size_t len)
{
	return take_text(reader, &add_node(reader, DOC_STRING)->text, text, len);
}

static int on_key(void *context, const unsigned char *text, size_t len)
{
	struct reader *reader = context;

	reader->key_line = current_line(reader);
	return take_text(reader, &reader->key, text, len);
}

static int open_node(struct reader *reader, enum doc_type type)
{
	if (reader->depth == DOC_DEPTH_MAX) {
		reader->problem = "nested deeper than the limit of 64 levels";
		return 0;
	}
	struct doc *node = add_node(reader, type);

	reader->open[reader->depth++] = node;
	return !reader->problem;
}

static int on_map(void *reader)
{
	return open_node(reader, DOC_MAP);
}

static int on_list(void *reader)
{
	return open_node(reader, DOC_LIST);
}

static int on_end(void *context)
{
	struct reader *reader = context;

	reader->depth--;
	return 1;
}

static const yajl_callbacks callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_bool,
	.yajl_number = on_number,
	.yajl_string = on_string,
	.yajl_start_map = on_map,
	.yajl_map_key = on_key,
	.yajl_end_map = on_end,
	.yajl_start_array = on_list,
	.yajl_end_array = on_end,
};

int json_parse(struct arena *arena, const char *name, struct bytes text, struct doc **root, struct err *err)
{
	if (text.len >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
		text = (struct bytes){ text.data + 3, text.len - 3 };
	struct reader reader = { .arena = arena, .text = text, .line = 1 };
	int r = 0;

	reader.parser = yajl_alloc(&callbacks, NULL, &reader);
	yajl_status status = yajl_parse(reader.parser, (const unsigned char *)text.data, text.len);
	unsigned line = current_line(&reader);

	if (status != yajl_status_ok || yajl_complete_parse(reader.parser) != yajl_status_ok) {
		unsigned char *why = yajl_get_error(reader.parser, 0, NULL, 0);

		r = err_msg(err, EINVAL, "%s:%u: invalid JSON: %s", name, line,
			    reader.problem ? reader.problem : text_trim((char *)why));
		yajl_free_error(reader.parser, why);
	}
	yajl_free(reader.parser);
	*root = reader.root;
	return r;
}

int json_read(struct arena *arena, int dir, const char *path, size_t limit, struct doc **root,
	      struct err *err)
{
	struct bytes text;

	TRY(file_read(arena, dir, path, limit, &text, err));
	return json_parse(arena, path, text, root, err);
}

static void emit_string(yajl_gen out, const char *text)
{
	yajl_gen_string(out, (const unsigned char *)text, strlen(text));
}

static void emit(yajl_gen out, const struct doc *node)
{
	bool map = node->type == DOC_MAP;

	switch (node->type) {
	case DOC_NULL:
		yajl_gen_null(out);
		break;
	case DOC_BOOL:
		yajl_gen_bool(out, doc_is_true(node));
		break;
	case DOC_NUMBER:
		yajl_gen_number(out, node->text, strlen(node->text));
		break;
	case DOC_STRING:
		emit_string(out, node->text);
		break;
	case DOC_LIST:
	case DOC_MAP:
		(map ? yajl_gen_map_open : yajl_gen_array_open)(out);
		doc_each(child, node) {
			if (map)
				emit_string(out, child->key);
			emit(out, child);
		}
		(map ? yajl_gen_map_close : yajl_gen_array_close)(out);
		break;
	}
}

struct bytes json_format(struct arena *arena, const struct doc *root, bool pretty)
{
	yajl_gen out = yajl_gen_alloc(NULL);
	const unsigned char *text;
	size_t len;

	yajl_gen_config(out, yajl_gen_beautify, pretty);
	yajl_gen_config(out, yajl_gen_indent_string, "  ");
	emit(out, root);
	yajl_gen_get_buf(out, &text, &len);
	char *copy = arena_printf(arena, "%s%s", (const char *)text, pretty ? "" : "\n");

	yajl_gen_free(out);
	return (struct bytes){ copy, len + !pretty };
}

bool json_strings(struct arena *arena, const char *text, struct strlist *words)
{
	struct strlist found = { 0 };
	struct doc *list;
	struct err not_json;

	if (json_parse(arena, "", (struct bytes){ text, strlen(text) }, &list, &not_json) < 0 ||
	    list->type != DOC_LIST)
		return false;
	doc_each(word, list) {
		if (word->type != DOC_STRING)
			return false;
		vec_push(arena, &found, word->text);
	}
	*words = found;
	return true;
}
