#include "spec/login/slot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "spec/login/derive.h"

#define MAGIC "hedgerow logins "
#define VERSION "1 "

int slot_parse_head(const char *text, struct slot_head *head)
{
	const char *version = text_after(text, MAGIC), *line_end = strchr(text, '\n');
	char *rest;

	if (!version || !line_end)
		return -EAGAIN;
	if (!text_after(version, VERSION))
		return -EPROTO;
	head->generation = strtoull(version + strlen(VERSION), &rest, 10);
	uint64_t len = strtoull(rest, NULL, 10);

	head->len = (size_t)(line_end + 1 - text) + (size_t)len;
	return len < SLOT_SIZE ? 0 : -EAGAIN;
}

static const char *frame(struct arena *arena, uint64_t generation, const char *json)
{
	const char *start = arena_printf(arena, MAGIC VERSION "%" PRIu64 " %zu", generation, strlen(json));

	return arena_printf(arena, "%s %s\n%s", start, derive_hex(arena, start, json, 32), json);
}

int slot_parse(struct arena *arena, const char *text, struct grants *grants)
{
	struct slot_head head;
	struct err unused;

	TRY(slot_parse_head(text, &head));
	const char *whole = arena_copy(arena, text, strnlen(text, head.len)), *json = strchr(whole, '\n') + 1;

	*grants = (struct grants){ .generation = head.generation };
	if (!streq(whole, frame(arena, head.generation, json)))
		return -EAGAIN;
	return grants_parse(arena, "", (struct bytes){ json, strlen(json) }, grants, &unused) < 0 ? -EAGAIN
												  : 0;
}

const char *slot_format(struct arena *arena, const struct grants *grants)
{
	return frame(arena, grants->generation, grants_format(arena, grants).data);
}
