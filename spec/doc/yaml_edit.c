#include "spec/doc/yaml_edit.h"

#include <sys/param.h>

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/doc/yaml.h"

struct editor {
	struct arena *arena;
	struct bytes text;
	const char *newline;
	size_t from, to; /* the bytes that `insert` replaces */
	const char *insert;
};

static size_t offset_of(const struct editor *editor, struct yaml_mark mark)
{
	const char *text = editor->text.data, *at = text_after(text, "\xef\xbb\xbf") ?: text;

	for (size_t line = 0; line < mark.line && *at; line++) {
		at += strcspn(at, "\r\n");
		at += text_after(at, "\r\n") ? 2 : *at != '\0';
	}
	for (size_t column = 0; column < mark.column && *at; column++)
		at += MAX(text_utf8_len(at, strnlen(at, 4)), 1);
	return (size_t)(at - text);
}

static bool is_block(const struct doc *node)
{
	return !node->text && !yaml_span(node)->flow;
}

/* The first line below NODE. A block scalar's end is already at the start of that line. */
static size_t line_below(const struct doc *node)
{
	const struct yaml_span *span = yaml_span(node);
	size_t line = node->line;

	if (!is_block(node))
		return span->end.line + (span->end.column > 0);
	doc_each(child, node)
		line = MAX(line, line_below(child));
	return line;
}

/* JSON is YAML in any context, and keeps a JSON file what it is. */
static const char *flow_text(struct arena *arena, const struct doc *node)
{
	struct strlist parts = { 0 };

	if (node->text)
		return text_trim(arena_strdup(arena, json_format(arena, node, false).data));
	doc_each(child, node)
		vec_push(arena, &parts,
			 child->key ? arena_printf(arena, "\"%s\": %s", child->key, flow_text(arena, child))
				    : flow_text(arena, child));
	return arena_printf(arena, node->type == DOC_MAP ? "{%s}" : "[%s]",
			    strlist_join(arena, &parts, ", "));
}

static const char *scalar_text(struct arena *arena, const struct doc *node)
{
	struct doc list = { DOC_LIST }, item = { node->type, .text = node->text };
	struct bytes text;

	list.first = &item;
	if (yaml_format(arena, &list, &text, &(struct err){ 0 }) < 0)
		return flow_text(arena, node);
	return text_trim(arena_strdup(arena, text.data + strlen("- ")));
}

static void block_lines(struct arena *arena, const struct doc *node, int indent, struct strlist *lines)
{
	doc_each(child, node) {
		const char *lead = child->key ? arena_printf(arena, "%s:", child->key) : "-";

		vec_push(arena, lines,
			 arena_printf(arena, "%*s%s%s%s", indent, "", lead, child->text ? " " : "",
				      child->text ? scalar_text(arena, child) : ""));
		block_lines(arena, child, indent + 2, lines);
	}
}

static void insert_block(struct editor *editor, size_t line, size_t indent, const struct doc *addition)
{
	struct strlist lines = { 0 };

	editor->from = editor->to = offset_of(editor, (struct yaml_mark){ line, 0 });
	if (editor->from && !strchr("\r\n", editor->text.data[editor->from - 1]))
		vec_push(editor->arena, &lines, "");
	block_lines(editor->arena, addition, (int)indent, &lines);
	vec_push(editor->arena, &lines, "");
	editor->insert = strlist_join(editor->arena, &lines, editor->newline);
}

/* NODE and ADDITION are both lists, or both maps. */
static void extend(struct editor *editor, struct doc *node, const struct doc *addition)
{
	const struct yaml_span *span = yaml_span(node);

	if (span->flow) {
		const char *text = flow_text(editor->arena, addition);

		editor->from = editor->to = node->last ? offset_of(editor, yaml_span(node->last)->end)
						       : offset_of(editor, span->start) + 1;
		editor->insert = arena_printf(editor->arena, "%s%.*s", node->last ? ", " : "",
					      (int)strlen(text) - 2, text + 1);
	} else {
		insert_block(editor, line_below(node), span->start.column, addition);
	}
	*(node->last ? &node->last->next : &node->first) = addition->first;
}

/* NODE is a scalar. If it is a lone item, it becomes the first of the list. */
static void replace(struct editor *editor, struct doc *node, bool in_block, const struct doc *addition)
{
	const struct yaml_span *span = yaml_span(node);
	struct doc value = *addition;

	if (addition->type == DOC_LIST && node->type != DOC_NULL && node->type != DOC_BOOL) {
		value.first = doc_add(editor->arena, NULL, NULL, DOC_NULL);
		*value.first = (struct doc){ node->type, .text = node->text, .next = addition->first };
	}
	if (in_block && node->type == DOC_NULL && !*node->text && !value.text) {
		insert_block(editor, node->key ? node->line : SIZE_MAX, node->key ? span->key.column + 2 : 0,
			     &value);
	} else {
		editor->from = offset_of(editor, span->start);
		editor->to = offset_of(editor, span->end);
		editor->insert = arena_printf(editor->arena, "%s%s", editor->from == editor->to ? " " : "",
					      flow_text(editor->arena, &value));
	}
	node->type = value.type;
	node->text = value.text;
	node->first = value.first;
}

/* ADDITION is a chain of one-member maps that ends in the value. Changes NODE as the text is to change. */
static bool plan(struct editor *editor, struct doc *node, bool in_block, const struct doc *addition)
{
	if (yaml_span(node)->shared)
		return false;
	if (node->text) {
		replace(editor, node, in_block, addition);
		return true;
	}
	if (node->type != addition->type)
		return false;
	for (struct doc *member = node->first; member && node->type == DOC_MAP; member = member->next)
		if (streq(member->key, addition->first->key))
			return plan(editor, member, is_block(node), addition->first);
	extend(editor, node, addition);
	return true;
}

static struct doc *chain(struct arena *arena, const char *key, const struct doc *value)
{
	struct strlist names = strlist_split(arena, key, '.');
	struct doc *top = doc_add(arena, NULL, NULL, DOC_MAP), *last = top;

	vec_each(name, &names)
		last = doc_add(arena, last, *name, DOC_MAP);
	*last = (struct doc){ value->type, .key = last->key, value->text, value->first, value->last };
	return top;
}

static struct editor editor_of(struct arena *arena, struct bytes text)
{
	return (struct editor){ arena, text, strstr(text.data, "\r\n") ? "\r\n" : "\n" };
}

/* Makes the planned edit, if the result reads as INTENDED. */
static bool commit(const struct editor *editor, const struct doc *intended, struct bytes *text)
{
	struct arena *arena = editor->arena;
	const char *data = arena_printf(arena, "%.*s%s%s", (int)editor->from, text->data, editor->insert,
					text->data + editor->to);
	struct bytes edited = { data, strlen(data) };
	struct doc *result;

	if (strlen(text->data) != text->len ||
	    yaml_parse(arena, "", edited, &result, &(struct err){ 0 }) < 0 ||
	    !streq(json_format(arena, intended, false).data, json_format(arena, result, false).data))
		return false;
	*text = edited;
	return true;
}

static int refuse(const char *name, const char *key, struct err *err)
{
	return err_msg(err, EINVAL, "%s: cannot add to %s without changing something else", name, key);
}

int yaml_edit_add(struct arena *arena, const char *name, struct bytes *text, const char *key,
		  const struct doc *value, struct err *err)
{
	struct editor editor = editor_of(arena, *text);
	struct doc *intended;

	TRY(yaml_parse(arena, name, *text, &intended, err));
	if (plan(&editor, intended, true, chain(arena, key, value)) && commit(&editor, intended, text))
		return 0;
	return refuse(name, key, err);
}

static void nest_flow(struct editor *editor, const struct yaml_span *span, const char *member)
{
	editor->from = offset_of(editor, span->start);
	editor->to = offset_of(editor, span->end);
	editor->insert = arena_printf(editor->arena, "{\"%s\": %.*s}", member,
				      (int)(editor->to - editor->from), editor->text.data + editor->from);
}

static void nest_block(struct editor *editor, const struct doc *list, const char *member)
{
	struct yaml_mark key = yaml_span(list)->key;
	struct arena *arena = editor->arena;

	editor->from = offset_of(editor, (struct yaml_mark){ key.line + 1, 0 });
	editor->to = MAX(editor->from, offset_of(editor, (struct yaml_mark){ line_below(list), 0 }));
	struct strlist lines = { 0 };

	vec_push(arena, &lines,
		 arena_printf(arena, "%*s%s:%s", (int)key.column + 2, "", member, editor->newline));
	for (const char *at = editor->text.data + editor->from; at < editor->text.data + editor->to;) {
		size_t len = strcspn(at, "\r\n"), whole = len + strspn(at + len, "\r\n");

		whole = MIN(whole, (size_t)(editor->text.data + editor->to - at));
		vec_push(arena, &lines, arena_printf(arena, "%s%.*s", len ? "  " : "", (int)whole, at));
		at += whole;
	}
	editor->insert = strlist_join(arena, &lines, "");
}

int yaml_edit_nest(struct arena *arena, const char *name, struct bytes *text, const char *key,
		   const char *member, struct err *err)
{
	struct editor editor = editor_of(arena, *text);
	struct doc *intended;

	TRY(yaml_parse(arena, name, *text, &intended, err));
	struct doc *list = (struct doc *)doc_get(intended, key);

	if (!list || list->type != DOC_LIST || yaml_span(list)->shared)
		return refuse(name, key, err);
	if (is_block(list))
		nest_block(&editor, list, member);
	else
		nest_flow(&editor, yaml_span(list), member);
	list->first = list->last = chain(arena, member, list)->first;
	list->type = DOC_MAP;
	return commit(&editor, intended, text) ? 0 : refuse(name, key, err);
}
