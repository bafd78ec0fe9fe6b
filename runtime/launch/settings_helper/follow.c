#include "base/path.h"
#include "base/text.h"
#include "runtime/launch/settings_helper/gatherer.h"

/* Below the home, for files that lie outside it. */
#define ELSEWHERE ".hedgerow-settings"

static bool is_queued(const struct gatherer *gatherer, const struct settings_source *source)
{
	vec_each(known, &gatherer->queue)
		if (streq(known->source.to, source->to) && streq(known->source.from, source->from) &&
		    streq(known->source.pattern ?: "", source->pattern ?: ""))
			return true;
	return false;
}

void gatherer_want(struct gatherer *gatherer, struct wanted wanted)
{
	struct host *host = gatherer->host;

	if (host->err.code || is_queued(gatherer, &wanted.source))
		return;
	if (gatherer->queue.len == (size_t)SETTINGS_FILES_MAX * host->scale)
		err_msg(&host->err, E2BIG, "it leads to more than %zu files", gatherer->queue.len);
	else
		vec_push(host->arena, &gatherer->queue, wanted);
}

/* PATH up to the first name that holds a wildcard. */
static const char *cut_pattern(struct arena *arena, const char *path, const char *home, const char **pattern)
{
	const char *wild = strpbrk(path + (path_within(path, home) ? strlen(home) : 0), "*?[");
	const char *slash = wild ? memrchr(path, '/', (size_t)(wild - path)) : NULL;

	*pattern = slash ? slash + 1 : NULL;
	return slash ? arena_copy(arena, path, (size_t)(slash - path) + (slash == path)) : path;
}

static const char *place_for(const struct gatherer *gatherer, const char *path)
{
	struct arena *arena = gatherer->host->arena;
	const struct carry *carry = gatherer->current.source.carry;
	const char *home = gatherer->filters.home, *top = carry ? carry->top : home;

	path = path_absolute(arena, "/", path);
	if (carry && !streq(carry->from, home) && !streq(carry->to, top) && path_within(path, carry->from))
		return path_move(arena, path, carry->from, carry->to);
	return path_within(path, home) ? path_move(arena, path, home, top)
				       : path_join(arena, path_join(arena, top, ELSEWHERE), path);
}

void gatherer_tell_unseen(struct gatherer *gatherer, const char *path, const char *grant)
{
	const struct settings_source *source = &gatherer->current.source;
	struct arena *arena = gatherer->host->arena;
	const char *by = streq(source->from, path)
				 ? ""
				 : arena_printf(arena, SETTINGS_NAMED_BY "%s names,", source->from);

	vec_push(arena, &gatherer->filters.notices,
		 arena_printf(arena, "%s%s" SETTINGS_UNSEEN "add --allow-read %s", path, by, grant));
}

/* The sandbox has these of its own. */
static bool is_private(const char *path, const char *home)
{
	return path_within(home, path) || path_within(path, "/dev") || path_within(path, "/proc") ||
	       streq(path, "/tmp");
}

static const char *follow_carried(struct gatherer *gatherer, struct settings_source source)
{
	if (is_private(path_absolute(gatherer->host->arena, "/", source.from), gatherer->filters.home))
		return source.from;
	struct finding found = host_find(gatherer->host, source.from);

	if (found.error == -ENOENT || found.error == -ENAMETOOLONG)
		return NULL;
	if (found.denied || found.shown)
		return source.from;
	const char *grant = carried_grant(gatherer->host, &source, &found, gatherer->filters.home);

	if (grant && !found.in_sight)
		gatherer_tell_unseen(gatherer, source.from, grant);
	if (grant)
		return found.in_sight ? found.real : source.from;
	source.to = place_for(gatherer, source.from);
	gatherer_want(gatherer,
		      (struct wanted){ source, gatherer->current.steered, .named_by = gatherer->real });
	return source.to;
}

const char *gatherer_follow(struct settings_host *filters, const char *path, enum settings_format format)
{
	struct gatherer *gatherer = (struct gatherer *)filters;
	struct arena *arena = gatherer->host->arena;
	struct settings_source source = { format, path, .carry = gatherer->current.source.carry };

	if (source.carry)
		return follow_carried(gatherer, source);
	if (format == SETTINGS_KEY && text_ends_with(path, ".pub"))
		return gatherer_follow(filters, path, SETTINGS_PUBLIC_KEYS);
	const char *public = arena_printf(arena, "%s.pub", path);

	if (format == SETTINGS_KEY && host_find(gatherer->host, public).error != -ENOENT)
		return gatherer_follow(filters, public, SETTINGS_PUBLIC_KEYS);
	if (format == SETTINGS_SSH)
		source.from = cut_pattern(arena, path, filters->home, &source.pattern);
	struct finding found = host_find(gatherer->host, source.from);

	if (format == SETTINGS_CERTIFICATES && !found.error && S_ISREG(found.about.st_mode) &&
	    !found.denied && !found.steered && !gatherer->current.steered)
		vec_push(arena, &gatherer->host->notes, { NOTE_TRUST, found.real, "" });
	if (found.error == -ENOENT || found.denied || found.shown)
		return path;
	source.to = place_for(gatherer, format == SETTINGS_KEY ? public : source.from);
	gatherer_want(gatherer,
		      (struct wanted){ source, gatherer->current.steered, .named_by = gatherer->real });
	return source.pattern ? path_join(arena, source.to, source.pattern) : source.to;
}
