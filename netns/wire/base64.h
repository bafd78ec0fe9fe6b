/* Base64 for Basic logins. The C library has none, and the forwarder links no library that does. */
#pragma once

#include "netns/wire/writer.h"

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

static inline void put_base64(struct writer *writer, const void *bytes, size_t len)
{
	const uint8_t *in = bytes;

	for (size_t at = 0; at < len; at += 3) {
		uint32_t group = 0;

		for (size_t byte = at; byte < at + 3; byte++)
			group = group << 8 | (byte < len ? in[byte] : 0);
		for (size_t digit = 0; digit < 4; digit++)
			put_bytes(writer,
				  at + digit <= len ? &BASE64_DIGITS[group >> (18 - 6 * digit) & 63] : "=",
				  1);
	}
}

/* False if TEXT is not base64. */
static inline bool put_from_base64(struct writer *writer, const char *text, size_t len)
{
	uint32_t group = 0, bits = 0;

	while (len > 0 && text[len - 1] == '=')
		len--;
	for (size_t at = 0; at < len; at++) {
		static const char digits[] = BASE64_DIGITS;
		const char *digit = text[at] ? strchr(digits, text[at]) : NULL;

		if (!digit)
			return false;
		group = group << 6 | (uint32_t)(digit - digits);
		bits += 6;
		if (bits >= 8) {
			bits -= 8;
			put_uint(writer, group >> bits, 1);
		}
	}
	return true;
}
