/* What is made of a container's own files: an image, a tar file, or a list of changes. */
#include <signal.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/hedgerow/doorway.h"
#include "runtime/cli/hedgerow/new_image.h"
#include "runtime/cli/hedgerow/tar_file.h"
#include "runtime/container/pause.h"
#include "runtime/container/remember.h"
#include "runtime/redact/redact.h"
#include "spec/doc/json.h"

enum {
	CHANGES_MAX = 1 << 30
};

struct options {
	struct helper_job job; /* first, for new_image_flags */
	const char *iidfile;
	bool pause;
};

#define FIELD(name) offsetof(struct options, name)

static int aim_at_container(const struct invocation *call, const char *verb, struct state *state)
{
	struct helper_job *job = call->options;

	TRY(container_find(call->arena, call->arguments.words.items[0], state, call->err));
	job->verb = verb;
	job->source = state->id;
	job->owner = state->user;
	job->keep_id = container_keeps_id(call->arena, state);
	job->mount_points = state->mount_points;
	return 0;
}

/* A variable that holds a secret, or came from the host, is stored without its value. */
static void add_variables(struct arena *arena, const struct state *state, const struct recipe *recipe,
			  struct doc *map)
{
	struct strlist defaults = strlist_split(arena, "HOME HOSTNAME PATH TERM container", ' '),
		       given = { 0 };

	vec_each(item, recipe)
		if (item->kind == RECIPE_PLAIN)
			vec_push(arena, &given, item->text);
	doc_each(variable, doc_get(doc_get(state->details, "Config"), "Env")) {
		char *value = arena_strdup(arena, variable->text ?: "");
		const char *name = strsep(&value, "=");

		if (value && (!strlist_has(&defaults, name) || strlist_has(&given, variable->text)))
			doc_add_string(arena, map, name, value);
	}
}

static void add_command(struct arena *arena, const struct state *state, struct doc *settings)
{
	const struct doc *config = doc_get(state->details, "Config");

	if (strstr(strlist_join(arena, &state->command, " "), REDACTED)) {
		say("the container's command holds a secret, so the image keeps its own");
		return;
	}
	doc_each(member, config)
		if (streq(member->key, "Cmd") || streq(member->key, "Entrypoint")) {
			struct doc *copy = doc_add(arena, settings, member->key, DOC_LIST);

			copy->first = member->first;
		}
}

/* Returns a file in memory. */
static int describe_settings(struct arena *arena, const struct state *state, struct err *err)
{
	struct doc *settings = doc_add(arena, NULL, NULL, DOC_MAP),
		   *labels = doc_add(arena, settings, "Labels", DOC_MAP);
	const char *user = doc_get_string(doc_get(state->details, "Config"), "User");
	struct recipe recipe = { 0 };
	/* A container with --rm has none. */
	int r = recall_recipe(arena, state->path, &recipe, err);

	TRY(r == -ENOENT ? 0 : r);
	vec_each(label, &state->labels)
		doc_add_string(arena, labels, label->key, label->value);
	add_variables(arena, state, &recipe, doc_add(arena, settings, "Env", DOC_MAP));
	add_command(arena, state, settings);
	doc_add_string(arena, settings, "WorkingDir", state->workdir);
	if (user)
		doc_add_string(arena, settings, "User", user);
	r = file_in_memory(json_format(arena, settings, false));
	return r < 0 ? err_set(err, -r, "describe the container") : r;
}

/* A Ctrl-C ends the helper at once, and us once the container goes on. */
static int store_paused(const struct invocation *call, const struct state *state, int settings)
{
	const struct options *options = call->options;
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM, SIGPIPE };
	sigset_t ending, before;
	struct err err;

	sigemptyset(&ending);
	array_each(signal, signals)
		sigaddset(&ending, *signal);
	sigprocmask(SIG_BLOCK, &ending, &before);
	int r = container_pause(state, call->err);

	if (r == 0) {
		r = new_image_store(call, &options->job, settings, options->iidfile);
		if (container_unpause(state, &err) < 0)
			err_report(&err);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return r;
}

static int commit(const struct invocation *call)
{
	struct options *options = call->options;
	const struct strlist *words = &call->arguments.words;
	struct state state;

	TRY(aim_at_container(call, "commit", &state));
	auto_fd int settings = describe_settings(call->arena, &state, call->err);

	TRY(settings);
	TRY(new_image_name(call, &(struct strlist){ words->items + 1, words->len - 1 }, &options->job));
	if (options->pause && state.status == STATE_RUNNING && !container_is_paused(&state))
		return store_paused(call, &state, settings);
	return new_image_store(call, &options->job, settings, options->iidfile);
}

static const struct flag commit_flags[] = {
	{ "author", 'a', "NAME", flag_string, FIELD(job.author), "name the image's author" },
	{ "iidfile", 0, "FILE", flag_string, FIELD(iidfile), "write the image's id to a file" },
	{ "pause", 'p', NULL, flag_bool, FIELD(pause), "pause a running container meanwhile" },
	/* The store keeps no manifest; save chooses its format. */
	{ "format", 'f', "FORMAT", flag_holds, .data = "docker|oci" },
	{ 0 },
};

COMMAND(commit, .name = "commit", .also = "container commit", .usage = "[FLAGS] CONTAINER [NAME]",
	.summary = "Make an image from a container's files", .flags = { new_image_flags, commit_flags },
	.options_size = sizeof(struct options), .min_words = 1, .max_words = 2, .run = commit);

static int export(const struct invocation *call)
{
	struct helper_job *job = call->options;
	struct state state;

	TRY(aim_at_container(call, "export", &state));
	return tar_file_write(call->arena, job, call->err);
}

static const struct flag export_flags[] = {
	{ "output", 'o', "FILE", flag_string, FIELD(job.target), "write this, not standard output" },
	{ 0 },
};

COMMAND(export, .name = "export", .also = "container export", .usage = "[-o FILE] CONTAINER",
	.summary = "Write a container's files as a tar file, without its volumes", .flags = { export_flags },
	.options_size = sizeof(struct options), .min_words = 1, .max_words = 1, .run = export);

static int print_changes(const struct invocation *call, const char *format, struct bytes changes)
{
	static const char *const kinds[] = { "Cchanged", "Aadded", "Ddeleted" };
	struct doc *root = doc_add(call->arena, NULL, NULL, DOC_MAP);

	if (format && !output_is_json(format))
		return err_msg(call->err, EINVAL, "--format can only be json");
	array_each(kind, kinds) {
		struct strlist paths = { 0 };

		for (const char *at = changes.data; at < changes.data + changes.len; at += strlen(at) + 1)
			if (*at == **kind)
				vec_push(call->arena, &paths, at + 1);
		if (paths.len)
			doc_add_strings(call->arena, root, *kind + 1, &paths);
	}
	for (const char *at = changes.data; !format && at < changes.data + changes.len; at += strlen(at) + 1)
		printf("%c %s\n", *at, table_cell(call->arena, at + (*at != '\0')));
	return format ? output_documents(call->arena, format, root, call->err) : 0;
}

static int diff(const struct invocation *call)
{
	const struct helper_job *job = call->options;
	struct bytes changes;
	struct state state;

	TRY(aim_at_container(call, "diff", &state));
	TRY(helper_capture(call->arena, job, -1, CHANGES_MAX, &changes, call->err));
	return print_changes(call, job->format, changes);
}

static const struct flag diff_flags[] = {
	{ "format", 0, "json", flag_string, FIELD(job.format), "print JSON" },
	{ 0 },
};

COMMAND(container_diff, .name = "container diff", .usage = "[FLAGS] CONTAINER",
	.summary = "List the paths that a container added, changed and deleted", .flags = { diff_flags },
	.options_size = sizeof(struct options), .min_words = 1, .max_words = 1, .run = diff);
