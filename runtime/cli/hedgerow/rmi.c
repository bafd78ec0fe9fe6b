#include "runtime/cli/hedgerow/rmi.h"

#include <stdio.h>

#include "base/text.h"
#include "rootfs-tools/store/sweep.h"
#include "runtime/cli/hedgerow/image_view.h"
#include "runtime/cli/hedgerow/prune.h"
#include "runtime/container/stop.h"

/* podman's exit statuses. */
enum {
	EXIT_MISSING = 1,
	EXIT_IN_USE = 2,
};

struct options {
	bool all, force, ignore;
};

static const struct flag flags[] = {
	{ "all", 'a', NULL, flag_bool, offsetof(struct options, all), "remove every image" },
	{ "force", 'f', NULL, flag_bool, offsetof(struct options, force),
	  "first remove the containers that use it" },
	{ "ignore", 'i', NULL, flag_bool, offsetof(struct options, ignore),
	  "pass over an image that is absent" },
	/* No image is kept for another's sake. */
	{ "no-prune", 0, NULL, flag_holds },
	{ 0 },
};

struct removal {
	const struct options *options;
	struct store *store;
	struct pins pins;
	struct strlist words, lines;
};

static bool only_untags(const struct image_match *match)
{
	return match->name && match->image->names.len > 1;
}

static int remove_containers(const struct removal *removal)
{
	const struct store *store = removal->store;
	struct image_match match;

	vec_each(word, &removal->words) {
		if (image_index_find(store->arena, &store->index, *word, &match, store->err) < 0 ||
		    only_untags(&match))
			continue;
		vec_each(pin, &removal->pins)
			if (streq(pin->image, match.image->id))
				TRY(container_remove_within(store->arena, pin->container,
							    (struct opt_int){ 0 }, store->err));
	}
	return 0;
}

static int check_removable(const struct removal *removal, const struct image_match *match, const char *word)
{
	struct err *err = removal->store->err;

	vec_each(pin, &removal->pins) {
		if (!streq(pin->image, match->image->id))
			continue;
		err_msg(err, EBUSY, "image used by %s: image is in use by a container", pin->container);
		err->status = EXIT_IN_USE;
		return err_remedy(err, "remove the container first, or add --force");
	}
	if (match->image->names.len < 2 || removal->options->force || removal->options->all)
		return 0;
	err_msg(err, EBUSY, "the image %s has more than one name", word);
	return err_remedy(err, "remove each name, or add --force");
}

static int remove_image(struct removal *removal, const char *word)
{
	struct store *store = removal->store;
	struct arena *arena = store->arena;
	struct image_match match;
	int r = image_index_find(arena, &store->index, word, &match, store->err);

	if (r == -ENOENT)
		store->err->status = EXIT_MISSING;
	if (r < 0)
		return r == -ENOENT && (removal->options->ignore || removal->options->force) ? 0 : r;
	if (only_untags(&match)) {
		vec_push(arena, &removal->lines, arena_printf(arena, "Untagged: %s", match.name));
		image_index_untag(arena, match.image, match.name);
		return 0;
	}
	TRY(check_removable(removal, &match, word));
	vec_each(name, &match.image->names)
		vec_push(arena, &removal->lines, arena_printf(arena, "Untagged: %s", *name));
	vec_push(arena, &removal->lines, arena_printf(arena, "Deleted: %s", match.image->id));
	image_index_drop(&store->index, match.image);
	return 0;
}

/* With the store to ourselves, no container can start to use an image. Returns the exit status. */
static int remove_images(struct removal *removal)
{
	struct store *store = removal->store;
	int status = 0;

	TRY(sweep_take_store(store, true));
	removal->pins = (struct pins){ 0 };
	TRY(store_list_pins(store, &removal->pins));
	vec_each(word, &removal->words) {
		int outcome = remove_image(removal, *word) < 0 ? err_report(store->err) : 0;

		status = outcome > status ? outcome : status;
	}
	if (removal->lines.len)
		TRY(store_commit(store));
	TRY(sweep_layers(store));
	return status;
}

int rmi_if_unused(struct arena *arena, const char *word, const char *id, struct err *err)
{
	auto_store struct store store = STORE_INIT;
	struct removal removal = { &(struct options){ 0 }, &store };
	struct image_match match;

	TRY(store_open(arena, &store, err));
	TRY(sweep_take_store(&store, true));
	TRY(store_list_pins(&store, &removal.pins));
	vec_each(pin, &removal.pins)
		if (streq(pin->image, id))
			return 0;
	if (image_index_find(arena, &store.index, word, &match, err) < 0 || !streq(match.image->id, id))
		return 0;
	TRY(remove_image(&removal, word));
	TRY(store_commit(&store));
	return sweep_layers(&store);
}

static int run(const struct invocation *call)
{
	auto_store struct store store = STORE_INIT;
	struct removal removal = { call->options, &store, .words = call->arguments.words };
	struct states cleared;

	if (removal.options->all == (removal.words.len > 0))
		return err_msg(call->err, EINVAL, "name the images to remove, or give --all alone");
	/* Listing clears up after killed containers, whose pins go with them. */
	TRY(container_list(call->arena, &cleared, call->err));
	TRY(store_open(call->arena, &store, call->err));
	TRY(store_list_pins(&store, &removal.pins));
	vec_each(image, &store.index.images)
		if (removal.options->all)
			vec_push(call->arena, &removal.words, image->id);
	if (removal.options->force)
		TRY(remove_containers(&removal));
	int status = remove_images(&removal);

	TRY(status);
	sweep_work(&store);
	vec_each(line, &removal.lines)
		puts(*line);
	return status;
}

COMMAND(rmi, .name = "rmi", .also = "image rm, image remove", .usage = "[FLAGS] IMAGE...",
	.summary = "Remove images", .flags = { flags }, .options_size = sizeof(struct options),
	.max_words = ANY_WORDS, .run = run);

static int prune_images(struct store *store, const struct prune_options *options)
{
	struct image_views views = { 0 };
	struct strlist ids = { 0 };
	struct image_match match;

	TRY(sweep_take_store(store, true));
	TRY(image_views_list(store, &options->filters, &views));
	vec_each(view, &views)
		if (!view->containers && (options->all || !view->stored->names.len))
			vec_push(store->arena, &ids, view->stored->id);
	vec_each(id, &ids)
		if (image_index_find(store->arena, &store->index, *id, &match, store->err) == 0)
			image_index_drop(&store->index, match.image);
	if (ids.len)
		TRY(store_commit(store));
	vec_each(id, &ids)
		puts(*id);
	return sweep_layers(store);
}

static int prune(const struct invocation *call)
{
	const struct prune_options *options = call->options;
	auto_store struct store store = STORE_INIT;
	struct states cleared;

	TRY(prune_confirm(call, options->all ? "every image that no container uses"
					     : "the unused images that have no name"));
	TRY(container_list(call->arena, &cleared, call->err));
	TRY(store_open(call->arena, &store, call->err));
	TRY(prune_images(&store, options));
	if (!options->filters.len)
		TRY(sweep_builds(&store));
	sweep_work(&store);
	return 0;
}

static const struct flag image_prune_flags[] = {
	{ "all", 'a', NULL, flag_bool, offsetof(struct prune_options, all),
	  "also remove unused images that have a name" },
	{ 0 },
};

COMMAND(image_prune, .name = "image prune", .usage = "[FLAGS]",
	.summary = "Remove unused images that have no name, and the build cache",
	.flags = { prune_flags, image_prune_flags }, .options_size = sizeof(struct prune_options),
	.run = prune);
