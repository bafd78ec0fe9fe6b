/* Base64 for Basic logins. The C library has none, and the forwarder links no library that does. */
#pragma once

#include "netns/proto/writer.h"

static inline void put_base64(struct writer *writer, const void *bytes, size_t len)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const uint8_t *in = bytes;

	for (size_t at = 0; at < len; at += 3) {
		uint32_t group = 0;

		for (size_t byte = at; byte < at + 3; byte++)
			group = group << 8 | (byte < len ? in[byte] : 0);
		for (size_t digit = 0; digit < 4; digit++)
			put_bytes(writer, at + digit <= len ? &digits[group >> (18 - 6 * digit) & 63] : "=",
				  1);
	}
}
