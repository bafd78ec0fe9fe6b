#include <fnmatch.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/launch/settings_helper/helper.h"

/* Below the home, for files that lie outside it. */
#define ELSEWHERE ".hedgerow-settings"

struct wanted {
	struct settings_source source;
	bool steered; /* a file that a command could have written names it */
	bool matched; /* by a glob */
};

struct gatherer {
	struct settings_host filters; /* first, for its callbacks */
	struct host *host;
	VEC(struct wanted) queue;
	struct copies *copies;
	size_t total;
	bool steered; /* as for what the current file names */
};

static bool is_queued(const struct gatherer *gatherer, const struct settings_source *source)
{
	vec_each(known, &gatherer->queue)
		if (streq(known->source.to, source->to) && streq(known->source.from, source->from) &&
		    streq(known->source.pattern ?: "", source->pattern ?: ""))
			return true;
	return false;
}

static void want(struct gatherer *gatherer, struct settings_source source, bool matched)
{
	struct host *host = gatherer->host;

	if (host->err.code || is_queued(gatherer, &source))
		return;
	if (gatherer->queue.len == SETTINGS_FILES_MAX)
		err_msg(&host->err, E2BIG, "it leads to more than %d files", SETTINGS_FILES_MAX);
	else
		vec_push(host->arena, &gatherer->queue, { source, gatherer->steered, matched });
}

/* PATH up to the first name that holds a wildcard. */
static const char *cut_pattern(struct arena *arena, const char *path, const char *home, const char **pattern)
{
	const char *wild = strpbrk(path + (path_within(path, home) ? strlen(home) : 0), "*?[");
	const char *slash = wild ? memrchr(path, '/', (size_t)(wild - path)) : NULL;

	*pattern = slash ? slash + 1 : NULL;
	return slash ? arena_copy(arena, path, (size_t)(slash - path) + (slash == path)) : path;
}

static const char *follow(struct settings_host *filters, const char *path, enum settings_format format)
{
	struct gatherer *gatherer = (struct gatherer *)filters;
	struct arena *arena = gatherer->host->arena;
	struct settings_source source = { format, path };

	if (format == SETTINGS_KEY && text_ends_with(path, ".pub"))
		return follow(filters, path, SETTINGS_PUBLIC_KEYS);
	const char *public = arena_printf(arena, "%s.pub", path);

	if (format == SETTINGS_KEY && host_find(gatherer->host, public).error != -ENOENT)
		return follow(filters, public, SETTINGS_PUBLIC_KEYS);
	if (format == SETTINGS_SSH)
		source.from = cut_pattern(arena, path, filters->home, &source.pattern);
	struct finding found = host_find(gatherer->host, source.from);

	if (format == SETTINGS_CERTIFICATES && !found.error && S_ISREG(found.about.st_mode) &&
	    !found.denied && !found.steered && !gatherer->steered)
		vec_push(arena, &gatherer->host->notes, { NOTE_TRUST, found.real, "" });
	if (found.error == -ENOENT || found.denied || found.shown)
		return path;
	source.to = path_absolute(arena, "/", format == SETTINGS_KEY ? public : source.from);
	if (!path_within(source.to, filters->home))
		source.to = path_join(arena, path_join(arena, filters->home, ELSEWHERE), source.to);
	want(gatherer, source, false);
	return source.pattern ? path_join(arena, source.to, source.pattern) : source.to;
}

static bool can_write(struct settings_host *filters, const char *path)
{
	return host_ask(((struct gatherer *)filters)->host, NOTE_ACCESS, path) == SETTINGS_WRITABLE;
}

static enum settings_variable variable(struct settings_host *filters, const char *name)
{
	return (enum settings_variable)host_ask(((struct gatherer *)filters)->host, NOTE_VARIABLE, name);
}

static int take_folder(struct gatherer *gatherer, const struct settings_source *source,
		       const struct finding *found, struct err *err)
{
	struct arena *arena = gatherer->host->arena;
	char *rest = arena_strdup(arena, source->pattern ?: "*");
	const char *first = strsep(&rest, "/");
	struct strlist names = { 0 };

	if (!source->pattern && path_within(gatherer->filters.home, found->real))
		return err_msg(err, EINVAL, "%s holds the whole home", source->from);
	TRY(host_list(gatherer->host, source->from, found, &names, err));
	vec_each(name, &names)
		if (fnmatch(first, *name, FNM_PERIOD) == 0)
			want(gatherer,
			     (struct settings_source){ source->format, path_join(arena, source->from, *name),
						       path_join(arena, source->to, *name), rest },
			     true);
	return 0;
}

static int take_file(struct gatherer *gatherer, const struct settings_source *source,
		     const struct finding *found, struct bytes *text, struct err *err)
{
	struct host *host = gatherer->host;
	const char *below = source->to + strlen(gatherer->filters.home);
	struct copy copy = { below + (*below == '/') };

	vec_each(made, gatherer->copies)
		if (streq(made->path, copy.path))
			return 0;
	if (gatherer->total > SETTINGS_TOTAL_MAX)
		return err_msg(err, EFBIG, "%s comes after %d MiB of other settings", source->from,
			       SETTINGS_TOTAL_MAX >> 20);
	TRY(host_read(host, source->from, found, text, err));
	gatherer->total += text->len;
	TRY(settings_filter(host->arena, &gatherer->filters, source, found->real, *text, &copy.text, err));
	copy.executable = source->format >= SETTINGS_PROGRAM && (found->about.st_mode & 0111);
	if (!host->err.code)
		vec_push(host->arena, gatherer->copies, copy);
	return 0;
}

static int take(struct gatherer *gatherer, const struct wanted *wanted, const struct finding *found,
		struct bytes *text, struct err *err)
{
	const struct settings_source *source = &wanted->source;
	bool folder = !found->error && S_ISDIR(found->about.st_mode);
	bool may_be_folder = source->format == SETTINGS_PROGRAM || source->format == SETTINGS_CERTIFICATES;

	gatherer->steered = wanted->steered || found->steered;
	if (gatherer->steered && !found->writable)
		return err_msg(err, EPERM, "%s is reached through a file or link that commands can change",
			       source->from);
	if (folder && (source->pattern || may_be_folder))
		return take_folder(gatherer, source, found, err);
	if (!found->error && (source->pattern || (folder && wanted->matched)))
		return 0;
	return take_file(gatherer, source, found, text, err);
}

static int leave_out(struct gatherer *gatherer, const struct settings_source *source, struct bytes text,
		     struct err *err)
{
	struct arena *arena = gatherer->host->arena;
	const char *remedy = arena_strdup(arena, err->remedy[0] ? err->remedy : "correct that");

	if (settings_choose_packages(source->format, text)) {
		err_prefix(err, "packages could come from the wrong place");
		return err_remedy(err, "%s, or run without the file: --deny-read %s", remedy, source->from);
	}
	vec_push(arena, &gatherer->filters.warnings,
		 arena_printf(arena, "%s, so it is left out; %s, or show it as it is with --allow-read %s",
			      err->cause, remedy, source->from));
	return 0;
}

static int visit(struct gatherer *gatherer, struct wanted wanted, struct err *err)
{
	struct host *host = gatherer->host;
	const struct settings_source *source = &wanted.source;
	size_t warned = gatherer->filters.warnings.len;
	struct bytes text = { 0 };

	if (source->unless && host_stamp(host, source->unless, &(struct stat){ 0 }) == 0)
		return 0;
	struct finding found = host_find(host, source->from);
	int r = found.error == -ENOENT || found.denied ? 0 : take(gatherer, &wanted, &found, &text, err);

	if (host->err.code) {
		*err = host->err;
		err_prefix(err, "%s", source->from);
		return err_remedy(err, "run without it: --deny-read %s", source->from);
	}
	/* The host's own file covers the copy. */
	if (found.shown && streq(source->from, source->to)) {
		gatherer->filters.warnings.len = warned;
		return 0;
	}
	return r < 0 ? leave_out(gatherer, source, text, err) : 0;
}

/* A repository's own settings, or ssh's defaults, may name any of the user's keys. */
static int visit_all(struct gatherer *gatherer, const struct settings_sources *sources, struct err *err)
{
	const char *keys = path_join(gatherer->host->arena, gatherer->filters.home, ".ssh");

	vec_each(source, sources)
		want(gatherer, *source, false);
	if (gatherer->filters.had_agent)
		want(gatherer, (struct settings_source){ SETTINGS_PUBLIC_KEYS, keys, keys, "*.pub" }, false);
	for (size_t i = 0; i < gatherer->queue.len; i++)
		TRY(visit(gatherer, gatherer->queue.items[i], err));
	return 0;
}

int gather(struct host *host, const char *home, const struct settings_sources *sources, struct copies *copies,
	   struct err *err)
{
	struct gatherer fresh = { { home, follow, can_write, variable }, host, .copies = copies };
	struct strlist said = { 0 };

	fresh.filters.had_agent = faccessat(SETTINGS_FD_PROJECT, SETTINGS_HAD_AGENT, F_OK, 0) == 0;
	struct gatherer gatherer = fresh;

	TRY(visit_all(&gatherer, sources, err));
	/* The file that chooses ssh may have come after one that asks for signatures. */
	if ((fresh.filters.signs_with_ssh = gatherer.filters.signs_with_ssh)) {
		gatherer = fresh;
		*copies = (struct copies){ 0 };
		TRY(visit_all(&gatherer, sources, err));
	}
	vec_each(warning, &gatherer.filters.warnings) {
		if (!strlist_has(&said, *warning))
			vec_push(host->arena, &host->notes, { NOTE_WARNING, *warning, "" });
		vec_push(host->arena, &said, *warning);
	}
	return 0;
}
