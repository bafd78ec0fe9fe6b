#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "runtime/sandbox/filter.h"

/* Each word carries its length, so no two configs can spell one key. */
static void put_word(FILE *out, const char *word)
{
	size_t len = word ? strlen(word) : 0;

	for (; len >= 26; len -= 26)
		fputc_unlocked('+', out);
	fputc_unlocked('A' + (int)len, out);
	fputs_unlocked(word ? word : "", out);
}

static void put_action(FILE *out, const char *action, struct opt_uint code)
{
	put_word(out, action);
	if (code.set)
		fprintf(out, "=%" PRIu64, code.value);
	fputc_unlocked(':', out);
}

const char *filter_key(struct arena *arena, const struct oci_seccomp *seccomp)
{
	auto_free char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);

	if (!out)
		return NULL;
	put_action(out, seccomp->default_action, seccomp->default_errno_ret);
	vec_each(architecture, &seccomp->architectures)
		put_word(out, *architecture);
	vec_each(rule, &seccomp->syscalls) {
		fputc_unlocked(';', out);
		put_action(out, rule->action, rule->errno_ret);
		vec_each(name, &rule->names)
			put_word(out, *name);
		vec_each(arg, &rule->args) {
			fprintf(out, "(%u %" PRIx64 " %" PRIx64 ")", arg->index, arg->value, arg->value_two);
			put_word(out, arg->op);
		}
	}
	bool failed = ferror(out);

	return fclose(out) != 0 || failed ? NULL : arena_copy(arena, text, len);
}
