#include <inttypes.h>

#include "base/cleanup.h"
#include "netns/audit/summary.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/table.h"
#include "runtime/trust/typed_path.h"

/* Returns the length, with the newline; 0 at the end. A line that fills LINE is too long. */
static size_t read_line(FILE *file, char line[AUDIT_LINE_MAX + 1])
{
	size_t len = 0;

	for (int byte = 0; byte != '\n' && len < AUDIT_LINE_MAX && (byte = getc_unlocked(file)) != EOF;)
		line[len++] = (char)byte;
	line[len] = '\0';
	return len;
}

/* A full disk can tear a line, and the rest of the log is still good. */
static int read_log(FILE *file, const char *path, struct audit_summary *summary, struct err *err)
{
	static char line[AUDIT_LINE_MAX + 1];
	size_t len, number = 0, bad = 0, first_bad = 0;

	while ((len = read_line(file, line))) {
		int r = audit_summary_add(summary, (struct bytes){ line, len });

		number++;
		if (len == AUDIT_LINE_MAX)
			return err_msg(err, E2BIG, "%s:%zu: a line of over 64 KiB is no audit record", path,
				       number);
		if (r == -E2BIG)
			return err_msg(err, E2BIG, "%s names over %d hosts", path, AUDIT_HOSTS_MAX);
		if (r < 0 && !bad++)
			first_bad = number;
	}
	if (ferror(file))
		return err_set(err, errno, "read %s", path);
	if (bad && !summary->records)
		return err_msg(err, EBADMSG, "%s is no audit log: it holds no JSON Lines record in UTF-8",
			       path);
	if (bad)
		say("%s: left out %zu line(s) that are no record, the first being line %zu", path, bad,
		    first_bad);
	return 0;
}

static const char *ports_cell(struct arena *arena, const struct audit_host *host)
{
	struct strlist ports = { 0 };

	for (size_t at = 0; at < host->port_count; at++)
		vec_push(arena, &ports, arena_printf(arena, "%u", host->ports[at]));
	if (host->more_ports)
		vec_push(arena, &ports, "...");
	return ports.len ? strlist_join(arena, &ports, ",") : "-";
}

static void print_summary(struct arena *arena, const struct audit_summary *summary)
{
	struct strlist lines = { 0 };

	vec_push(arena, &lines, "HOST\tPORTS\tCONNECTIONS\tREFUSED\tSENT\tRECEIVED\tFIRST REFUSAL");
	vec_each(each, &summary->hosts) {
		const struct audit_host *host = *each;

		vec_push(arena, &lines,
			 arena_printf(arena, "%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s",
				      table_cell(arena, host->name), ports_cell(arena, host),
				      host->connections, host->refusals, host->sent, host->received,
				      host->first_refusal ? table_cell(arena, host->first_refusal) : "-"));
	}
	table_print(arena, &lines);
	if (summary->dropped)
		printf("%" PRIu64 " more records were dropped from the log\n", summary->dropped);
	if (summary->trusted)
		printf("%" PRIu64 " trusted command(s) ran outside the sandbox\n", summary->trusted);
}

static int run(const struct invocation *call)
{
	const char *path = call->arguments.words.items[0];
	struct audit_summary summary = { .arena = call->arena };
	int fd = typed_path_open(path, O_RDONLY, 0, call->err);

	TRY(fd);
	auto_file FILE *file = fdopen(fd, "r");

	if (!file)
		return err_set(call->err, errno, "open %s", path);
	int r = read_log(file, path, &summary, call->err);

	audit_summary_finish(&summary);
	TRY(r);
	print_summary(call->arena, &summary);
	return 0;
}

COMMAND(audit, .name = "audit", .usage = "FILE", .summary = "Add an audit log up, host by host",
	.min_words = 1, .max_words = 1, .run = run);
