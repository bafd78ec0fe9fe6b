/* links: settings_dep */
#include <stdint.h>
#include <stdlib.h>

#include "tests/fuzz/spec/settings/mock_host.h"

/* The first byte picks the format, from 'A' on, and in lower case a Kotlin script and an agent. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct mock_host mock = mock_host(&arena);

	if (!size)
		return 0;
	enum settings_format format = (enum settings_format)((data[0] - 1U) % 32 % SETTINGS_FORMATS);
	struct bytes text = { arena_copy(&arena, data + 1, size - 1), size - 1 };

	mock.agent = data[0] & 32;
	struct bytes copy = mock_filter(&mock, format, mock.agent ? "f.kts" : "f", text);

	if (!copy.data && !text_after(mock.err.cause, "/h/d/f"))
		abort();
	vec_each(path, &mock.followed)
		if (**path != '/')
			abort();
	/* A text that is written must hold no NUL, which would end it for the tool. */
	if (copy.data && format < SETTINGS_PROGRAM && strlen(copy.data) != copy.len)
		abort();
	return 0;
}
