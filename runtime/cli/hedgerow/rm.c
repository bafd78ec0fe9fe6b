#include <stdio.h>
#include <string.h>

#include "runtime/cli/hedgerow/container_choice.h"
#include "runtime/state/volumes.h"

/* podman's exit statuses. */
enum {
	EXIT_MISSING = 1,
	EXIT_RUNNING = 2,
};

static const struct flag flags[] = {
	{ "force", 'f', NULL, flag_bool, offsetof(struct stop_options, force),
	  "stop a running container first" },
	{ "volumes", 'v', NULL, flag_bool, offsetof(struct stop_options, volumes),
	  "also remove its anonymous volumes" },
	/* No container needs another. */
	{ "depend", 0, NULL, flag_holds },
	{ 0 },
};

static int remove_one(const struct chosen *chosen, bool volumes, struct err *err)
{
	int r = container_remove(&chosen->state, err);

	err->status = r == -EBUSY ? EXIT_RUNNING : 0;
	TRY(r);
	if (volumes)
		TRY(volumes_remove_anonymous(chosen->state.id, err));
	puts(chosen->word);
	return 0;
}

/* No list shows such a container, so it goes by its whole id, which the message about it gives. */
static bool remove_if_damaged(const struct invocation *call)
{
	const struct strlist *words = &call->arguments.words;
	const char *root = container_root(call->arena);
	auto_state struct state state = STATE_INIT;

	return words->len == 1 && strlen(words->items[0]) == CONTAINER_ID_LEN &&
	       state_open(call->arena, root, words->items[0], &state, call->err) == -EINVAL &&
	       state_remove(root, words->items[0], call->err) == 0 && puts(words->items[0]) >= 0;
}

static int run(const struct invocation *call)
{
	struct stop_options *options = call->options;
	struct choice choice;

	if (options->seconds.set && !options->force)
		return err_msg(call->err, EINVAL, "--time needs --force");
	if (options->force && remove_if_damaged(call))
		return 0;
	/* Docker kills at once, where podman first waits. */
	if (!options->seconds.set && called_docker)
		options->seconds = (struct opt_int){ true, 0 };
	options->choice.ignore |= options->force;
	TRY(choose_containers(call, &choice));
	if (options->force)
		TRY(stop_chosen(call, &choice));
	int status = choice.failed ? EXIT_HEDGEROW : choice.missing ? EXIT_MISSING : 0;

	vec_each(chosen, &choice.containers)
		if (remove_one(chosen, options->volumes, call->err) < 0)
			status = err_report(call->err);
	return status;
}

COMMAND(rm, .name = "rm", .also = "container rm", .usage = "[FLAGS] CONTAINER...",
	.summary = "Remove containers, with their files and logs",
	.flags = { choice_flags, picking_flags, flags, stop_flags },
	.options_size = sizeof(struct stop_options), .max_words = ANY_WORDS, .run = run);
