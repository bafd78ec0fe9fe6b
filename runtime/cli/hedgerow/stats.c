#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/container/processes.h"

#define DEFAULT_FORMAT                                                                                       \
	"table "                                                                                             \
	"{{.ID}}\t{{.Name}}\t{{.CPUPerc}}\t{{.MemUsage}}\t{{.MemPerc}}\t{{.NetIO}}\t{{.BlockIO}}\t{{.PIDs}}" \
	"\t{{.CPUTime}}"

enum {
	SAMPLE_MS = 250,
	DEFAULT_SECONDS = 5,
};

struct options {
	struct choice_options choice;
	bool no_stream, no_reset, no_trunc;
	uint64_t interval;
	const char *format;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "all", 'a', NULL, flag_bool, AT(choice.all), "also list containers that are not running" },
	{ "no-stream", 0, NULL, flag_bool, AT(no_stream), "print once" },
	{ "no-reset", 0, NULL, flag_bool, AT(no_reset), "do not clear the terminal each time" },
	{ "no-trunc", 0, NULL, flag_bool, AT(no_trunc), "print whole ids" },
	{ "interval", 'i', "SECONDS", flag_count, AT(interval), "between two lists (default 5)" },
	{ "format", 0, "FORMAT", flag_string, AT(format), "json, or a template such as {{.MemUsage}}" },
	{ 0 },
};

static const struct pair headings[] = {
	{ "CPUPerc", "CPU %" },
	{ "MemUsage", "MEM USAGE / LIMIT" },
	{ "MemPerc", "MEM %" },
	{ "CPUTime", "CPU TIME" },
	{ 0 },
};

struct usage {
	uint64_t cpu_ms, memory, read, written, received, sent, count;
};

static uint64_t number(struct arena *arena, int pid, const char *file, const char *key)
{
	return strtoull(process_field(arena, pid, file, key), NULL, 10);
}

/* Shared pages count once, where a process lets us see them. */
static struct usage measure(struct arena *arena, const struct host_processes *all, const struct state *state,
			    bool whole)
{
	struct host_processes inside = state->status == STATE_RUNNING ? processes_of(arena, all, state)
								      : (struct host_processes){ 0 };
	struct usage usage = { 0 };

	vec_each(process, &inside) {
		usage.cpu_ms += process->cpu_ms;
		if (!whole)
			continue;
		usage.memory += number(arena, process->pid, "smaps_rollup", "Pss") << 10 ?: process->rss;
		usage.read += number(arena, process->pid, "io", "read_bytes");
		usage.written += number(arena, process->pid, "io", "write_bytes");
		usage.count += number(arena, process->pid, "status", "Threads");
	}
	bool own_network = inside.len && !streq(state->network_mode ?: "", "host") && !state->unconfined;
	struct strlist link = strlist_split(
		arena, own_network ? process_field(arena, (int)state->process.pid, "net/dev", "eth0") : "",
		' ');

	usage.received = link.len > 8 ? strtoull(link.items[0], NULL, 10) : 0;
	usage.sent = link.len > 8 ? strtoull(link.items[8], NULL, 10) : 0;
	return usage;
}

static const char *two_sizes(struct arena *arena, uint64_t one, uint64_t other)
{
	return arena_printf(arena, "%s / %s", table_size(arena, one), table_size(arena, other));
}

static uint64_t memory_limit(const struct state *state)
{
	const struct doc *limit = doc_get(doc_get(state->details, "HostConfig"), "Memory");
	struct sysinfo machine = { 0 };

	sysinfo(&machine);
	return (limit && limit->text ? strtoull(limit->text, NULL, 10) : 0)
		       ?: (uint64_t)machine.totalram * machine.mem_unit;
}

static void add_row(struct arena *arena, struct doc *rows, const struct state *state, const struct usage *now,
		    double busy, bool whole_id)
{
	uint64_t limit = memory_limit(state);
	const struct pair cells[] = {
		{ "ID", whole_id ? state->id : arena_printf(arena, "%.12s", state->id) },
		{ "Name", state->name },
		{ "CPUPerc", arena_printf(arena, "%.2f%%", busy > 0 ? 100 * busy : 0) },
		{ "CPUTime", arena_printf(arena, "%.2fs", (double)now->cpu_ms / 1000) },
		{ "MemUsage", two_sizes(arena, now->memory, limit) },
		{ "MemPerc", arena_printf(arena, "%.2f%%", 100 * (double)now->memory / (double)limit) },
		{ "NetIO", two_sizes(arena, now->received, now->sent) },
		{ "BlockIO", two_sizes(arena, now->read, now->written) },
	};
	struct doc *row = doc_add(arena, rows, NULL, DOC_MAP);

	array_each(cell, cells)
		doc_add_string(arena, row, cell->key, cell->value);
	doc_add_int(arena, row, "PIDs", (int64_t)now->count);
}

static int print_once(struct invocation call, bool only_running)
{
	const struct options *options = call.options;
	auto_arena struct arena arena = { 0 };
	struct doc *rows = doc_add(&arena, NULL, NULL, DOC_LIST);
	struct host_processes before, after;
	struct choice choice;

	call.arena = &arena;
	TRY(choose_containers(&call, &choice));
	if (choice.missing)
		return EXIT_HEDGEROW;
	uint64_t began = now_ms();

	TRY(processes_list(&arena, &before, call.err));
	poll(NULL, 0, SAMPLE_MS);
	double elapsed = (double)(now_ms() - began);

	TRY(processes_list(&arena, &after, call.err));
	vec_each(chosen, &choice.containers) {
		struct usage now = measure(&arena, &after, &chosen->state, true);
		double spent =
			(double)now.cpu_ms - (double)measure(&arena, &before, &chosen->state, false).cpu_ms;

		if (!only_running || chosen->state.status == STATE_RUNNING)
			add_row(&arena, rows, &chosen->state, &now, spent / elapsed, options->no_trunc);
	}
	if (!options->no_stream && !options->no_reset && isatty(STDOUT_FILENO))
		fputs("\033[H\033[2J", stdout);
	return output_rows(&arena, options->format ?: DEFAULT_FORMAT, headings, rows, call.err);
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	bool only_running = !options->choice.all && !options->choice.latest && !call->arguments.words.len;

	options->choice.all |= only_running;
	for (;; sleep((unsigned)options->interval ?: DEFAULT_SECONDS)) {
		int r = print_once(*call, only_running);

		if (r || options->no_stream || fflush(stdout) != 0)
			return r;
	}
}

COMMAND(stats, .name = "stats", .also = "container stats", .usage = "[FLAGS] [CONTAINER...]",
	.summary = "Show what running containers use", .flags = { flags, latest_flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = run);
