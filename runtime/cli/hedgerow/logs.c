#include <time.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/command.h"
#include "runtime/container/store.h"
#include "runtime/state/log.h"

enum {
	FOLLOW_MS = 50,
	NS_PER_MS = 1000000,
};

struct options {
	bool follow, timestamps;
	const char *tail, *since;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "follow", 'f', NULL, flag_bool, AT(follow), "go on until the container ends" },
	{ "tail", 0, "N", flag_string, AT(tail), "start with the last N lines" },
	{ "since", 0, "TIME", flag_string, AT(since),
	  "start at an RFC 3339 time, or a duration ago such as 10m" },
	{ "timestamps", 't', NULL, flag_bool, AT(timestamps), "put the time before each line" },
	{ 0 },
};

struct printer {
	bool timestamps;
	uint64_t since_ns, tail;
	uint64_t skip;	  /* lines to pass over */
	bool mid_line[3]; /* by stream */
	bool hidden[3];	  /* the line in hand is being passed over */
};

static bool parse_time(const char *text, uint64_t *ns)
{
	struct tm parts = { 0 };
	const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
	uint64_t ago_ms, now_ms = state_now() / NS_PER_MS;
	char *zone = (char *)rest;

	if (!rest) {
		/* To podman a bare number is a Unix time, so it must not pass for a duration. */
		if (parse_uint(text, UINT32_MAX, ns))
			*ns *= 1000ULL * NS_PER_MS;
		else if (parse_duration(text, &ago_ms))
			*ns = ago_ms < now_ms ? (now_ms - ago_ms) * NS_PER_MS : 0;
		else
			return false;
		return true;
	}
	double fraction = *rest == '.' ? strtod(rest, &zone) : 0;

	rest = strptime(zone, "%z", &parts);
	time_t offset = parts.tm_gmtoff, seconds = timegm(&parts) - offset;

	if (!rest || *rest || fraction >= 1)
		return false;
	*ns = seconds < 0 ? 0 : (uint64_t)seconds * 1000 * NS_PER_MS + (uint64_t)(fraction * 1e9);
	return true;
}

static int read_options(const struct options *options, struct printer *printer, struct err *err)
{
	*printer = (struct printer){ .timestamps = options->timestamps, .tail = UINT64_MAX };
	if (options->tail && !streq(options->tail, "-1") && !streq(options->tail, "all") &&
	    !parse_uint(options->tail, UINT64_MAX, &printer->tail))
		return err_msg(err, EINVAL, "--tail takes a number of lines, not '%s'", options->tail);
	if (!options->since || parse_time(options->since, &printer->since_ns))
		return 0;
	err_msg(err, EINVAL, "--since cannot be '%s'", options->since);
	return err_remedy(err, "give a duration such as 10m, or a time such as 2030-01-31T12:00:00Z");
}

static void print_part(struct printer *printer, const struct log_record *record, struct bytes part)
{
	auto_arena struct arena arena = { 0 };
	int stream = record->stream;
	FILE *out = stream == STDOUT_FILENO ? stdout : stderr;

	if (!printer->mid_line[stream]) {
		printer->hidden[stream] = printer->skip || record->time_ns < printer->since_ns;
		printer->skip -= printer->skip > 0;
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

static int print_log(const struct state *state, struct printer *printer, bool follow, char *buffer,
		     struct err *err)
{
	struct log_reader reader = { .dir = state->dir, .file = -1 };
	struct bytes records;
	int r = log_read(buffer, &reader, &records, err);

	printer->skip = lines_before_tail(records, printer->tail);
	while (r == 0) {
		print_records(printer, records);
		if (!follow || ferror(stdout))
			break;
		follow = !container_ended(state, records.len ? 0 : FOLLOW_MS);
		reader.overtaken = false;
		r = log_read(buffer, &reader, &records, err);
		if (reader.overtaken)
			say("part of the log was dropped before it could be read");
	}
	fd_close(&reader.file);
	return r;
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	auto_state struct state state = STATE_INIT;
	auto_free char *buffer = malloc(LOG_READ_MAX);
	struct printer printer;

	if (!buffer)
		return err_set(call->err, ENOMEM, "read the container's log");
	TRY(read_options(options, &printer, call->err));
	TRY(container_open(call->arena, call->arguments.words.items[0], &state, call->err));
	if (!state.image && !state.detached) {
		err_msg(call->err, ENOENT,
			"container %s runs in the foreground on the host's files, and keeps no log",
			state.name);
		return err_remedy(call->err, "start it with -d");
	}
	if (state.status == STATE_CREATING)
		return container_must_run(&state, call->err);
	return print_log(&state, &printer, options->follow, buffer, call->err);
}

COMMAND(logs, .name = "logs", .also = "container logs", .usage = "[FLAGS] CONTAINER",
	.summary = "Print a container's output", .flags = { flags }, .options_size = sizeof(struct options),
	.min_words = 1, .max_words = 1, .run = run);
