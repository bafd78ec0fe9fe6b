#include "runtime/cli/format/output.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/format/template.h"
#include "spec/doc/json.h"

bool output_is_json(const char *format)
{
	return format && streq(format, "json");
}

/* As in podman, a format that ends its own line gets no second end. */
static int render_line(struct arena *arena, const char *format, const struct doc *row, struct strlist *lines,
		       struct err *err)
{
	size_t len = strlen(format) - (text_ends_with(format, "\\n") ? 2 : text_ends_with(format, "\n"));

	return template_render(arena, arena_copy(arena, format, len), row, vec_add(arena, lines), err);
}

int output_documents(struct arena *arena, const char *format, const struct doc *root, struct err *err)
{
	struct doc one = *root;

	one.next = NULL;
	if (format && !output_is_json(format))
		return output_rows(arena, format, (const struct pair[]){ { 0 } },
				   root->type == DOC_LIST ? root : &(struct doc){ .first = &one }, err);
	fputs(json_format(arena, root, root->first != NULL).data, stdout);
	return 0;
}

static const char *heading_of(struct arena *arena, const struct pair *headings, const char *field, size_t len)
{
	char *words = arena_alloc(arena, 2 * len + 1), *out = words;

	for (; headings->key; headings++)
		if (strlen(headings->key) == len && strncasecmp(headings->key, field, len) == 0)
			return headings->value;
	for (size_t i = 0; i < len; i++) {
		if (i && isupper((unsigned char)field[i]) && islower((unsigned char)field[i - 1]))
			*out++ = ' ';
		*out++ = field[i];
	}
	return text_upper(words);
}

/* FORMAT, with each action replaced by the heading of its last field. */
static const char *heading_line(struct arena *arena, const char *format, const struct pair *headings)
{
	struct strlist parts = { 0 };

	for (const char *open, *close; (open = strstr(format, "{{")) && (close = strstr(open, "}}"));) {
		const char *dot = memrchr(open, '.', strcspn(open, "\"}"));

		vec_push(arena, &parts, arena_copy(arena, format, (size_t)(open - format)));
		if (dot)
			vec_push(arena, &parts,
				 heading_of(arena, headings, dot + 1, strcspn(dot + 1, " |)}")));
		format = close + 2;
	}
	vec_push(arena, &parts, format);
	return strlist_join(arena, &parts, "");
}

int output_rows(struct arena *arena, const char *format, const struct pair *headings, const struct doc *rows,
		struct err *err)
{
	const char *columns = text_after(format, "table ");
	struct strlist lines = { 0 };

	if (output_is_json(format))
		return output_documents(arena, NULL, rows, err);
	if (columns && headings)
		TRY(render_line(arena, heading_line(arena, columns, headings), rows, &lines, err));
	doc_each(row, rows)
		TRY(render_line(arena, columns ?: format, row, &lines, err));
	if (columns)
		table_print(arena, &lines);
	else
		vec_each(line, &lines)
			puts(*line);
	return 0;
}
