/* Whatever config we accept, we can store, read back and store again unchanged. */
#include <stdlib.h>

#include "base/text.h"
#include "runtime/cgroup/internal.h"
#include "spec/doc/json.h"
#include "spec/oci/codec.h"

static const char *rewrite(struct arena *arena, struct bytes text, struct oci_config *config)
{
	struct doc *root;
	struct err err;

	if (json_parse(arena, "input", text, &root, &err) < 0 ||
	    oci_config_from_doc(arena, "input", root, config, &err) < 0)
		return NULL;
	return json_format(arena, oci_config_to_doc(arena, config), false).data;
}

static bool is_utf8(const char *text)
{
	for (size_t left = strlen(text), step; left; left -= step, text += step) {
		step = text_utf8_len(text, left);
		if (!step)
			return false;
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct cgroup_settings settings;
	struct oci_config config;
	struct err err;
	const char *once = rewrite(&arena, (struct bytes){ arena_copy(&arena, data, size), size }, &config);

	if (!once || !is_utf8(once))
		return 0;
	const char *twice = rewrite(&arena, (struct bytes){ once, strlen(once) }, &config);

	if (!twice || !streq(once, twice))
		abort();
	cgroup_settings_for(&arena, &config.os.resources, &(struct hierarchies){ 0 }, true, &settings, &err);
	return 0;
}
