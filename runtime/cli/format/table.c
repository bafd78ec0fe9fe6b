#include "runtime/cli/format/table.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum {
	WIDTH_MIN = 12,
	GAP = 2,
};

enum {
	MINUTE = 60,
	HOUR = 60 * MINUTE,
	DAY = 24 * HOUR,
};

static size_t characters(const char *text, size_t len)
{
	size_t count = 0;

	for (size_t i = 0; i < len; i++)
		count += (text[i] & 0xc0) != 0x80;
	return count;
}

void table_print(struct arena *arena, const struct strlist *lines)
{
	VEC(size_t) widths = { 0 };

	for (int printing = 0; printing < 2; printing++)
		vec_each(line, lines) {
			const char *cell = *line, *end;

			for (size_t column = 0; (end = strchr(cell, '\t')); column++, cell = end + 1) {
				size_t width = characters(cell, (size_t)(end - cell));

				if (column == widths.len)
					vec_push(arena, &widths, WIDTH_MIN);
				if (width + GAP > widths.items[column])
					widths.items[column] = width + GAP;
				if (printing)
					printf("%.*s%*s", (int)(end - cell), cell,
					       (int)(widths.items[column] - width), "");
			}
			if (printing)
				puts(cell);
		}
}

const char *table_cell(struct arena *arena, const char *text)
{
	size_t len = strlen(text), size = len * 4 + 8;
	char *cell = arena_alloc(arena, size);

	text_escape(cell, size, text, len);
	return cell;
}

const char *table_duration(struct arena *arena, uint64_t seconds)
{
	static const struct {
		uint64_t below, unit;
		const char *words;
	} steps[] = {
		{ 1, 0, "Less than a second" },
		{ 2, 0, "1 second" },
		{ MINUTE, 1, "seconds" },
		{ 2ULL * MINUTE, 0, "About a minute" },
		{ HOUR, MINUTE, "minutes" },
		{ 2ULL * HOUR, 0, "About an hour" },
		{ 2ULL * DAY, HOUR, "hours" },
		{ 14ULL * DAY, DAY, "days" },
		{ 60ULL * DAY, 7ULL * DAY, "weeks" },
		{ 730ULL * DAY, 30ULL * DAY, "months" },
		{ UINT64_MAX, 365ULL * DAY, "years" },
	};
	size_t i = 0;

	while (i + 1 < ARRAY_LEN(steps) && seconds >= steps[i].below)
		i++;
	return steps[i].unit ? arena_printf(arena, "%" PRIu64 " %s", seconds / steps[i].unit, steps[i].words)
			     : steps[i].words;
}

const char *table_size(struct arena *arena, uint64_t bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
	double size = (double)bytes;
	size_t unit = 0;

	for (; size >= 999.5 && unit + 1 < ARRAY_LEN(units); unit++)
		size /= 1000;
	return arena_printf(arena, "%.3g %s", size, units[unit]);
}
