#include "spec/net/hostname.h"

#include <string.h>

#include "base/text.h"

static bool is_label_byte(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' || byte == '_';
}

static bool is_number(const char *label)
{
	const char *hex = text_after(label, "0x");

	return hex ? !hex[strspn(hex, "0123456789abcdef")] : !label[strspn(label, "0123456789")];
}

bool hostname_parse(const char *bytes, size_t len, struct hostname *name)
{
	struct hostname parsed = { 0 };
	size_t label = 0;

	if (len > 0 && bytes[len - 1] == '.')
		len--;
	if (len > HOSTNAME_MAX)
		return false;
	for (size_t at = 0; at < len; at++) {
		char byte = (char)(bytes[at] >= 'A' && bytes[at] <= 'Z' ? bytes[at] - 'A' + 'a' : bytes[at]);

		if (byte == '.' && at > label)
			label = at + 1;
		else if (!is_label_byte(byte) || at - label >= HOSTNAME_LABEL_MAX)
			return false;
		parsed.text[at] = byte;
	}
	if (label == len || is_number(parsed.text + label))
		return false;
	parsed.len = (unsigned char)len;
	*name = parsed;
	return true;
}

bool hostname_equal(const struct hostname *a, const struct hostname *b)
{
	return streq(a->text, b->text);
}
