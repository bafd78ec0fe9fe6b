#include <stdio.h>

#include "base/text.h"
#include "runtime/cli/format/template.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/cli/hedgerow/container_view.h"
#include "spec/doc/json.h"

struct options {
	struct choice_options choice;
	const char *format, *type;
};

static const struct flag flags[] = {
	{ "format", 'f', "FORMAT", flag_string, offsetof(struct options, format),
	  "json (the default), or a template such as {{.State.Status}}" },
	{ "type", 't', "TYPE", flag_string, offsetof(struct options, type) },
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

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	struct doc *list = doc_add(call->arena, NULL, NULL, DOC_LIST);
	struct choice choice;
	const char *text;

	if (options->type && !streq(options->type, "container"))
		return err_msg(call->err, EINVAL, "only containers can be inspected, not --type %s",
			       options->type);
	TRY(choose_containers(call, &choice));
	vec_each(chosen, &choice.containers)
		add_container(call->arena, doc_add(call->arena, list, NULL, DOC_MAP), &chosen->state);
	if (!options->format || view_wants_json(options->format)) {
		fputs(json_format(call->arena, list, list->first != NULL).data, stdout);
	} else {
		doc_each(item, list) {
			TRY(template_render(call->arena, options->format, item, &text, call->err));
			puts(text);
		}
	}
	return choice.missing ? EXIT_HEDGEROW : 0;
}

COMMAND(inspect, .name = "inspect", .usage = "[FLAGS] CONTAINER...",
	.summary = "Describe containers, as JSON", .flags = { choice_flags, flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = run);
