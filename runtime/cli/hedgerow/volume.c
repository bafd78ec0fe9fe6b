#include <stdio.h>

#include "base/text.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/hedgerow/container_view.h"
#include "runtime/cli/hedgerow/inspect.h"
#include "runtime/cli/hedgerow/prune.h"
#include "runtime/cli/hedgerow/ps_filter.h"
#include "runtime/container/container.h"
#include "runtime/container/stop.h"
#include "runtime/state/volumes.h"

struct options {
	bool all, force, ignore, quiet, no_heading;
	const char *format;
	struct opt_int seconds;
	struct pairlist labels, filters;
};

#define AT(member) offsetof(struct options, member)

static const struct flag create_flags[] = {
	{ "label", 'l', "KEY=VALUE", flag_pairs, AT(labels), "label the volume" },
	{ "ignore", 0, NULL, flag_bool, AT(ignore), "accept one that exists" },
	{ "driver", 'd', "NAME", flag_holds, .data = "local" },
	{ 0 },
};

static int create(const struct invocation *call)
{
	const struct options *options = call->options;
	struct stored_volume volume = { .labels = options->labels };

	if (call->arguments.words.len)
		volume.name = call->arguments.words.items[0];
	else
		TRY(container_new_id(call->arena, &volume.name, call->err));
	int r = volumes_create(call->arena, &volume, NULL, call->err);

	TRY(r == -EEXIST && options->ignore ? 0 : r);
	puts(volume.name);
	return 0;
}

COMMAND(volume_create, .name = "volume create", .usage = "[FLAGS] [NAME]", .summary = "Create a volume",
	.flags = { create_flags }, .options_size = sizeof(struct options), .max_words = 1, .run = create);

static void add_volume(struct arena *arena, struct doc *list, const struct stored_volume *volume)
{
	struct doc *map = doc_add(arena, list, NULL, DOC_MAP);

	doc_add_string(arena, map, "Name", volume->name);
	doc_add_string(arena, map, "Driver", "local");
	doc_add_string(arena, map, "Mountpoint", volume->data);
	doc_add_string(arena, map, "CreatedAt", state_time_text(arena, volume->created_ns));
	view_add_pairs(arena, map, "Labels", &volume->labels);
	doc_add_string(arena, map, "Scope", "local");
	doc_add(arena, map, "Options", DOC_MAP);
	doc_add_bool(arena, map, "Anonymous", volume->owner);
}

int describe_volume(const struct invocation *call, const char *word, struct doc *list)
{
	struct stored_volume volume;

	TRY(volumes_find(call->arena, word, &volume, call->err));
	add_volume(call->arena, list, &volume);
	return 0;
}

static int exists(const struct invocation *call)
{
	int r = describe_volume(call, call->arguments.words.items[0], NULL);

	return r == -ENOENT ? 1 : r;
}

COMMAND(volume_exists, .name = "volume exists", .usage = "VOLUME",
	.summary = "Exit 0 if the volume exists, and else 1", .min_words = 1, .max_words = 1, .run = exists);

/* Returns 1, 0 or a negative errno. A volume has a name, labels and an age as a container does. */
static int passes(const struct invocation *call, const struct pairlist *filters,
		  const struct stored_volume *volume)
{
	struct states one = { &(struct state){ .name = volume->name,
					       .labels = volume->labels,
					       .created_ns = volume->created_ns },
			      1 };
	struct strlist known = strlist_split(call->arena, "name label label! until", ' '), users;
	const char *dangling = pairlist_get(filters, "dangling");
	struct pairlist shared = { 0 };

	vec_each(filter, filters)
		if (strlist_has(&known, filter->key))
			vec_push(call->arena, &shared, *filter);
		else if (!streq(filter->key, "dangling") ||
			 (!streq(filter->value, "true") && !streq(filter->value, "false")))
			return err_msg(
				call->err, EINVAL,
				"a volume's filters are name, label, label!, until and dangling=true|false");
	TRY(ps_filter(call->arena, &shared, &one, call->err));
	if (!dangling || !one.len)
		return (int)one.len;
	TRY(volumes_users(call->arena, volume, &users, call->err));
	return !users.len == streq(dangling, "true");
}

static int list_matching(const struct invocation *call, const struct pairlist *filters,
			 struct stored_volumes *volumes)
{
	size_t kept = 0;

	TRY(volumes_list(call->arena, volumes, call->err));
	vec_each(volume, volumes) {
		int r = passes(call, filters, volume);

		TRY(r);
		if (r)
			volumes->items[kept++] = *volume;
	}
	volumes->len = kept;
	return 0;
}

static const struct flag list_flags[] = {
	{ "quiet", 'q', NULL, flag_bool, AT(quiet), "print only names" },
	{ "filter", 'f', "KEY=VALUE", flag_pairs, AT(filters), "by name, label, until or dangling" },
	{ "format", 0, "FORMAT", flag_string, AT(format), "json, or a template such as {{.Mountpoint}}" },
	{ "noheading", 'n', NULL, flag_bool, AT(no_heading), "leave out the headings" },
	{ 0 },
};

static int list(const struct invocation *call)
{
	static const struct pair headings[] = { { "Name", "VOLUME NAME" }, { 0 } };
	const struct options *options = call->options;
	struct doc *rows = doc_add(call->arena, NULL, NULL, DOC_LIST);
	struct stored_volumes volumes;

	TRY(list_matching(call, &options->filters, &volumes));
	vec_each(volume, &volumes)
		add_volume(call->arena, rows, volume);
	return output_rows(call->arena,
			   options->format
				   ?: options->quiet ? "{{.Name}}"
						     : "table {{.Driver}}\t{{.Name}}",
			   options->no_heading ? NULL : headings, rows, call->err);
}

COMMAND(volume_ls, .name = "volume ls", .also = "volume list", .usage = "[FLAGS]", .summary = "List volumes",
	.flags = { list_flags }, .options_size = sizeof(struct options), .run = list);

static const struct flag remove_flags[] = {
	{ "all", 'a', NULL, flag_bool, AT(all), "remove every volume" },
	{ "force", 'f', NULL, flag_bool, AT(force), "first remove the containers that use it" },
	{ "time", 't', "SECONDS", flag_number, AT(seconds), "wait this long for those before SIGKILL" },
	{ 0 },
};

static int remove_one(const struct invocation *call, const char *name)
{
	const struct options *options = call->options;
	struct stored_volume volume;
	struct strlist users = { 0 };
	struct states cleared;
	int r = volumes_find(call->arena, name, &volume, call->err);

	/* A damaged record does not say who uses it; users/ does. */
	TRY(r == -EINVAL ? 0 : r);
	TRY(container_list(call->arena, &cleared, call->err));
	if (options->force)
		TRY(volumes_users(call->arena, &volume, &users, call->err));
	vec_each(id, &users)
		TRY(container_remove_within(call->arena, *id, options->seconds, call->err));
	TRY(volumes_remove(&volume, NULL, call->err));
	puts(name);
	return 0;
}

static int remove_chosen(const struct invocation *call)
{
	const struct options *options = call->options;
	struct strlist names = call->arguments.words;
	struct stored_volumes volumes = { 0 };
	int status = 0;

	if (options->all == (names.len > 0))
		return err_msg(call->err, EINVAL, "give volumes by name, or else --all");
	TRY(volumes_sweep(call->err));
	if (options->all)
		TRY(volumes_list(call->arena, &volumes, call->err));
	vec_each(volume, &volumes)
		vec_push(call->arena, &names, volume->name);
	vec_each(name, &names) {
		int r = remove_one(call, *name);

		call->err->status = r == -ENOENT ? 1 : r == -EBUSY ? 2 : 0;
		if (r < 0 && (r != -ENOENT || !options->force))
			status = err_report(call->err);
	}
	return status;
}

COMMAND(volume_rm, .name = "volume rm", .also = "volume remove", .usage = "[FLAGS] VOLUME...",
	.summary = "Remove volumes, with their files", .flags = { remove_flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = remove_chosen);

int prune_volumes(const struct invocation *call)
{
	const struct prune_options *options = call->options;
	struct stored_volumes volumes;

	TRY(list_matching(call, &options->filters, &volumes));
	vec_each(volume, &volumes) {
		int r = volumes_remove(volume, NULL, call->err);

		if (r == 0)
			puts(volume->name);
		TRY(r == -EBUSY ? 0 : r);
	}
	return volumes_sweep(call->err);
}

static int prune(const struct invocation *call)
{
	TRY(prune_confirm(call, "every volume that no container has"));
	return prune_volumes(call);
}

COMMAND(volume_prune, .name = "volume prune", .usage = "[FLAGS]",
	.summary = "Remove the volumes that no container has", .flags = { prune_flags },
	.options_size = sizeof(struct prune_options), .run = prune);
