#include "runtime/container/events.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/moment.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/hedgerow/container_view.h"
#include "runtime/cli/hedgerow/ps_filter.h"
#include "runtime/state/codec.h"
#include "spec/doc/json.h"

#define DEFAULT_FORMAT "{{.Time}} {{.Type}} {{.Status}} {{.ID}} (image={{.Image}}, name={{.Name}})"

enum {
	LOOK_MS = 500, /* for --until, and where no more inotify instances are to be had */
};

struct options {
	const char *format;
	bool no_stream;
	uint64_t since, until;
	struct pairlist filters, of_state;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "filter", 'f', "KEY=VALUE", flag_pairs, AT(filters), "by event, type, container, image or label" },
	{ "format", 0, "FORMAT", flag_string, AT(format), "json, or a template such as {{.Status}}" },
	{ "since", 0, "TIME", flag_moment, AT(since), "start with the events from then on" },
	{ "until", 0, "TIME", flag_moment, AT(until), "end then" },
	{ "stream", 0, NULL, flag_not, AT(no_stream), "with =false, print the stored events and end" },
	{ "no-trunc", 0, NULL, flag_holds, .data = "true" },
	{ 0 },
};

static int sort_filters(struct arena *arena, struct options *options, struct err *err)
{
	static const struct pair keys[] = { { "container", "container" },
					    { "image", "ancestor" },
					    { "label", "label" } };

	vec_each(filter, &options->filters) {
		const char *key =
			pairlist_get(&(struct pairlist){ (struct pair *)keys, ARRAY_LEN(keys) }, filter->key);

		filter->key = streq(filter->key, "status") ? "event" : filter->key;
		filter->value = !key && streq(filter->value, "die") ? "died" : filter->value;
		if (key)
			vec_push(arena, &options->of_state, { key, filter->value });
		else if (!streq(filter->key, "event") && !streq(filter->key, "type"))
			return err_msg(err, EINVAL,
				       "the filters are event, type, container, image and label, not '%s'",
				       filter->key);
	}
	return 0;
}

static bool allows(const struct pairlist *filters, const char *key, const char *value)
{
	vec_each(filter, filters)
		if (streq(filter->key, key) && streq(filter->value, value))
			return true;
	return !pairlist_get(filters, key);
}

static int print_event(struct arena *arena, const char *format, const struct state *state,
		       const struct doc *stored, struct err *err)
{
	struct doc *map = doc_add(arena, NULL, NULL, DOC_MAP);

	view_add_text(arena, map, "ID", state->id);
	view_add_text(arena, map, "Image", state->image);
	view_add_text(arena, map, "Name", state->name);
	view_add_text(arena, map, "Status", doc_get_string(stored, "event"));
	view_add_text(arena, map, "Time", state_time_text(arena, state->created_ns));
	view_add_text(arena, map, "Type", "container");
	view_add_pairs(arena, map, "Attributes", &state->labels);
	view_add_text(arena, map, "HealthStatus", doc_get_string(stored, "health"));
	doc_add_int(arena, map, "ContainerExitCode", state->exit_code.value);
	return output_documents(arena, output_is_json(format) ? "{{json .}}" : format ?: DEFAULT_FORMAT, map, err);
}

/* A full disk can leave half a line, which is passed over. */
static int take_line(const struct options *options, struct bytes line, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct state state = { 0 };
	struct states one = { &state, 1 };
	struct doc *root;

	if (json_parse(&arena, "an event", line, &root, err) < 0 ||
	    state_from_doc(&arena, "an event", root, &state, err) < 0)
		return 0;
	TRY(ps_filter(&arena, &options->of_state, &one, err));
	if (!one.len || state.created_ns < options->since || state.created_ns > options->until ||
	    !allows(&options->filters, "type", "container") ||
	    !allows(&options->filters, "event", doc_get_string(root, "event") ?: ""))
		return 0;
	return print_event(&arena, options->format, &state, root, err);
}

static int take_lines(const struct options *options, int file, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct bytes text = { "" };

	if (file >= 0)
		TRY(file_read_fd(&arena, file, "the events", 64 * (size_t)EVENTS_FILE_MAX, &text, err));
	for (const char *end; (end = memchr(text.data, '\n', text.len)); text.data = end + 1) {
		TRY(take_line(options, (struct bytes){ text.data, (size_t)(end - text.data) }, err));
		text.len -= (size_t)(end - text.data) + 1;
	}
	lseek(file, -(off_t)text.len, SEEK_CUR);
	return fflush(stdout) == 0 ? 0 : err_set(err, errno, "write the output");
}

/* A client starts us and then its container, which may be running before we have read our flags. */
static uint64_t own_start(void)
{
	uint64_t ticks = 0;
	struct timespec up;

	if (process_start_time(getpid(), &ticks) < 0 || clock_gettime(CLOCK_BOOTTIME, &up) < 0)
		return state_now();
	return state_now() - (uint64_t)up.tv_sec * NS_PER_SECOND - (uint64_t)up.tv_nsec +
	       ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* FILE is the one that was read last, which may have become the old one since. */
static int take_news(const struct options *options, const char *path, int *file, struct err *err)
{
	auto_fd int newest = open(path, O_RDONLY | O_CLOEXEC);
	struct stat one, other;

	if (newest < 0 && errno != ENOENT)
		return err_set(err, errno, "read %s", path);
	TRY(take_lines(options, *file, err));
	if (newest < 0 || (fstat(*file, &one) == 0 && fstat(newest, &other) == 0 && same_file(&one, &other)))
		return 0;
	fd_close(file);
	*file = fd_take(&newest);
	return take_lines(options, *file, err);
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	const char *path = events_path(call->arena);
	auto_fd int data = user_dir_open(USER_DIR_DATA, call->err);
	auto_fd int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	auto_fd int file = open(arena_printf(call->arena, "%s" EVENTS_OLD, path), O_RDONLY | O_CLOEXEC);
	char notes[4096];

	TRY(data);
	if (file < 0 && errno != ENOENT)
		return err_set(call->err, errno, "read %s" EVENTS_OLD, path);
	TRY(sort_filters(call->arena, options, call->err));
	options->since = options->since ?: options->no_stream || options->until ? 0 : own_start();
	options->until = options->until ?: UINT64_MAX;
	inotify_add_watch(watch, fd_path(data).text, IN_MODIFY);
	for (;;) {
		struct pollfd waits[] = { { watch, POLLIN }, { STDOUT_FILENO } };
		bool last = options->no_stream || state_now() > options->until;

		TRY(take_news(options, path, &file, call->err));
		if (last || (poll(waits, 2, LOOK_MS) > 0 && waits[1].revents))
			return 0;
		while (read(watch, notes, sizeof(notes)) > 0)
			continue;
	}
}

COMMAND(events, .name = "events", .also = "system events", .usage = "[FLAGS]",
	.summary = "Print what happens to containers", .flags = { flags },
	.options_size = sizeof(struct options), .run = run);
