#include "netns/intercept/exclusive/internal.h"

static void take_byte(struct link_reader *reader, char byte)
{
	bool escaped = reader->escaped;

	reader->escaped = !escaped && byte == '\\';
	if (escaped && byte != '/')
		reader->len = sizeof(reader->text);
	if (!reader->escaped && reader->len < sizeof(reader->text))
		reader->text[reader->len++] = byte;
}

/* Returns whether the string is a link. */
static bool end_string(struct link_reader *reader)
{
	size_t len = reader->len;
	bool whole = len < sizeof(reader->text), wanted = reader->wanted;

	reader->text[whole ? len : 0] = '\0';
	reader->wanted = whole && !wanted && len >= 3 && strcasecmp(reader->text + len - 3, "url") == 0;
	reader->inside = false;
	reader->len = 0;
	return whole && wanted;
}

const char *links_next(struct link_reader *reader, struct bytes *in)
{
	while (in->len > 0) {
		char byte = *in->data;

		*in = http_skip(*in, 1);
		if (!reader->inside) {
			reader->inside = byte == '"';
			reader->wanted &= byte == '"' || byte == ':' || (unsigned char)byte <= ' ';
		} else if (byte != '"' || reader->escaped) {
			take_byte(reader, byte);
		} else if (end_string(reader)) {
			return reader->text;
		}
	}
	return NULL;
}
