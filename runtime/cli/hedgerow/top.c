#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>

#include "base/text.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/container/processes.h"

static const struct pair headings[] = {
	{ "pcpu", "%CPU" }, { "etime", "ELAPSED" }, { "args", "COMMAND" }, { "comm", "COMMAND" }, { 0 },
};

/* The last of its pids is the one that it sees itself. */
static const char *pid_inside(struct arena *arena, int pid, bool unconfined)
{
	if (unconfined)
		return arena_printf(arena, "%d", pid);
	const char *pids = process_field(arena, pid, "status", "NSpid"), *last = strrchr(pids, '\t');

	return last ? last + 1 : "0";
}

static uint64_t uid_inside(struct arena *arena, int pid, uint64_t uid)
{
	struct strlist ranges = strlist_split(arena, process_file(arena, pid, "uid_map").data, '\n');

	vec_each(range, &ranges) {
		char *rest;
		uint64_t inside = strtoull(*range, &rest, 10), outside = strtoull(rest, &rest, 10);

		if (uid >= outside && uid - outside < strtoull(rest, NULL, 10))
			return inside + uid - outside;
	}
	return uid;
}

static const char *command_line(struct arena *arena, int pid)
{
	struct bytes text = process_file(arena, pid, "cmdline");
	struct strlist words = { 0 };

	for (size_t at = 0; at < text.len; at += strlen(text.data + at) + 1)
		vec_push(arena, &words, text.data + at);
	return text_trim(strlist_join(arena, &words, " "));
}

static void add_process(struct arena *arena, struct doc *rows, const struct host_process *process,
			const struct state *state)
{
	uint64_t uid = strtoull(process_field(arena, process->pid, "status", "Uid"), NULL, 10),
		 inside = uid_inside(arena, process->pid, uid);
	const struct passwd *account = getpwuid((uid_t)uid);
	const struct pair cells[] = {
		{ "user", inside ? arena_printf(arena, "%" PRIu64, inside) : "root" },
		{ "huser",
		  account ? arena_strdup(arena, account->pw_name) : arena_printf(arena, "%" PRIu64, uid) },
		{ "pid", pid_inside(arena, process->pid, state->unconfined) },
		{ "ppid", process->pid == state->process.pid
				  ? "0"
				  : pid_inside(arena, process->parent, state->unconfined) },
		{ "hpid", arena_printf(arena, "%d", process->pid) },
		{ "pcpu", arena_printf(arena, "%.3f",
				       100.0 * (double)process->cpu_ms / (double)(process->age_ms ?: 1)) },
		{ "etime", arena_printf(arena, "%" PRIu64 "s", process->age_ms / 1000) },
		{ "time", arena_printf(arena, "%" PRIu64 "s", process->cpu_ms / 1000) },
		{ "rss", arena_printf(arena, "%" PRIu64, process->rss >> 10) },
		{ "state", arena_printf(arena, "%c", process->state) },
		{ "comm", process_field(arena, process->pid, "status", "Name") },
		{ "args", command_line(arena, process->pid) },
	};
	struct doc *row = doc_add(arena, rows, NULL, DOC_MAP);

	array_each(cell, cells)
		doc_add_string(arena, row, cell->key, cell->value);
}

static int choose_columns(const struct invocation *call, size_t skip, const char **format)
{
	struct arena *arena = call->arena;
	const struct strlist *words = &call->arguments.words;
	const char *typed =
		words->len > skip
			? strlist_join(arena, &(struct strlist){ words->items + skip, words->len - skip },
				       ",")
			: "user,pid,ppid,pcpu,etime,time,args";
	struct strlist columns = strlist_split(arena, typed, ',');

	if (typed[strspn(typed, "abcdefghijklmnopqrstuvwxyz,")])
		return err_msg(call->err, EINVAL,
			       "top takes the names of columns, such as user,pid,hpid,rss,args");
	*format = arena_printf(arena, "table {{.%s}}", strlist_join(arena, &columns, "}}\t{{."));
	return 0;
}

static int run(const struct invocation *call)
{
	auto_state struct state state = STATE_INIT;
	struct doc *rows = doc_add(call->arena, NULL, NULL, DOC_LIST);
	struct host_processes all;
	const char *format;
	int skip = choose_first(call, &state);

	TRY(skip);
	TRY(choose_columns(call, (size_t)skip, &format));
	TRY(container_must_run(&state, call->err));
	TRY(processes_list(call->arena, &all, call->err));
	struct host_processes inside = processes_of(call->arena, &all, &state);

	vec_each(process, &inside)
		add_process(call->arena, rows, process, &state);
	return output_rows(call->arena, format, headings, rows, call->err);
}

COMMAND(top, .name = "top", .also = "container top", .usage = "[FLAGS] CONTAINER [COLUMN...]",
	.summary = "List a container's processes", .flags = { latest_flags },
	.options_size = sizeof(struct choice_options), .stop_at_word = true, .max_words = ANY_WORDS,
	.run = run);
