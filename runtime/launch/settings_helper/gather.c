#include <fnmatch.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "runtime/launch/settings_helper/gatherer.h"
#include "runtime/trust/inputs.h"

static bool can_write(struct settings_host *filters, const char *path)
{
	return host_ask(((struct gatherer *)filters)->host, NOTE_ACCESS, path) == SETTINGS_WRITABLE;
}

static enum settings_variable variable(struct settings_host *filters, const char *name)
{
	return (enum settings_variable)host_ask(((struct gatherer *)filters)->host, NOTE_VARIABLE, name);
}

/* Within a folder that is copied whole, a tree of settings is somebody's data, and stays as it is spelled. */
static enum settings_format format_in(const struct settings_source *folder, const char *name)
{
	enum settings_format format = settings_format_of(name);

	if (!folder->carry || folder->format == SETTINGS_SHOWN_FOLDER)
		return folder->format;
	if (!folder->pattern && streq(name, "node_modules"))
		return SETTINGS_SHOWN_FOLDER;
	return folder->pattern || !format_is_tree(format) ? format : SETTINGS_PLAIN;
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
	vec_each(name, &names) {
		struct settings_source inner = { format_in(source, *name),
						 path_join(arena, source->from, *name),
						 path_join(arena, source->to, *name), rest,
						 .carry = source->carry };

		if (source->carry && !source->pattern && streq(*name, ".env") &&
		    !host_find(gatherer->host, inner.from).shown)
			gatherer_tell_unseen(gatherer, inner.from, inner.from);
		if (fnmatch(first, *name, FNM_PERIOD) == 0 && !(source->carry && streq(*name, "__pycache__")))
			gatherer_want(gatherer, (struct wanted){ inner, gatherer->current.steered, true,
								 gatherer->current.listed && source->pattern,
								 found->real, gatherer->current.named_by });
	}
	return 0;
}

static struct copy copy_for(const struct gatherer *gatherer, const struct settings_source *source)
{
	const char *below = source->to + strlen(source->carry ? source->carry->top : gatherer->filters.home);

	return (struct copy){ below + (*below == '/') };
}

static bool is_made(const struct gatherer *gatherer, const struct copy *copy)
{
	vec_each(made, gatherer->copies)
		if (made->link ? path_within(copy->path, made->path) : streq(made->path, copy->path))
			return true;
	return false;
}

/* A folder that the command sees elsewhere needs only a link. */
static int take_shown(struct gatherer *gatherer, const struct settings_source *source,
		      const struct finding *found)
{
	struct copy copy = copy_for(gatherer, source);

	copy.link = true;
	copy.text = (struct bytes){ found->real, strlen(found->real) };
	if (!found->in_sight)
		gatherer_tell_unseen(gatherer, source->from, found->real);
	else if (!streq(found->real, source->to) && !is_made(gatherer, &copy))
		vec_push(gatherer->host->arena, gatherer->copies, copy);
	return 0;
}

/* Held changes and limits on changes hold for a file that the host lacks, too. */
static int take_absent(struct gatherer *gatherer, const struct settings_source *source)
{
	struct copy copy = copy_for(gatherer, source);

	if (!gatherer->current.listed || source->pattern || !format_is_tree(source->format) ||
	    !(source->carry->held.len || source->carry->fixed.len || source->carry->lasting))
		return 0;
	copy.merged = true;
	copy.text = carried_with_held(gatherer->host, source, (struct bytes){ "", 0 });
	copy.absent = !copy.text.len;
	vec_push(gatherer->host->arena, gatherer->copies, copy);
	return 0;
}

static int take_file(struct gatherer *gatherer, const struct settings_source *source,
		     const struct finding *found, struct bytes *text, struct err *err)
{
	struct host *host = gatherer->host;
	struct copy copy = copy_for(gatherer, source);

	if (is_made(gatherer, &copy))
		return 0;
	if (gatherer->total > (size_t)SETTINGS_TOTAL_MAX * host->scale)
		return err_msg(err, EFBIG, "%s comes after %u MiB of other settings", source->from,
			       (SETTINGS_TOTAL_MAX >> 20) * host->scale);
	TRY(host_read(host, source->from, found, text, err));
	gatherer->total += text->len;
	TRY(settings_filter(host->arena, &gatherer->filters, source, found->real, *text, &copy.text, err));
	copy.executable = source->format >= SETTINGS_PROGRAM && (found->about.st_mode & 0111);
	copy.merged = gatherer->current.listed && strlen(copy.text.data) == copy.text.len &&
		      (source->format != SETTINGS_PLAIN || !copy.executable);
	if (copy.merged && format_is_tree(source->format))
		copy.text = carried_with_held(host, source, copy.text);
	if (!host->err.code)
		vec_push(host->arena, gatherer->copies, copy);
	return 0;
}

/* A file that this run cannot write may lie in another project. `hedgerow trust` changes no stamp. */
static int check_way(struct gatherer *gatherer, const struct finding *found, struct err *err)
{
	const struct wanted *wanted = &gatherer->current;

	if (wanted->steered && !found->writable)
		return err_msg(err, EPERM, "%s is reached through a file or link that commands can change",
			       wanted->source.from);
	if (found->error || found->in_sight)
		return 0;
	int r = input_check_reach(wanted->source.from, found->real, err);

	if (r == 0 && wanted->named_by)
		r = input_check_reach(wanted->named_by, found->real, err);
	gatherer->host->unsettled |= r < 0;
	return r;
}

static int take(struct gatherer *gatherer, const struct wanted *wanted, const struct finding *found,
		struct bytes *text, struct err *err)
{
	const struct settings_source *source = &wanted->source;
	bool folder = !found->error && S_ISDIR(found->about.st_mode);
	bool may_be_folder = source->format == SETTINGS_PROGRAM || source->format == SETTINGS_CERTIFICATES ||
			     source->carry;

	gatherer->current.steered |= found->steered;
	gatherer->real = found->real;
	TRY(check_way(gatherer, found, err));
	if (source->carry && folder && wanted->above && path_within(wanted->above, found->real))
		return 0;
	if (source->carry && folder && !source->pattern &&
	    (source->format == SETTINGS_SHOWN_FOLDER || (found->in_sight && !wanted->listed)))
		return take_shown(gatherer, source, found);
	if (folder && (source->pattern || may_be_folder))
		return take_folder(gatherer, source, found, err);
	if (!found->error &&
	    (source->pattern || (folder && wanted->matched) || source->format == SETTINGS_SHOWN_FOLDER))
		return 0;
	return take_file(gatherer, source, found, text, err);
}

static int leave_out(struct gatherer *gatherer, const struct settings_source *source, struct bytes text,
		     struct err *err)
{
	struct arena *arena = gatherer->host->arena;
	const char *remedy = arena_strdup(arena, err->remedy[0] ? err->remedy : "correct that");
	bool may_forbid = gatherer->current.listed && source->format != SETTINGS_SHOWN_FOLDER;

	if (may_forbid || format_is_tree(source->format) || settings_choose_packages(source->format, text)) {
		err_prefix(err, source->carry ? "rules that forbid something could be lost"
					      : "packages could come from the wrong place");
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
	size_t warned = gatherer->filters.warnings.len, noticed = gatherer->filters.notices.len,
	       made = gatherer->copies->len;
	struct bytes text = { 0 };

	gatherer->current = wanted;
	if (source->unless && host_stamp(host, source->unless, &(struct stat){ 0 }) == 0)
		return 0;
	struct finding found = host_find(host, source->from);
	int r = found.denied		 ? 0
		: found.error == -ENOENT ? take_absent(gatherer, source)
					 : take(gatherer, &wanted, &found, &text, err);

	if (host->err.code) {
		*err = host->err;
		err_prefix(err, "%s", source->from);
		if (source->carry)
			return err_remedy(err,
					  "show the large folder there as it is, with --allow-read FOLDER");
		return err_remedy(err, "run without it: --deny-read %s", source->from);
	}
	/* The host's own file covers the copy. */
	if (found.shown && found.error != -ENOENT && streq(source->from, source->to)) {
		gatherer->filters.notices.len = noticed;
		gatherer->copies->len = source->carry ? made : gatherer->copies->len;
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
		gatherer_want(gatherer, (struct wanted){ *source, .listed = source->carry });
	if (gatherer->filters.had_agent)
		gatherer_want(gatherer, (struct wanted){ { SETTINGS_PUBLIC_KEYS, keys, keys, "*.pub" } });
	for (size_t i = 0; i < gatherer->queue.len; i++)
		TRY(visit(gatherer, gatherer->queue.items[i], err));
	return 0;
}

static void note_lines(struct host *host, enum note_kind kind, const struct strlist *lines)
{
	vec_each(line, lines)
		if (!strlist_has(&(struct strlist){ lines->items, (size_t)(line - lines->items) }, *line))
			vec_push(host->arena, &host->notes, { kind, *line, "" });
}

int gather(struct host *host, const char *home, const struct settings_sources *sources, struct copies *copies,
	   struct err *err)
{
	struct gatherer fresh = { { home, gatherer_follow, can_write, variable }, host, .copies = copies };

	fresh.filters.had_agent =
		!host->carry && faccessat(SETTINGS_FD_PROJECT, SETTINGS_HAD_AGENT, F_OK, 0) == 0;
	struct gatherer gatherer = fresh;

	TRY(visit_all(&gatherer, sources, err));
	/* The file that chooses ssh may have come after one that asks for signatures. */
	if ((fresh.filters.signs_with_ssh = gatherer.filters.signs_with_ssh)) {
		gatherer = fresh;
		*copies = (struct copies){ 0 };
		TRY(visit_all(&gatherer, sources, err));
	}
	note_lines(host, NOTE_WARNING, &gatherer.filters.warnings);
	note_lines(host, NOTE_TOLD, &gatherer.filters.notices);
	return 0;
}
