#include "runtime/container/processes.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/text.h"
#include "base/units.h"

enum {
	FILE_MAX = 4 << 20,
	ANCESTORS_MAX = 4096,
};

/* Their places in /proc/PID/stat, after the name. */
enum {
	STAT_STATE,
	STAT_PARENT,
	STAT_TIMES = 11,
	STAT_START = 19,
	STAT_RSS = 21,
};

struct bytes process_file(struct arena *arena, int pid, const char *name)
{
	struct bytes text;
	struct err ignored;

	if (file_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/%s", pid, name), FILE_MAX, &text,
		      &ignored) < 0)
		return (struct bytes){ "" };
	return text;
}

const char *process_field(struct arena *arena, int pid, const char *name, const char *key)
{
	struct strlist lines = strlist_split(arena, process_file(arena, pid, name).data, '\n');

	vec_each(line, &lines) {
		const char *rest = text_after(*line, key);

		if (rest && *rest == ':')
			return rest + 1 + strspn(rest + 1, " \t");
	}
	return "";
}

static bool read_process(int pid, uint64_t up_ms, struct host_process *process)
{
	auto_arena struct arena arena = { 0 };
	struct strlist fields =
		strlist_split(&arena, strrchr(process_file(&arena, pid, "stat").data, ')') ?: ")", ' ');
	uint64_t tick_ms = 1000 / (uint64_t)sysconf(_SC_CLK_TCK), numbers[STAT_RSS + 1];
	struct stat about;

	if (fields.len <= ARRAY_LEN(numbers))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		numbers[i] = strtoull(fields.items[i + 1], NULL, 10);
	*process = (struct host_process){ pid,
					  (int)numbers[STAT_PARENT],
					  *fields.items[STAT_STATE + 1],
					  .age_ms = up_ms > numbers[STAT_START] * tick_ms
							    ? up_ms - numbers[STAT_START] * tick_ms
							    : 0,
					  .start_time = numbers[STAT_START],
					  .rss = numbers[STAT_RSS] * (uint64_t)getpagesize() };
	for (int i = 0; i < 4; i++)
		process->cpu_ms += numbers[STAT_TIMES + i] * tick_ms;
	process->namespace =
		stat(arena_printf(&arena, "/proc/%d/ns/pid", pid), &about) == 0 ? about.st_ino : 0;
	return true;
}

static int by_pid(const void *a, const void *b)
{
	return ((const struct host_process *)a)->pid - ((const struct host_process *)b)->pid;
}

int processes_list(struct arena *arena, struct host_processes *all, struct err *err)
{
	struct host_process process;
	struct timespec up;
	uint64_t pid;
	int r;

	*all = (struct host_processes){ 0 };
	clock_gettime(CLOCK_BOOTTIME, &up);
	dir_each(entry, AT_FDCWD, "/proc", 0, r)
		if (parse_uint(entry.name, INT32_MAX, &pid) &&
		    read_process((int)pid, (uint64_t)up.tv_sec * 1000 + (uint64_t)up.tv_nsec / 1000000,
				 &process))
			vec_push(arena, all, process);
	if (r < 0 || !all->len)
		return err_set(err, r < 0 ? -r : ENOENT, "list the processes in /proc");
	qsort(all->items, all->len, sizeof(process), by_pid);
	return 0;
}

const struct host_process *processes_find(const struct host_processes *all, int pid)
{
	return bsearch(&(struct host_process){ pid }, all->items, all->len, sizeof(*all->items), by_pid);
}

struct host_processes processes_of(struct arena *arena, const struct host_processes *all,
				   const struct state *state)
{
	const struct host_process *first = processes_find(all, (int)state->process.pid);
	struct host_processes inside = { 0 };
	uint64_t namespace = first && !state->unconfined ? first->namespace : 0;

	/* Our own pid 1 is not dumpable, so its children tell the namespace. */
	vec_each(process, all)
		if (first && !namespace && !state->unconfined && process->parent == first->pid)
	namespace = process->namespace;
	vec_each(process, all) {
		const struct host_process *above = process;

		for (int i = 0; above && above != first && (!namespace || above->namespace != namespace); i++)
			above = i < ANCESTORS_MAX ? processes_find(all, above->parent) : NULL;
		if (above)
			vec_push(arena, &inside, *process);
	}
	return inside;
}
