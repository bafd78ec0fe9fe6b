#include "spec/settings/harmless.h"

#include "base/text.h"
#include "spec/doc/json.h"

#define BARE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
/* With only the escapes that every language reads alike. */
#define QUOTED "\"([^\"\\[:cntrl:]]|\\\\[\"\\nrt])*\""

enum {
	PATH_LEN_MAX = 256
};

int harmless_compile(struct arena *arena, const struct carry *carry, regex_t *harmless, struct err *err)
{
	const char *any =
		arena_replace(arena, strlist_join(arena, &carry->harmless, ")|("), "<text>", QUOTED);
	int code = regcomp(harmless, arena_printf(arena, "^((%s))$", any), REG_EXTENDED | REG_NOSUB);
	char why[128];

	if (!code)
		return 0;
	regerror(code, harmless, why, sizeof(why));
	return err_msg(err, EINVAL, "settings[].harmless for %s: %s", carry->from, why);
}

static const char *as_json(struct arena *arena, const struct doc *node)
{
	struct doc alone = *node;

	alone.key = NULL;
	struct bytes line = json_format(arena, &alone, false);

	return arena_copy(arena, line.data, line.len - 1);
}

const char *harmless_path(struct arena *arena, const regex_t *harmless, const char *path, const char *key)
{
	if (!harmless || strlen(path) + strlen(key) > PATH_LEN_MAX)
		return "?";
	if (!*key || key[strspn(key, BARE)])
		key = as_json(arena, &(struct doc){ DOC_STRING, .text = key });
	return arena_printf(arena, "%s%s%s", path, *path ? "." : "", key);
}

bool harmless_value(const regex_t *harmless, const char *path, const char *sign, const struct doc *value)
{
	auto_arena struct arena arena = { 0 };

	return !harmless ||
	       harmless_line(harmless, arena_printf(&arena, "%s%s%s", path, sign, as_json(&arena, value)));
}

bool harmless_line(const regex_t *harmless, const char *line)
{
	return !harmless || regexec(harmless, line, 0, NULL, 0) == 0;
}
