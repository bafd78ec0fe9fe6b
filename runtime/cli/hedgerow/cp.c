#include <stdlib.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "rootfs-tools/store/store.h"
#include "runtime/cli/hedgerow/doorway.h"
#include "runtime/trust/typed_path.h"
#include "spec/paths/view.h"

struct options {
	struct helper_job job;
	bool keep_owners;
};

#define FIELD(name) offsetof(struct options, name)

static const struct flag flags[] = {
	{ "archive", 'a', NULL, flag_not, FIELD(keep_owners),
	  "with =false, keep the owners, and do not give the files to the container's user" },
	{ "overwrite", 0, NULL, flag_bool, FIELD(job.overwrite),
	  "let a folder replace a file, and a file a folder" },
	{ "quiet", 'q', NULL, flag_holds },
	/* podman too does nothing for it. */
	{ "pause", 0, NULL, flag_holds },
	{ 0 },
};

struct end {
	const char *path, *folder;
	struct state state; /* its id is NULL on the host */
};

/* A path that starts with "/" or "." may hold a colon. */
static int read_end(const struct invocation *call, const struct states *states, const char *word,
		    struct end *end)
{
	const char *colon = *word == '/' || *word == '.' ? NULL : strchr(word, ':');
	auto_free char *cwd = colon || *word == '/' ? NULL : getcwd(NULL, 0);

	*end = (struct end){ colon ? colon + 1 : word, arena_strdup(call->arena, cwd ?: "/") };
	if (!*end->path)
		return err_msg(call->err, EINVAL, "'%s' names no path", word);
	if (!colon)
		return cwd || *word == '/' ? 0 : err_set(call->err, errno, "find the current folder");
	TRY(container_pick(states, arena_copy(call->arena, word, (size_t)(colon - word)), &end->state,
			   call->err));
	end->folder = end->state.workdir ?: "/";
	return 0;
}

static int pin_host_path(const struct invocation *call, const struct end *end)
{
	struct helper_job *job = call->options;

	if (end->state.id || streq(end->path, "-") || path_is_kernels(end->path))
		return 0;
	return typed_path_resolve(call->arena, end->path, &job->real, call->err);
}

static int check_kept(const struct invocation *call, const struct state *state)
{
	if (!state->image_id || access(path_join(call->arena, state->path, STORE_PIN), F_OK) == 0)
		return 0;
	return err_msg(call->err, ENOENT, "container %s was removed during the copy", state->name);
}

static int copy(const struct invocation *call, const struct end *from, const struct end *to)
{
	struct options *options = call->options;
	struct helper_job *job = &options->job;
	auto_door struct door source = DOOR_INIT, target = DOOR_INIT;
	bool same = from->state.id && to->state.id && streq(from->state.id, to->state.id);
	/* In the order of their ids, since each door may hold a lock. */
	bool target_first = to->state.id && strcmp(to->state.id, from->state.id ?: "") < 0;

	if (target_first)
		TRY(door_open(call->arena, &to->state, &target, call->err));
	if (from->state.id)
		TRY(door_open(call->arena, &from->state, &source, call->err));
	if (to->state.id && !same && !target_first)
		TRY(door_open(call->arena, &to->state, &target, call->err));
	job->verb = "copy";
	job->source = from->path;
	job->target = to->path;
	job->from = from->state.name;
	job->to = to->state.name;
	job->fleeting = same ? source.fleeting : target.fleeting;
	job->owner = options->keep_owners ? NULL : to->state.user;
	strlist_add_all(call->arena, &job->folders, (const char *[]){ from->folder, to->folder, NULL });
	return helper_run_with(job, (struct helper_fds){ 0, 1, source.way, same ? source.way : target.way },
			       call->err);
}

static int run(const struct invocation *call)
{
	struct end from, to;
	struct states states;

	TRY(container_list(call->arena, &states, call->err));
	TRY(read_end(call, &states, call->arguments.words.items[0], &from));
	TRY(read_end(call, &states, call->arguments.words.items[1], &to));
	if (!from.state.id && !to.state.id)
		return err_msg(call->err, EINVAL, "one of the two paths must be CONTAINER:PATH");
	TRY(pin_host_path(call, &from));
	TRY(pin_host_path(call, &to));
	return copy(call, &from, &to) ?: check_kept(call, &from.state);
}

COMMAND(cp, .name = "cp", .also = "container cp", .usage = "[FLAGS] [CONTAINER:]SOURCE [CONTAINER:]TARGET",
	.summary = "Copy files into and out of containers; - is a tar stream", .flags = { flags },
	.options_size = sizeof(struct options), .min_words = 2, .max_words = 2, .run = run);
