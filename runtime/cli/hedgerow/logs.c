#include "runtime/cli/hedgerow/logs.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/format/moment.h"
#include "runtime/state/log.h"

enum {
	FOLLOW_MS = 50
};

struct options {
	struct choice_options choice;
	bool follow, timestamps, names;
	const char *tail;
	uint64_t since, until;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "follow", 'f', NULL, flag_bool, AT(follow), "go on until the container ends" },
	{ "tail", 0, "N", flag_string, AT(tail), "start with the last N lines" },
	{ "since", 0, "TIME", flag_moment, AT(since),
	  "start at an RFC 3339 time, or a duration ago such as 10m" },
	{ "until", 0, "TIME", flag_moment, AT(until), "end at that time" },
	{ "timestamps", 't', NULL, flag_bool, AT(timestamps), "put the time before each line" },
	{ "names", 'n', NULL, flag_bool, AT(names),
	  "with several containers, put the name before each line, not the id" },
	{ 0 },
};

struct printer {
	const char *prefix;
	bool timestamps;
	uint64_t since_ns, until_ns, tail;
	uint64_t skip;	  /* lines to pass over */
	bool mid_line[3]; /* by stream */
	bool hidden[3];	  /* the line in hand is being passed over */
};

struct source {
	const struct state *state;
	struct printer printer;
	struct log_reader reader;
	bool begun, done;
};

struct sources VEC_OF(struct source);

static void print_part(struct printer *printer, const struct log_record *record, struct bytes part)
{
	auto_arena struct arena arena = { 0 };
	int stream = record->stream;
	FILE *out = stream == STDOUT_FILENO ? stdout : stderr;

	if (!printer->mid_line[stream]) {
		printer->hidden[stream] = printer->skip || record->time_ns < printer->since_ns ||
					  record->time_ns > printer->until_ns;
		printer->skip -= printer->skip > 0;
		if (printer->prefix && !printer->hidden[stream])
			fprintf(out, "%s ", printer->prefix);
		if (printer->timestamps && !printer->hidden[stream])
			fprintf(out, "%s ", state_time_text(&arena, record->time_ns));
	}
	printer->mid_line[stream] = part.data[part.len - 1] != '\n';
	if (!printer->hidden[stream])
		fwrite(part.data, 1, part.len, out);
}

static void print_records(struct printer *printer, struct bytes records)
{
	for (struct log_record record; log_parse(&records, &record) > 0; fflush(NULL))
		for (struct bytes rest = record.content; rest.len;) {
			const char *end = memchr(rest.data, '\n', rest.len);
			size_t len = end ? (size_t)(end - rest.data) + 1 : rest.len;

			print_part(printer, &record, (struct bytes){ rest.data, len });
			rest = (struct bytes){ rest.data + len, rest.len - len };
		}
}

static uint64_t lines_before_tail(struct bytes records, uint64_t tail)
{
	struct printer counter = { .skip = UINT64_MAX };

	if (tail == UINT64_MAX)
		return 0;
	print_records(&counter, records);
	uint64_t lines = UINT64_MAX - counter.skip;

	return lines > tail ? lines - tail : 0;
}

static int add_source(struct arena *arena, const struct state *state, struct printer printer,
		      struct sources *sources, struct err *err)
{
	bool unwanted = state->log_driver && streq(state->log_driver, "none");

	if (unwanted || (!state->image && !state->detached)) {
		err_msg(err, ENOENT, "container %s %s, and keeps no log", state->name,
			unwanted ? "uses the 'none' log driver"
				 : "runs in the foreground on the host's files");
		return err_remedy(err, unwanted ? "start it without --log-driver" : "start it with -d");
	}
	int dir = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	vec_push(arena, sources, { state, printer, { .dir = dir, .file = -1 } });
	return dir < 0 ? err_set(err, errno, "open container %s", state->name) : 0;
}

/* Returns whether there was anything. */
static int print_news(struct source *source, bool follow, char *buffer, struct err *err)
{
	struct bytes records;

	source->done = !follow || container_ended(source->state, 0) || state_now() > source->printer.until_ns;
	int r = log_read(buffer, &source->reader, &records, err);

	TRY(r == -ENOENT && !source->state->started_ns ? 0 : r);
	if (!source->begun)
		source->printer.skip = lines_before_tail(records, source->printer.tail);
	else if (source->reader.overtaken)
		say("part of the log was dropped before it could be read");
	source->begun = true;
	source->reader.overtaken = false;
	print_records(&source->printer, records);
	return records.len > 0;
}

static int print_logs(struct sources *sources, bool follow, logs_pause *pause, void *context, struct err *err)
{
	auto_free char *buffer = malloc(LOG_READ_MAX);

	if (!buffer)
		return err_set(err, ENOMEM, "read the container's log");
	for (const struct state *live; !ferror(stdout);) {
		int news = 0;

		live = NULL;
		vec_each(source, sources) {
			TRY(news |= source->done ? 0 : print_news(source, follow, buffer, err));
			live = source->done ? live : source->state;
		}
		if (!live || (pause && !pause(context, news ? 0 : FOLLOW_MS)))
			break;
		if (!pause)
			container_ended(live, news ? 0 : FOLLOW_MS);
	}
	return 0;
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	struct printer printer = { NULL, options->timestamps, options->since, options->until ?: UINT64_MAX,
				   UINT64_MAX };
	struct sources sources = { 0 };
	struct choice choice;

	if (options->tail && !streq(options->tail, "-1") && !streq(options->tail, "all") &&
	    !parse_uint(options->tail, UINT64_MAX, &printer.tail))
		return err_msg(call->err, EINVAL, "--tail takes a number of lines, not '%s'", options->tail);
	TRY(choose_containers(call, &choice));
	if (choice.missing)
		return EXIT_HEDGEROW;
	vec_each(chosen, &choice.containers) {
		if (choice.containers.len > 1)
			printer.prefix = options->names
						 ? chosen->state.name
						 : arena_printf(call->arena, "%.12s", chosen->state.id);
		TRY(add_source(call->arena, &chosen->state, printer, &sources, call->err));
	}
	return print_logs(&sources, options->follow, NULL, NULL, call->err);
}

COMMAND(logs, .name = "logs", .also = "container logs", .usage = "[FLAGS] CONTAINER...",
	.summary = "Print containers' output", .flags = { flags, latest_flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = run);

int logs_follow(const struct invocation *call, const struct state *state, logs_pause *pause, void *context)
{
	struct sources sources = { 0 };

	TRY(add_source(
		call->arena, state,
		(struct printer){ .since_ns = state_now(), .until_ns = UINT64_MAX, .tail = UINT64_MAX },
		&sources, call->err));
	return print_logs(&sources, true, pause, context, call->err);
}
