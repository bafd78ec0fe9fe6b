#include "spec/image/ids.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"

uint32_t id_space_size(const struct id_space *space)
{
	return space->unowned ? UNOWNED_ID_COUNT : space->count + 1;
}

const char *id_space_format(struct arena *arena, const struct id_space *space)
{
	if (space->unowned || !space->count)
		return space->unowned ? "root" : "one";
	return arena_printf(arena, "%u-%u-%u", space->uid_start, space->gid_start, space->count);
}

static bool parse_range(const char *start_text, const char *count_text, uint32_t *start, uint32_t *count)
{
	uint64_t first, many;

	if (!parse_uint(start_text, UINT32_MAX - 1, &first) || !first ||
	    !parse_uint(count_text, UINT32_MAX - 1 - first, &many) || !many)
		return false;
	*start = (uint32_t)first;
	*count = (uint32_t)many;
	return true;
}

bool id_space_parse(const char *text, struct id_space *space)
{
	auto_arena struct arena arena = { 0 };
	struct strlist parts = strlist_split(&arena, text, '-');

	*space = (struct id_space){ .unowned = streq(text, "root") };
	return space->unowned || streq(text, "one") ||
	       (parts.len == 3 &&
		parse_range(parts.items[0], parts.items[2], &space->uid_start, &space->count) &&
		parse_range(parts.items[1], parts.items[2], &space->gid_start, &space->count));
}

static struct id_range longest_range(const char *text, const char *name, uint32_t uid)
{
	auto_arena struct arena arena = { 0 };
	struct strlist lines = strlist_split(&arena, text, '\n');
	const char *number = arena_printf(&arena, "%u", uid);
	struct id_range longest = { 0 }, range = { 0 };

	vec_each(line, &lines) {
		struct strlist fields = strlist_split(&arena, *line, ':');

		if (fields.len == 3 &&
		    (streq(fields.items[0], number) || streq(fields.items[0], name ?: number)) &&
		    parse_range(fields.items[1], fields.items[2], &range.outside, &range.count) &&
		    range.count > longest.count)
			longest = range;
	}
	return longest;
}

struct id_space id_space_from_subids(const char *subuid, const char *subgid, const char *name, uint32_t uid)
{
	struct id_range uids = longest_range(subuid, name, uid), gids = longest_range(subgid, name, uid);
	uint32_t count = uids.count < gids.count ? uids.count : gids.count;

	return count ? (struct id_space){ false, uids.outside, gids.outside, count } : (struct id_space){ 0 };
}

static struct id_map map_around(struct arena *arena, uint32_t own, uint32_t inside, uint32_t start,
				uint32_t count)
{
	uint32_t below = inside < count ? inside : count;
	struct id_map map = { 0 };

	if (below)
		vec_push(arena, &map, { 0, start, below });
	vec_push(arena, &map, { inside, own, 1 });
	if (below < count)
		vec_push(arena, &map, { inside + 1, start + below, count - below });
	return map;
}

struct id_maps id_space_maps(struct arena *arena, const struct id_space *space, struct id_pair own,
			     struct id_pair inside)
{
	struct id_map map = { 0 };

	if (!space->unowned)
		return (struct id_maps){
			map_around(arena, own.uid, inside.uid, space->uid_start, space->count),
			map_around(arena, own.gid, inside.gid, space->gid_start, space->count)
		};
	vec_push(arena, &map, { 0, UNOWNED_ID_FIRST, UNOWNED_ID_COUNT });
	return (struct id_maps){ map, map };
}

uint32_t id_shift(uint32_t owner, uint32_t kept)
{
	if (owner == kept)
		return 0;
	return owner < kept ? owner + 1 : owner;
}

struct id_pair id_pair_parse(const char *text)
{
	char *rest;
	uint32_t uid = (uint32_t)strtoul(text ?: "", &rest, 10);

	return (struct id_pair){ uid, (uint32_t)strtoul(rest + (*rest == ':'), NULL, 10) };
}
