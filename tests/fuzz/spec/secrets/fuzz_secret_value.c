/* Each secret lies inside what is cut out with it, and the cuts come in order. */
#include <stdlib.h>
#include <string.h>

#include "spec/secrets/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	char *text = strndup((const char *)data, size);
	const char *reached = text, *end = text + strlen(text);
	struct secret_parts parts = value_secret_parts(&arena, text);

	vec_each(part, &parts) {
		if (part->cut_from < reached || part->from < part->cut_from || part->to <= part->from ||
		    part->cut_to < part->to || end < part->cut_to)
			abort();
		reached = part->cut_from;
	}
	if ((strlen(value_without_secrets(&arena, text)) < strlen(text)) != (parts.len > 0) ||
	    strlen(value_without_logins(&arena, text)) > strlen(text))
		abort();
	free(text);
	return 0;
}
