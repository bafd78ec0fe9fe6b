/* The small commands about one container. */
#include <stdio.h>

#include "base/text.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/cli/hedgerow/container_view.h"

static int exists(const struct invocation *call)
{
	auto_state struct state state = STATE_INIT;
	int r = container_open(call->arena, call->arguments.words.items[0], &state, call->err);

	return r == -ENOENT ? 1 : r;
}

static const struct flag exists_flags[] = { { "external", 0, NULL, flag_holds }, { 0 } };

COMMAND(exists, .name = "container exists", .usage = "CONTAINER",
	.summary = "Exit 0 if the container exists, and else 1", .flags = { exists_flags }, .min_words = 1,
	.max_words = 1, .run = exists);

static int rename_one(const struct invocation *call)
{
	return container_rename(call->arena, call->arguments.words.items[0], call->arguments.words.items[1],
				call->err);
}

COMMAND(rename, .name = "rename", .also = "container rename", .usage = "CONTAINER NAME",
	.summary = "Give a container another name", .min_words = 2, .max_words = 2, .run = rename_one);

/* Returns whether there was any. */
static bool print_ports(struct arena *arena, const struct state *state, const char *prefix,
			const char *wanted)
{
	const struct doc *ports = view_add_ports(arena, NULL, NULL, state);
	bool found = false;

	doc_each(port, state->status == STATE_RUNNING ? ports : NULL) {
		if (wanted && !streq(port->key, wanted) &&
		    !streq(port->key, arena_printf(arena, "%s/tcp", wanted)))
			continue;
		doc_each(bound, port)
			printf("%s%s%s%s:%s\n", prefix, wanted ? "" : port->key, wanted ? "" : " -> ",
			       view_address(arena, doc_get_string(bound, "HostIp")),
			       doc_get_string(bound, "HostPort"));
		found = true;
	}
	return found;
}

static int port(const struct invocation *call)
{
	const struct choice_options *options = call->options;
	struct invocation choosing = *call;
	struct strlist *words = &choosing.arguments.words;
	const char *wanted =
		words->len > !(options->latest || options->all) ? words->items[--words->len] : NULL;
	struct choice choice;

	TRY(choose_containers(&choosing, &choice));
	vec_each(chosen, &choice.containers)
		if (!print_ports(call->arena, &chosen->state,
				 options->all ? arena_printf(call->arena, "%.12s\t", chosen->state.id) : "",
				 wanted) &&
		    wanted && !options->all)
			return err_msg(call->err, ENOENT, "container %s has not published port %s",
				       chosen->state.name, wanted);
	return choice.missing ? EXIT_HEDGEROW : 0;
}

COMMAND(port, .name = "port", .also = "container port", .usage = "[FLAGS] CONTAINER [PORT]",
	.summary = "List a container's published ports", .flags = { choice_flags },
	.options_size = sizeof(struct choice_options), .max_words = 2, .run = port);
