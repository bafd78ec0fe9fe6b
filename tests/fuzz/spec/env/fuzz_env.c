/* Env files, skills and credential files. No untrusted name may be a pattern, or hide a second name. */
#include <stdlib.h>
#include <string.h>

#include "spec/env/env_file.h"
#include "spec/env/skill.h"
#include "spec/secrets/in_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct bytes text = { arena_copy(&arena, data, size), size };
	struct pairlist trusted = { 0 }, untrusted = { 0 };
	struct skills skills = { 0 };
	struct strlist secrets = { 0 };
	struct err err;

	env_file_parse(&arena, "fuzz", text, &trusted, &err);
	env_file_parse_untrusted(&arena, "fuzz", text, &untrusted, &err);
	skill_parse(&arena, "fuzz", text, &skills, &err);
	secrets_from_file(&arena, text, &secrets);
	vec_each(variable, &untrusted)
		if (!variable->value || strpbrk(variable->key, "=*"))
			abort();
	vec_each(need, &skills.variables)
		if (strpbrk(need->name, "=*"))
			abort();
	return 0;
}
