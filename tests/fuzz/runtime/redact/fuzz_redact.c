/* The first byte is a piece size and the first line a secret. Split or whole, the rest must come out the
 * same. */
#include <stdlib.h>
#include <string.h>

#include "runtime/redact/redact.h"

static void digest(void *context, const char *bytes, size_t len)
{
	uint64_t *sum = context;

	for (size_t i = 0; i < len; i++)
		*sum = (*sum ^ (unsigned char)bytes[i]) * 0x100000001b3;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	const char *input = arena_copy(&arena, data, size), *text = strchr(input, '\n');
	struct strlist secrets = { 0 };
	uint64_t sum = 1;

	if (!text || text == input)
		return 0;
	size_t len = size - (size_t)(text - input), piece = data[0] % 16 + 1;

	vec_push(&arena, &secrets, arena_copy(&arena, input + 1, (size_t)(text - input - 1)));
	vec_push(&arena, &secrets, data[0] & 16 ? "two\nlines" : "later\nlines");
	struct redactor *redactor = redactor_new(&arena, &secrets, digest, &sum);

	redactor_feed(redactor, text, len);
	redactor_end(redactor);
	uint64_t whole = sum;

	sum = 1;
	for (size_t at = 0; at < len; at += piece)
		redactor_feed(redactor, text + at, len - at < piece ? len - at : piece);
	redactor_end(redactor);
	if (sum != whole)
		abort();
	return 0;
}
