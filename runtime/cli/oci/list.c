#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "runtime/cli/oci/globals.h"

struct options {
	bool json, quiet;
};

static const struct flag flags[] = {
	{ "format", 'f', "table|json", flag_is_json, offsetof(struct options, json), "the output's format",
	  "table" },
	{ "quiet", 'q', NULL, flag_bool, offsetof(struct options, quiet), "print only the ids" },
	{ 0 },
};

static void print_table(struct arena *arena, const struct states *states)
{
	int width = 2;
	char bundle[PATH_MAX];

	vec_each(state, states)
		if ((int)strlen(state->id) > width)
			width = (int)strlen(state->id);
	printf("%-*s  %-7s  %-8s  %-30s  %s\n", width, "ID", "PID", "STATUS", "CREATED", "BUNDLE");
	vec_each(state, states) {
		enum state_status status = state_status(state);
		const char *path = state->bundle ? state->bundle : "";

		text_escape(bundle, sizeof(bundle), path, strlen(path));
		printf("%-*s  %-7d  %-8s  %-30s  %s\n", width, state->id,
		       status == STATE_STOPPED ? 0 : (int)state->process.pid, state_status_name(status),
		       state_time_text(arena, state->created_ns), bundle);
	}
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	struct doc *list = doc_add(call->arena, NULL, NULL, DOC_LIST);
	struct states states;

	TRY(state_list(call->arena, oci_runtime.root, &states, call->err));
	if (options->quiet) {
		vec_each(state, &states)
			puts(state->id);
	} else if (options->json) {
		vec_each(state, &states)
			oci_describe(call->arena, list, state, state_status(state));
		print_json(call->arena, list);
	} else {
		print_table(call->arena, &states);
	}
	return 0;
}

COMMAND(list_all, .name = "list", .usage = "[FLAGS]", .summary = "List the containers", .flags = { flags },
	.options_size = sizeof(struct options), .run = run);
