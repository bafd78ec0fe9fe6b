/* links: settings_dep */
#include <stdint.h>
#include <stdlib.h>

#include "base/text.h"
#include "spec/settings/harmless.h"
#include "spec/settings/tree.h"

/* As hedgerow-settings would store it; the data is NULL if it is refused. */
static struct bytes respelled(struct arena *arena, enum settings_format format, const char *text)
{
	struct doc *root;

	if (tree_parse(arena, format, "f", (struct bytes){ text, strlen(text) }, &root, &(struct err){ 0 }) <
	    0)
		return (struct bytes){ 0 };
	return tree_format(arena, format, root);
}

/* A first byte of 't' picks TOML. The base, the host's version and the one inside follow, with | between
 * them. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	char *rest = arena_copy(&arena, size ? data + 1 : data, size - (size > 0));
	enum settings_format format = size && *data == 't' ? SETTINGS_TOML : SETTINGS_JSONC;
	static regex_t harmless;
	static bool compiled;
	struct carry carry = { .fixed = strlist_split(&arena, "f a.*.f", ' '),
			       .harmless = strlist_split(
				       &arena, "[ar]\\+=.* a\\.[a-z]=(true|<text>) b=\\{\"c\":null}", ' '),
			       .rank = "x",
			       .lasting = size % 2 ? &harmless : NULL };

	if (!compiled && !(compiled = harmless_compile(&arena, &carry, &harmless, &(struct err){ 0 }) == 0))
		abort();
	struct merging merging = { &arena, format, &carry };
	struct bytes base = respelled(&arena, format, strsep(&rest, "|"));
	struct bytes host = respelled(&arena, format, strsep(&rest, "|") ?: "");

	if (!base.data || !host.data || !rest)
		return 0;
	if (!streq(respelled(&arena, format, host.data).data ?: "refused", host.data))
		abort();
	struct bytes merged = settings_merge(&merging, base, host, (struct bytes){ rest, strlen(rest) });

	/* The next start finds nothing to set aside. */
	merging.lost = false;
	if (!settings_merge(&merging, host, host, merged).data || merging.lost)
		abort();
	return 0;
}
