#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/hedgerow/container_view.h"
#include "runtime/cli/hedgerow/ps_filter.h"
#include "runtime/container/health.h"
#include "runtime/container/pause.h"
#include "runtime/container/ports.h"
#include "spec/net/publish.h"

#define DEFAULT_FORMAT \
	"table {{.ID}}\t{{.Image}}\t{{.Command}}\t{{.RunningFor}}\t{{.Status}}\t{{.Ports}}\t{{.Names}}"

enum {
	COMMAND_SHOWN = 17,
};

struct options {
	bool all, quiet, latest, no_trunc, no_heading;
	int last;
	const char *format, *sort;
	struct pairlist filters;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "all", 'a', NULL, flag_bool, AT(all), "also list containers that have ended" },
	{ "quiet", 'q', NULL, flag_bool, AT(quiet), "print only ids" },
	{ "filter", 'f', "KEY=VALUE", flag_pairs, AT(filters),
	  "by id, name, ancestor, label, status, health, volume and more" },
	{ "format", 0, "FORMAT", flag_string, AT(format), "json, or a template such as {{.Names}}" },
	{ "latest", 'l', NULL, flag_bool, AT(latest), "list the newest container, in any state" },
	{ "last", 'n', "N", flag_int, AT(last), "list the N newest containers, in any state" },
	{ "no-trunc", 0, NULL, flag_bool, AT(no_trunc), "print whole ids and commands" },
	{ "noheading", 0, NULL, flag_bool, AT(no_heading), "leave out the headings" },
	{ "sort", 0, "KEY", flag_choice, AT(sort), "created, id, image, names or status",
	  "created|runningfor|id|image|names|status" },
	/* No other tool keeps containers in our store, and each list is up to date. */
	{ "external", 0, NULL, flag_holds },
	{ "sync", 0, NULL, flag_holds },
	{ 0 },
};

static const struct pair headings[] = {
	{ "ID", "CONTAINER ID" },
	{ "RunningFor", "CREATED" },
	{ 0 },
};

static const char *since(struct arena *arena, uint64_t ns)
{
	uint64_t now = state_now();

	return table_duration(arena, now > ns ? (now - ns) / NS_PER_SECOND : 0);
}

static const char *status_text(struct arena *arena, const struct state *state)
{
	if (container_is_paused(state))
		return "Paused";
	if (state->status == STATE_RUNNING)
		return arena_printf(
			arena, "Up %s%s", since(arena, state->started_ns),
			state->checked ? arena_printf(arena, " (%s)", health_read(arena, state).status) : "");
	if (state->status != STATE_STOPPED)
		return state->started_ns ? "Restarting" : "Created";
	return arena_printf(arena, "Exited (%" PRId64 ") %s ago", state->exit_code.value,
			    since(arena, state->finished_ns));
}

/* The members that JSON and templates spell alike. */
static struct doc *add_common(struct arena *arena, struct doc *list, const struct state *state)
{
	struct doc *map = doc_add(arena, list, NULL, DOC_MAP);

	view_add_text(arena, map, "Image", state->image);
	view_add_text(arena, map, "ImageID", state->image_id);
	doc_add_string(arena, map, "State", view_status(state));
	doc_add_string(arena, map, "Status", status_text(arena, state));
	doc_add_int(arena, map, "Pid", view_pid(state));
	doc_add_int(arena, map, "ExitCode", state->exit_code.value);
	view_add_pairs(arena, map, "Labels", &state->labels);
	doc_add_int(arena, map, "Restarts", state->restarts);
	return map;
}

static const char *port_range(struct arena *arena, unsigned first, unsigned count)
{
	return count > 1 && first ? arena_printf(arena, "%u-%u", first, first + count - 1)
				  : arena_printf(arena, "%u", first);
}

/* Also returns them as one line. */
static const char *add_ports(struct arena *arena, struct doc *list, const struct state *state)
{
	struct strlist ports = container_ports(arena, state), texts = { 0 };
	struct publish publish;
	struct err ignored;

	vec_each(text, &ports) {
		if (publish_parse(*text, &publish, &ignored) < 0)
			continue;
		struct doc *map = doc_add(arena, list, NULL, DOC_MAP);
		const char *address = arena_strdup(arena, publish.address[0] ? publish.address : "127.0.0.1");

		doc_add_string(arena, map, "host_ip", address);
		doc_add_int(arena, map, "container_port", publish.port);
		doc_add_int(arena, map, "host_port", publish.host_port);
		doc_add_int(arena, map, "range", publish.count);
		doc_add_string(arena, map, "protocol", "tcp");
		vec_push(arena, &texts,
			 arena_printf(arena, "%s:%s->%s/tcp", view_address(arena, address),
				      port_range(arena, publish.host_port, publish.count),
				      port_range(arena, publish.port, publish.count)));
	}
	return strlist_join(arena, &texts, ", ");
}

static void add_json(struct arena *arena, struct doc *list, const struct state *state)
{
	struct doc *map = add_common(arena, list, state);

	doc_add_string(arena, map, "Id", state->id);
	doc_add_string(arena, doc_add(arena, map, "Names", DOC_LIST), NULL, state->name);
	doc_add_strings(arena, map, "Command", &state->command);
	add_ports(arena, doc_add(arena, map, "Ports", DOC_LIST), state);
	doc_add_bool(arena, map, "AutoRemove", state->auto_remove);
	doc_add_bool(arena, map, "Exited", state->status == STATE_STOPPED);
	doc_add_string(arena, map, "CreatedAt",
		       arena_printf(arena, "%s ago", since(arena, state->created_ns)));
	doc_add_int(arena, map, "Created", (int64_t)(state->created_ns / NS_PER_SECOND));
	doc_add_int(arena, map, "StartedAt", (int64_t)(state->started_ns / NS_PER_SECOND));
	doc_add_int(arena, map, "ExitedAt", (int64_t)(state->finished_ns / NS_PER_SECOND));
}

static const char *shortened(struct arena *arena, const char *command)
{
	size_t len = COMMAND_SHOWN;

	if (strlen(command) <= COMMAND_SHOWN)
		return command;
	while (len && (command[len] & 0xc0) == 0x80)
		len--;
	return arena_printf(arena, "%.*s...", (int)len, command);
}

static void add_row(struct arena *arena, struct doc *list, const struct state *state, bool whole)
{
	struct doc *map = add_common(arena, list, state);
	const char *command = strlist_join(arena, &state->command, " ");

	doc_add_string(arena, map, "ID", whole ? state->id : arena_printf(arena, "%.12s", state->id));
	doc_add_string(arena, map, "Names", state->name);
	doc_add_string(arena, map, "Command", whole ? command : shortened(arena, command));
	doc_add_string(arena, map, "Ports", add_ports(arena, doc_add(arena, NULL, NULL, DOC_LIST), state));
	doc_add_string(arena, map, "RunningFor",
		       arena_printf(arena, "%s ago", since(arena, state->created_ns)));
	doc_add_string(arena, map, "CreatedAt", state_time_text(arena, state->created_ns));
}

static int print_rows(const struct invocation *call, const struct states *states)
{
	const struct options *options = call->options;
	struct arena *arena = call->arena;
	const char *format = options->format ? options->format : options->quiet ? "{{.ID}}" : DEFAULT_FORMAT;
	struct doc *rows = doc_add(arena, NULL, NULL, DOC_LIST);

	vec_each(state, states)
		if (output_is_json(format))
			add_json(arena, rows, state);
		else
			add_row(arena, rows, state, options->no_trunc);
	return output_rows(arena, format, options->no_heading ? NULL : headings, rows, call->err);
}

static const char *sort_key(const struct state *state, const char *by)
{
	return (streq(by, "id")	      ? state->id
		: streq(by, "image")  ? state->image
		: streq(by, "names")  ? state->name
		: streq(by, "status") ? view_status(state)
				      : NULL)
		       ?: "";
}

static int by_key(const void *left, const void *right, void *by)
{
	const struct state *a = left, *b = right;

	return strcmp(sort_key(a, by), sort_key(b, by))
		       ?: (a->created_ns > b->created_ns) - (a->created_ns < b->created_ns);
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	size_t last = options->latest ? 1 : (size_t)options->last;
	struct states states;

	if (!options->all && !last && !pairlist_get(&options->filters, "status") &&
	    !pairlist_get(&options->filters, "exited"))
		vec_push(call->arena, &options->filters, { "status", "live" });
	TRY(container_list(call->arena, &states, call->err));
	TRY(ps_filter(call->arena, &options->filters, &states, call->err));
	if (last && last < states.len)
		states = (struct states){ states.items + states.len - last, last };
	if (options->sort && states.len)
		qsort_r(states.items, states.len, sizeof(struct state), by_key, (void *)options->sort);
	return print_rows(call, &states);
}

COMMAND(ps, .name = "ps", .also = "container ls, container list, container ps", .usage = "[FLAGS]",
	.summary = "List containers", .flags = { flags }, .options_size = sizeof(struct options), .run = run);
