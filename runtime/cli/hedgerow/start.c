#include "runtime/cli/hedgerow/start.h"

#include <stdio.h>
#include <unistd.h>

#include "base/child.h"
#include "base/process.h"
#include "runtime/cli/hedgerow/attach.h"
#include "runtime/cli/run_checks.h"
#include "runtime/container/run.h"

struct options {
	struct choice_options choice;
	bool attach, interactive, no_sig_proxy;
	const char *detach_keys;
};

#define AT(member) offsetof(struct options, member)

static const struct flag flags[] = {
	{ "attach", 'a', NULL, flag_bool, AT(attach), "run it in the foreground" },
	{ "interactive", 'i', NULL, flag_bool, AT(interactive),
	  "likewise; one created with -i gets our standard input" },
	{ "sig-proxy", 0, NULL, flag_not, AT(no_sig_proxy),
	  "with =false, the container outlives a signal to us" },
	{ "all", 0, NULL, flag_bool, AT(choice.all), "start every container" },
	{ "latest", 'l', NULL, flag_bool, AT(choice.latest), "start the newest container" },
	{ "filter", 'f', "KEY=VALUE", flag_pairs, AT(choice.filters),
	  "start only those that match, as in ps" },
	{ "detach-keys", 0, "KEYS", flag_choice, AT(detach_keys), .data = "" },
	{ 0 },
};

int start_recall(struct arena *arena, struct memory *memory, struct request_options *options, struct err *err)
{
	static const struct flag *const tables[] = { request_flags, podman_flags, NULL };
	struct request *request = &options->request;
	struct strlist words = { 0 };
	struct arguments arguments;

	TRY(recall_flags(arena, memory, &words, err));
	TRY(flags_parse(arena, tables, true, (char **)words.items ?: (char *[]){ NULL }, options, &arguments,
			err));
	TRY(recall_request(arena, memory, request, err));
	TRY(request_finish(arena, options, err));
	request->podman.detach = true;
	return podman_flags_finish(arena, &arguments, request, err);
}

static int recall(struct arena *arena, const struct state *state, struct memory *memory,
		  struct request_options *options, struct err *err)
{
	if (!state->startable) {
		err_msg(err, ENOTSUP, "an earlier hedgerow made it, and did not store how");
		return err_remedy(err, "keep its files with 'hedgerow commit', and run that image");
	}
	return recall_load(arena, state->path, memory, err) ?: start_recall(arena, memory, options, err);
}

static int start(struct arena *arena, const struct chosen *chosen, const struct options *how, struct err *err)
{
	struct request_options *options = arena_new(arena, struct request_options);
	struct memory memory;

	if (recall(arena, &chosen->state, &memory, options, err) < 0)
		return err_prefix(err, "cannot start container %s", chosen->state.name);
	options->request.podman.detach = !how->attach && !how->interactive;
	options->request.podman.no_sig_proxy = how->no_sig_proxy;
	return run_stored(arena, &options->request,
			  &(struct stored_start){ chosen->state, memory, chosen->word }, err);
}

/* In a child, since a start changes the working directory, and ends its caller. */
int start_in_background(struct arena *arena, const struct chosen *chosen)
{
	struct err err = { 0 };

	fflush(stdout);
	pid_t child = child_fork(&(struct child_options){ "a container", CHILD_ALL_FDS }, NULL, &err);
	int r = child ? child : start(arena, chosen, &(struct options){ 0 }, &err);

	if (child == 0)
		_exit(r < 0 ? err_report(&err) : r);
	return r < 0 ? err_report(&err) : process_wait(child) ? EXIT_HEDGEROW : 0;
}

static int start_attached(const struct invocation *call, const struct choice *choice)
{
	const struct options *options = call->options;
	const struct chosen *chosen = choice->containers.items;

	if (choice->missing)
		return EXIT_HEDGEROW;
	if (choice->containers.len != 1)
		return err_msg(call->err, EINVAL, "--attach takes one container");
	if (container_is_idle(&chosen->state))
		return start(call->arena, chosen, options, call->err);
	return attach_to(call, &chosen->state,
			 &(struct attach_options){ .no_stdin = !options->interactive,
						   .no_sig_proxy = options->no_sig_proxy,
						   .detach_keys = options->detach_keys });
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	struct choice choice;

	if (options->choice.all && call->arguments.words.len)
		return err_msg(call->err, EINVAL,
			       "either start all containers or the container(s) provided in the arguments");
	TRY(choose_containers(call, &choice));
	if (options->attach || options->interactive)
		return start_attached(call, &choice);
	int status = choice.missing ? EXIT_HEDGEROW : 0;

	vec_each(chosen, &choice.containers)
		if (container_is_idle(&chosen->state))
			status = start_in_background(call->arena, chosen) ?: status;
		else if (call->arguments.words.len)
			puts(chosen->word);
	return status;
}

COMMAND(start, .name = "start", .also = "container start", .usage = "[FLAGS] CONTAINER...",
	.summary = "Start containers that were created or have ended, with their files", .flags = { flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = run);
