/* TOML to a tree and back. Numbers and dates keep their spelling. */
#include <search.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "spec/settings/toml.h"
#include "spec/settings/tree.h"

enum {
	DEPTH_MAX = 32
};

struct reader {
	struct scanner in;
	struct arena *arena;
	void *members; /* a search tree of struct member */
	size_t steps;  /* one for each key and item */
};

struct member {
	const struct doc *table;
	const char *key;
	struct doc *node;
};

static char *put_character(char *out, unsigned long code)
{
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
	while (more--)
		*out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return out;
}

/* *AT follows the backslash. */
static char *put_escape(struct reader *reader, char *out, const char **at)
{
	static const char names[] = "btnfre\"\\", values[] = "\b\t\n\f\r\033\"\\";
	const char *known = strchr(names, **at);
	size_t digits = **at == 'U' ? 8 : **at == 'u' ? 4 : **at == 'x' ? 2 : 0;
	const char *hex = arena_copy(reader->arena, *at + 1, strnlen(*at + 1, digits));
	unsigned long code = strspn(hex, "0123456789abcdefABCDEF") == digits ? strtoul(hex, NULL, 16) : 0;

	if (strchr(" \t\r\n", **at)) {
		*at += strspn(*at, " \t\r\n");
		return out;
	}
	if (!known && (!code || code > 0x10ffff))
		toml_fail(&reader->in, "a string has an unknown escape");
	*at += 1 + strlen(hex);
	return put_character(out, known ? (unsigned char)values[known - names] : code % 0x110000);
}

static const char *decode(struct reader *reader, const char *text, const char *quote)
{
	if (strlen(quote) == 3)
		text = text_after(text, "\n") ?: text_after(text, "\r\n") ?: text;
	char *result = arena_alloc(reader->arena, strlen(text) + 1), *out = result;

	while (*text) {
		if (*text++ == '\\' && *quote == '"' && *text)
			out = put_escape(reader, out, &text);
		else
			*out++ = text[-1];
	}
	return result;
}

static int member_order(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return a->table != b->table ? (a->table < b->table ? -1 : 1) : strcmp(a->key, b->key);
}

/* A new member is DOC_NULL, which TOML has no other use for. */
static struct doc *member_of(struct reader *reader, struct doc *table, const char *key)
{
	struct member *wanted = arena_new(reader->arena, struct member), **found;

	*wanted = (struct member){ table, key };
	if (!(found = tsearch(wanted, &reader->members, member_order)))
		abort();
	if (*found == wanted)
		wanted->node = doc_add(reader->arena, table, key, DOC_NULL);
	return (*found)->node;
}

static struct doc *as_table(struct reader *reader, struct doc *node)
{
	node = node->type == DOC_LIST && node->last ? node->last : node;
	if (node->type != DOC_NULL && node->type != DOC_MAP)
		toml_fail(&reader->in, "a key is given twice");
	node->type = DOC_MAP;
	return node;
}

static bool may_go_on(struct reader *reader)
{
	return !reader->in.filter->err->code &&
	       (++reader->steps <= DOC_NODES_MAX ||
		toml_fail(&reader->in, "more values than the limit of a million")) &&
	       (reader->in.depth < DEPTH_MAX || toml_fail(&reader->in, "values nest too deeply"));
}

/* Each part takes one level of depth, which the caller gives back. */
static struct doc *read_key(struct reader *reader, struct doc *table)
{
	for (;; reader->in.depth++) {
		const char *quote, *part = toml_key_part(&reader->in, &quote);
		struct doc *node = member_of(reader, table, decode(reader, part, quote));

		if (!may_go_on(reader) || !toml_take(&reader->in, "."))
			return node;
		table = as_table(reader, node);
	}
}

static void read_value(struct reader *reader, struct doc *node);

static void read_setting(struct reader *reader, struct doc *table)
{
	unsigned depth = reader->in.depth;
	struct doc *node = read_key(reader, table);

	if (node->type != DOC_NULL)
		toml_fail(&reader->in, "a key is given twice");
	else if (toml_take(&reader->in, "=") || toml_fail(&reader->in, "'=' is missing"))
		read_value(reader, node);
	reader->in.depth = depth;
}

static void read_items(struct reader *reader, struct doc *node)
{
	struct scanner *in = &reader->in;
	bool more = true;

	in->depth++;
	for (toml_skip_lines(in); may_go_on(reader) && !toml_take(in, node->type == DOC_MAP ? "}" : "]");
	     toml_skip_lines(in)) {
		if (!more)
			toml_fail(in, "a comma or a closing bracket is missing");
		else if (node->type == DOC_MAP)
			read_setting(reader, node);
		else
			read_value(reader, doc_add(reader->arena, node, NULL, DOC_NULL));
		toml_skip_lines(in);
		more = toml_take(in, ",");
	}
	in->depth--;
}

static void read_value(struct reader *reader, struct doc *node)
{
	if (toml_take(&reader->in, "[") || toml_take(&reader->in, "{")) {
		node->type = reader->in.at[-1] == '{' ? DOC_MAP : DOC_LIST;
		read_items(reader, node);
		return;
	}
	const char *quote, *text = toml_scalar(&reader->in, &quote);

	node->type = *quote ? DOC_STRING : DOC_NUMBER;
	node->text = decode(reader, text, quote);
}

static struct doc *read_header(struct reader *reader, struct doc *root)
{
	bool array = toml_take(&reader->in, "[");

	reader->in.depth = 0;
	struct doc *node = read_key(reader, root);

	if (!toml_take(&reader->in, array ? "]]" : "]"))
		toml_fail(&reader->in, "a closing bracket is missing");
	if (array && (node->type == DOC_NULL || node->type == DOC_LIST)) {
		node->type = DOC_LIST;
		doc_add(reader->arena, node, NULL, DOC_MAP);
	} else if (array || node->type == DOC_LIST) {
		toml_fail(&reader->in, "a key is given twice");
	}
	return as_table(reader, node);
}

static void leave(void *member)
{
	(void)member;
}

int toml_parse(struct arena *arena, const char *name, const char *text, struct doc **root, struct err *err)
{
	struct filter filter = { arena, .source = &(struct settings_source){ .from = name },
				 .rest = (char *)text, .err = err };
	struct reader reader = { { &filter, text }, arena };
	struct doc *table = *root = doc_add(arena, NULL, NULL, DOC_MAP);

	*err = (struct err){ 0 };
	for (toml_skip_lines(&reader.in); *reader.in.at && !err->code; toml_skip_lines(&reader.in)) {
		if (toml_take(&reader.in, "["))
			table = read_header(&reader, *root);
		else
			read_setting(&reader, table);
		toml_end_line(&reader.in);
	}
	tdestroy(reader.members, leave);
	return -err->code;
}

static void write_string(FILE *out, const char *text, bool key)
{
	const char *quote = key && *text && !text[strspn(text, LETTERS_AND_DIGITS "_-")] ? "" : "\"";

	fputs(quote, out);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at == '"' || *at == '\\' || *at == '\n')
			fprintf(out, "\\%c", *at == '\n' ? 'n' : *at);
		else
			fprintf(out, *at < ' ' || *at == 0x7f ? "\\u%04x" : "%c", *at);
	}
	fputs(quote, out);
}

static void write_inline(FILE *out, const struct doc *node)
{
	if (node->key) {
		write_string(out, node->key, true);
		fputs(" = ", out);
	}
	if (node->type == DOC_STRING)
		write_string(out, node->text, false);
	else
		fputs(node->type == DOC_MAP ? "{" : node->type == DOC_LIST ? "[" : node->text, out);
	doc_each(child, node) {
		write_inline(out, child);
		fputs(child->next ? ", " : "", out);
	}
	fputs(node->type == DOC_MAP ? "}" : node->type == DOC_LIST ? "]" : "", out);
}

static bool takes_header(const struct doc *node)
{
	bool tables = node->first;

	for (const struct doc *item = node->first; item; item = item->next)
		tables &= item->type == DOC_MAP;
	return node->type == DOC_MAP || tables;
}

struct trail {
	const struct trail *above;
	const char *key;
};

static void write_trail(FILE *out, const struct trail *trail)
{
	if (trail->above) {
		write_trail(out, trail->above);
		fputc('.', out);
	}
	write_string(out, trail->key ?: "", true);
}

static void write_table(FILE *out, const struct doc *table, const struct trail *trail)
{
	if (trail && (!table->key || !table->first || !takes_header(table->first) || table->first->next)) {
		fputs(table->key ? "\n[" : "\n[[", out);
		write_trail(out, trail);
		fputs(table->key ? "]\n" : "]]\n", out);
	}
	doc_each(member, table) {
		if (!takes_header(member)) {
			write_inline(out, member);
			fputc('\n', out);
		}
	}
	doc_each(member, table) {
		if (member->type == DOC_MAP)
			write_table(out, member, &(struct trail){ trail, member->key });
		else if (takes_header(member))
			doc_each(item, member)
				write_table(out, item, &(struct trail){ trail, member->key });
	}
}

struct bytes toml_format(struct arena *arena, const struct doc *root)
{
	auto_free char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);

	if (!out)
		abort();
	write_table(out, root, NULL);
	if (ferror(out) | fclose(out))
		abort();
	return (struct bytes){ arena_copy(arena, text, len), len };
}
