#include <stdlib.h>

#include "spec/git/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct pairlist settings = { 0 }, harmless = { 0 }, again = { 0 };

	git_config_parse(&arena, (struct bytes){ arena_copy(&arena, data, size), size }, &settings);
	vec_each(setting, &settings)
		if (git_setting_risk(setting) == GIT_HARMLESS)
			vec_push(&arena, &harmless, *setting);
	/* What is kept must not turn into anything else when it is written. */
	if (!git_config_parse(&arena, git_config_format(&arena, &harmless), &again) ||
	    again.len != harmless.len)
		abort();
	vec_each(setting, &again)
		if (git_setting_risk(setting) != GIT_HARMLESS)
			abort();
	return 0;
}
