#include "spec/env/env_file.h"

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/secrets/names.h"

#define BLANKS " \t"

struct reader {
	struct arena *arena;
	const char *name;
	bool untrusted;
	char *at; /* in our own copy, whose lines all end in \n */
	unsigned line;
	struct pairlist *variables;
	struct err *err;
};

static int refuse(const struct reader *reader, const char *why)
{
	return err_msg(reader->err, EINVAL, "%s:%u: %s", reader->name, reader->line, why);
}

static int add(struct reader *reader, const char *name, const char *value)
{
	char *stem = arena_strdup(reader->arena, name);

	if (!value && text_ends_with(stem, "*"))
		stem[strlen(stem) - 1] = '_';
	if (!name_is_valid(stem, !reader->untrusted))
		return refuse(reader, "expected NAME=VALUE, with a name of letters, digits and _");
	if (!value && reader->untrusted)
		return refuse(reader,
			      "expected NAME=VALUE; an untrusted file cannot name the host's variables");
	if (strlen(name) + (value ? strlen(value) : 0) + 2 > ENV_ENTRY_MAX)
		return refuse(reader, "the variable is larger than the kernel's limit of 128 KiB");
	if (reader->variables->len == ENV_FILE_VARIABLES_MAX)
		return refuse(reader, "more variables than the limit of 4096");
	vec_push(reader->arena, reader->variables, { name, value });
	return 0;
}

static void skip_line(struct reader *reader)
{
	reader->at += strcspn(reader->at, "\n");
}

/* What a backslash and CODE stand for between double quotes, or 0 if they stand for themselves. */
static char unescape(char code)
{
	static const char codes[] = "nrt\"\\$`", meanings[] = "\n\r\t\"\\$`";
	const char *found = strchr(codes, code);

	return found ? meanings[found - codes] : '\0';
}

/* Decodes in place: the value is never longer than its spelling. */
static int read_quoted(struct reader *reader, const char **value)
{
	char quote = *reader->at, *out = reader->at++;
	unsigned lines = 0;

	*value = out;
	for (; *reader->at != quote; reader->at++) {
		if (!*reader->at)
			return refuse(reader, "the quote that opens here is never closed");
		lines += *reader->at == '\n';
		if (quote == '"' && *reader->at == '\\' && unescape(reader->at[1]))
			*out++ = unescape(*++reader->at);
		else
			*out++ = *reader->at;
	}
	*out = '\0';
	reader->line += lines;
	reader->at += 1 + strspn(reader->at + 1, BLANKS);
	if (*reader->at != '\n' && *reader->at != '#')
		return refuse(reader, "text follows the closing quote");
	skip_line(reader);
	return 0;
}

/* Up to one of STOPS, or to a # that follows a blank. */
static const char *read_bare(struct reader *reader, const char *stops)
{
	const char *start = reader->at;

	while (!strchr(stops, *reader->at) && !(reader->at[0] == '#' && strchr(BLANKS, reader->at[-1])))
		reader->at++;
	return text_trim(arena_copy(reader->arena, start, (size_t)(reader->at - start)));
}

/* Stops at the line's \n. */
static int read_line(struct reader *reader)
{
	const char *name, *value = NULL;

	reader->at += strspn(reader->at, BLANKS);
	if (*reader->at == '\n' || *reader->at == '#') {
		skip_line(reader);
		return 0;
	}
	if (text_after(reader->at, "export ") || text_after(reader->at, "export\t"))
		reader->at += strlen("export ");
	name = read_bare(reader, "=\n");
	if (*reader->at == '=') {
		reader->at += 1 + strspn(reader->at + 1, BLANKS);
		if (*reader->at == '"' || *reader->at == '\'')
			TRY(read_quoted(reader, &value));
		else
			value = read_bare(reader, "\n");
	}
	skip_line(reader);
	return add(reader, name, value);
}

static int read_json(struct reader *reader, struct bytes text)
{
	struct doc *root;

	TRY(json_parse(reader->arena, reader->name, text, &root, reader->err));
	if (root->type != DOC_MAP)
		return refuse(reader, "expected a JSON object of names and values");
	doc_each(member, root) {
		reader->line = member->line;
		if (!member->text || member->type == DOC_NULL)
			return refuse(reader, "a value must be a string, a number, true or false");
		TRY(add(reader, member->key, member->text));
	}
	return 0;
}

/* A copy without a BOM, in which CRLF and CR are \n, and the last line has one. */
static char *plain_lines(struct arena *arena, struct bytes text)
{
	char *copy = arena_alloc(arena, text.len + 2), *out = copy;

	for (size_t i = text.len >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; i < text.len;
	     i++) {
		if (text.data[i] != '\r')
			*out++ = text.data[i];
		else if (i + 1 == text.len || text.data[i + 1] != '\n')
			*out++ = '\n';
	}
	*out = '\n';
	return copy;
}

static int read_file(struct reader *reader, struct bytes text)
{
	const char *nul = memchr(text.data, '\0', text.len);

	if (nul) {
		for (const char *at = text.data; at < nul; at++)
			reader->line += *at == '\n';
		refuse(reader, "the file holds a NUL byte");
		return err_remedy(reader->err, "save it as UTF-8 text");
	}
	reader->at = plain_lines(reader->arena, text);
	char first = reader->at[strspn(reader->at, BLANKS "\n")];

	if (reader->untrusted && (first == '{' || first == '['))
		return read_json(reader, text);
	for (; *reader->at; reader->at++, reader->line++)
		TRY(read_line(reader));
	return 0;
}

int env_file_parse(struct arena *arena, const char *name, struct bytes text, struct pairlist *variables,
		   struct err *err)
{
	return read_file(&(struct reader){ arena, name, false, NULL, 1, variables, err }, text);
}

int env_file_parse_untrusted(struct arena *arena, const char *name, struct bytes text,
			     struct pairlist *variables, struct err *err)
{
	return read_file(&(struct reader){ arena, name, true, NULL, 1, variables, err }, text);
}
