/* Lines, tokens and header fields of HTTP/1. */
#pragma once

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "netns/wire/reader.h"

static inline bool http_is_token_byte(char byte)
{
	if ((unsigned)((byte | ' ') - 'a') < 26 || byte == '-')
		return true;
	return byte > 0 && strchr("0123456789!#$%&'*+.^_`|~", byte);
}

static inline size_t http_token_len(struct bytes text)
{
	size_t len = 0;

	while (len < text.len && http_is_token_byte(text.data[len]))
		len++;
	return len;
}

/* These two disregard letter case. */
static inline bool http_starts(struct bytes text, const char *prefix)
{
	return text.len >= strlen(prefix) && strncasecmp(text.data, prefix, strlen(prefix)) == 0;
}

static inline bool http_is(struct bytes text, const char *word)
{
	return text.len == strlen(word) && http_starts(text, word);
}

static inline struct bytes http_skip(struct bytes text, size_t count)
{
	return (struct bytes){ text.data + count, text.len - count };
}

static inline struct bytes http_trim(struct bytes text)
{
	while (text.len > 0 && (text.data[0] == ' ' || text.data[0] == '\t'))
		text = http_skip(text, 1);
	while (text.len > 0 && (text.data[text.len - 1] == ' ' || text.data[text.len - 1] == '\t'))
		text.len--;
	return text;
}

/* Takes what comes before the first SEPARATOR, or everything, out of TEXT. */
static inline struct bytes http_cut(struct bytes *text, char separator)
{
	const char *end = text->len ? memchr(text->data, separator, text->len) : NULL;
	struct bytes piece = { text->data, end ? (size_t)(end - text->data) : text->len };

	*text = http_skip(*text, piece.len + (end != NULL));
	return piece;
}

/* Whether a list with commas has WORD. */
static inline bool http_lists(struct bytes list, const char *word)
{
	while (list.len > 0)
		if (http_is(http_trim(http_cut(&list, ',')), word))
			return true;
	return false;
}

/* The next line without its LF or CRLF; false if it is not whole yet. */
static inline bool http_read_line(struct reader *reader, struct bytes *line)
{
	struct bytes rest = { (const char *)reader->at, reader->left };

	*line = http_cut(&rest, '\n');
	if (line->len == reader->left)
		return false;
	read_part(reader, line->len + 1);
	if (line->len > 0 && line->data[line->len - 1] == '\r')
		line->len--;
	return true;
}

/* Splits "name: value". False for a folded line, space before the colon, or a control byte. */
static inline bool http_split_field(struct bytes line, struct bytes *name, struct bytes *value)
{
	*name = (struct bytes){ line.data, http_token_len(line) };
	if (name->len == 0 || name->len == line.len || line.data[name->len] != ':')
		return false;
	*value = http_trim(http_skip(line, name->len + 1));
	for (size_t at = 0; at < value->len; at++)
		if ((unsigned char)value->data[at] < ' ' && value->data[at] != '\t')
			return false;
	return true;
}
