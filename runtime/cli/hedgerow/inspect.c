#include "runtime/cli/hedgerow/inspect.h"

#include "base/text.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/cli/hedgerow/container_view.h"

struct options {
	struct choice_options choice;
	const char *format, *type;
};

static const struct flag flags[] = {
	{ "format", 'f', "FORMAT", flag_string, offsetof(struct options, format),
	  "json (the default), or a template such as {{.State.Status}}" },
	{ "type", 't', "TYPE", flag_string, offsetof(struct options, type),
	  "container, image or volume; by default, the first that has the name" },
	{ 0 },
};

static void add_state(struct arena *arena, struct doc *map, const struct state *state)
{
	doc_add_string(arena, map, "Status", view_status(state));
	doc_add_bool(arena, map, "Running", state->status == STATE_RUNNING);
	doc_add_bool(arena, map, "Paused", false);
	doc_add_int(arena, map, "Pid", view_pid(state));
	doc_add_int(arena, map, "ConmonPid", state->status == STATE_STOPPED ? 0 : state->owner.pid);
	doc_add_int(arena, map, "ExitCode", state->exit_code.value);
	view_add_text(arena, map, "Error", state->error);
	doc_add_string(arena, map, "StartedAt", state_time_text(arena, state->started_ns));
	doc_add_string(arena, map, "FinishedAt", state_time_text(arena, state->finished_ns));
}

static void add_config(struct arena *arena, struct doc *map, const struct state *state)
{
	view_add_text(arena, map, "Hostname", state->hostname);
	view_add_text(arena, map, "User", state->user);
	doc_add_bool(arena, map, "Tty", state->tty);
	doc_add_bool(arena, map, "OpenStdin", state->interactive);
	doc_add_strings(arena, map, "Env", &state->env_names);
	doc_add_strings(arena, map, "Cmd", &state->command);
	view_add_text(arena, map, "Image", state->image);
	view_add_text(arena, map, "WorkingDir", state->workdir);
	view_add_pairs(arena, map, "Labels", &state->labels);
	view_add_pairs(arena, map, "Annotations", &state->annotations);
	doc_add_int(arena, map, "StopSignal", state->stop_signal);
}

static void add_network(struct arena *arena, struct doc *map, const struct state *state)
{
	doc_add_strings(arena, map, "Allow", &state->allow);
	doc_add_strings(arena, map, "Deny", &state->deny);
	doc_add_strings(arena, map, "Publish", &state->publish);
}

static void add_container(struct arena *arena, struct doc *map, const struct state *state)
{
	const struct strlist *command = &state->command;
	struct strlist args = { command->len ? command->items + 1 : NULL,
				command->len ? command->len - 1 : 0 };

	doc_add_string(arena, map, "Id", state->id);
	doc_add_string(arena, map, "Created", state_time_text(arena, state->created_ns));
	view_add_text(arena, map, "Path", command->len ? command->items[0] : NULL);
	doc_add_strings(arena, map, "Args", &args);
	add_state(arena, doc_add(arena, map, "State", DOC_MAP), state);
	view_add_text(arena, map, "Image", state->image_id);
	view_add_text(arena, map, "ImageName", state->image);
	doc_add_string(arena, map, "Name", state->name);
	add_config(arena, doc_add(arena, map, "Config", DOC_MAP), state);
	doc_add_bool(arena, doc_add(arena, map, "HostConfig", DOC_MAP), "AutoRemove", state->auto_remove);
	add_network(arena, doc_add(arena, map, "NetworkSettings", DOC_MAP), state);
}

static int describe_container(const struct invocation *call, const char *word, struct doc *list)
{
	struct states states;
	struct state state;

	TRY(container_list(call->arena, &states, call->err));
	TRY(container_pick(&states, word, &state, call->err));
	add_container(call->arena, doc_add(call->arena, list, NULL, DOC_MAP), &state);
	return 0;
}

/* In the order in which a word is tried. Each is also spelled "TYPE inspect". */
static const struct kind {
	const char *type;
	inspect_describer *describe;
} kinds[] = {
	{ "container", describe_container },
};

/* TYPE is NULL for any. */
static int describe(const struct invocation *call, const char *type, const char *word, struct doc *list)
{
	array_each(kind, kinds) {
		if (type && !streq(type, kind->type))
			continue;
		int r = kind->describe(call, word, list);

		if (type || r != -ENOENT)
			return r;
	}
	if (type)
		return err_msg(call->err, EINVAL, "--type cannot be '%s'", type);
	return err_msg(call->err, ENOENT, "no such object: \"%s\"", word);
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	struct strlist words = call->arguments.words,
		       spelling = strlist_split(call->arena, call->spelling, ' ');
	const char *type = spelling.len > 1 ? spelling.items[0] : options->type;
	struct doc *list = doc_add(call->arena, NULL, NULL, DOC_LIST);
	struct choice choice = { 0 };

	if (!words.len || options->choice.all || options->choice.latest) {
		TRY(choose_containers(call, &choice));
		vec_each(chosen, &choice.containers)
			add_container(call->arena, doc_add(call->arena, list, NULL, DOC_MAP), &chosen->state);
	}
	vec_each(word, &words) {
		int r = describe(call, type && streq(type, "all") ? NULL : type, *word, list);

		if (r < 0 && (r != -ENOENT || !options->choice.ignore))
			choice.missing = err_report(call->err);
	}
	TRY(output_documents(call->arena, options->format, list, call->err));
	return choice.missing ? EXIT_HEDGEROW : 0;
}

COMMAND(inspect, .name = "inspect", .also = "container inspect", .usage = "[FLAGS] CONTAINER|IMAGE|VOLUME...",
	.summary = "Describe containers, images or volumes, as JSON", .flags = { choice_flags, flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = run);
