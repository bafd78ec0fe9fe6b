#include "runtime/cli/hedgerow/inspect.h"

#include "base/text.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/cli/hedgerow/container_view.h"
#include "runtime/cli/hedgerow/image_view.h"
#include "runtime/container/health.h"
#include "runtime/container/pause.h"
#include "runtime/container/stop.h"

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
	struct health health = health_read(arena, state);

	doc_add_string(arena, map, "Status", view_status(state));
	doc_add_bool(arena, map, "Running", state->status == STATE_RUNNING && !container_is_paused(state));
	doc_add_bool(arena, map, "Paused", container_is_paused(state));
	doc_add_bool(arena, map, "Restarting", streq(view_status(state), "restarting"));
	doc_add_bool(arena, map, "OOMKilled", state->out_of_memory);
	doc_add_bool(arena, map, "Dead", false);
	doc_add_int(arena, map, "Pid", view_pid(state));
	doc_add_int(arena, map, "ConmonPid", container_is_idle(state) ? 0 : state->owner.pid);
	doc_add_int(arena, map, "ExitCode", state->exit_code.value);
	view_add_text(arena, map, "Error", state->error);
	doc_add_string(arena, map, "StartedAt", state_time_text(arena, state->started_ns));
	doc_add_string(arena, map, "FinishedAt", state_time_text(arena, state->finished_ns));
	health_to_doc(arena, map, "Health", &health);
	health_to_doc(arena, map, "Healthcheck", &health);
}

/* Puts the stored members of that part in MAP, in place of those that it has. */
static void add_details(struct arena *arena, struct doc *map, const struct state *state, const char *part)
{
	doc_each(member, doc_get(state->details, part)) {
		struct doc *node = (struct doc *)doc_get(map, member->key ?: "")
					   ?: doc_add(arena, map, member->key ?: "", DOC_NULL);

		*node = (struct doc){ member->type, 0,	       node->key, member->text, member->first,
				      member->last, node->next };
	}
}

static void add_host_config(struct arena *arena, struct doc *map, const struct state *state)
{
	struct doc *restart = doc_add(arena, map, "RestartPolicy", DOC_MAP),
		   *log = doc_add(arena, map, "LogConfig", DOC_MAP);

	view_add_text(arena, restart, "Name", state->restart);
	doc_add_int(arena, restart, "MaximumRetryCount", state->restart_limit);
	view_add_text(arena, log, "Type", state->log_driver ?: "k8s-file");
	view_add_text(arena, log, "Size",
		      state->log_size ? arena_printf(arena, "%.4gMB", (double)state->log_size / (1 << 20))
				      : "0B");
	/* No file has the form that readers of this path expect. */
	view_add_text(arena, log, "Path", NULL);
	doc_add_bool(arena, map, "AutoRemove", state->auto_remove);
	doc_add_bool(arena, map, "Privileged", false);
	view_add_text(arena, map, "NetworkMode", state->network_mode);
	view_add_ports(arena, map, "PortBindings", state);
	add_details(arena, map, state, "HostConfig");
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
	doc_add_int(arena, map, "StopTimeout", container_stop_seconds(state, (struct opt_int){ 0 }));
	add_details(arena, map, state, "Config");
}

static void add_network(struct arena *arena, struct doc *map, const struct state *state)
{
	doc_add_strings(arena, map, "Allow", &state->allow);
	doc_add_strings(arena, map, "Deny", &state->deny);
	doc_add_strings(arena, map, "Publish", &state->publish);
	view_add_ports(arena, map, "Ports", state);
	view_add_text(arena, map, "IPAddress", NULL);
	doc_add(arena, map, "Networks", DOC_MAP);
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
	view_add_text(arena, map, "ImageDigest", NULL);
	view_add_text(arena, map, "ImageName", state->image);
	doc_add_string(arena, map, "Name", state->name);
	add_config(arena, doc_add(arena, map, "Config", DOC_MAP), state);
	add_host_config(arena, doc_add(arena, map, "HostConfig", DOC_MAP), state);
	doc_add_int(arena, map, "RestartCount", state->restarts);
	doc_add_string(arena, map, "Driver", "overlay");
	doc_add(arena, map, "Mounts", DOC_LIST);
	add_details(arena, map, state, "Top");
	add_network(arena, doc_add(arena, map, "NetworkSettings", DOC_MAP), state);
}

static int describe_container(const struct invocation *call, const char *word, struct doc *list)
{
	struct state state;

	TRY(container_find(call->arena, word, &state, call->err));
	add_container(call->arena, doc_add(call->arena, list, NULL, DOC_MAP), &state);
	return 0;
}

/* In the order in which a word is tried. Each is also spelled "TYPE inspect". */
static const struct kind {
	const char *type;
	inspect_describer *describe;
} kinds[] = {
	{ "container", describe_container },
	{ "image", describe_image },
	{ "volume", describe_volume },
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

	if (type && !streq(type, "container") &&
	    (!words.len || options->choice.all || options->choice.latest))
		return err_msg(call->err, EINVAL, "give each %s by its name", type);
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

COMMAND(inspect, .name = "inspect", .also = "volume inspect, container inspect, image inspect",
	.usage = "[FLAGS] CONTAINER|IMAGE|VOLUME...",
	.summary = "Describe containers, images or volumes, as JSON", .flags = { choice_flags, flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = run);
