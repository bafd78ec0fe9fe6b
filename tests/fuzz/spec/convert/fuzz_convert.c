/* Every converter, .mcp.json and the audit log that `learn` reads. What converts must load as a policy. */
#include <stdlib.h>

#include "spec/convert/convert.h"
#include "spec/convert/learn.h"
#include "spec/convert/mcp.h"
#include "spec/doc/json.h"
#include "spec/doc/yaml.h"
#include "spec/policy/fields.h"

static void convert_as(struct arena *arena, const char *format, struct bytes text)
{
	struct conversion conversion = { format, "fuzz", text, "/h", "/h/w", "/h/w" };
	struct err err;

	if (convert(arena, &conversion, &err) == 0 &&
	    yaml_format(arena, policy_encode(arena, &conversion.policy, ENCODE_TO_KEEP), &text, &err) == 0 &&
	    text.len <= YAML_SIZE_MAX &&
	    policy_load_text(arena, &(struct policy){ 0 }, "fuzz", text, &err) < 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = { "reyn", "bakers", "hermes", "srt", "claude" };
	auto_arena struct arena arena = { 0 };
	struct bytes text = { arena_copy(&arena, data, size), size };
	struct strlist kept = strlist_split(&arena, "docs", ' ');
	struct lesson lesson = { &arena };
	struct doc *config;
	struct err err;

	array_each(format, formats)
		convert_as(&arena, *format, text);
	if (json_parse(&arena, "fuzz", text, &config, &err) == 0)
		mcp_rewrite(&arena, &(struct mcp_rewrite){ "fuzz", config, &kept, "hedgerow", &kept }, &err);
	lesson_read(&lesson, text, &err);
	lesson_finish(&lesson, &(struct policy){ 0 }, &err);
	return 0;
}
