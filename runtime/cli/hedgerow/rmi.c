#include <stdio.h>

#include "base/text.h"
#include "rootfs-tools/store/sweep.h"
#include "runtime/cli/command.h"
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
				TRY(container_remove_by_force(store->arena, pin->container, store->err));
	}
	return 0;
}

static int check_removable(const struct removal *removal, const struct image_match *match, const char *word)
{
	struct err *err = removal->store->err;

	vec_each(pin, &removal->pins) {
		if (!streq(pin->image, match->image->id))
			continue;
		err_msg(err, EBUSY, "the image %s is in use by container %.12s", word, pin->container);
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
		image_index_untag(match.image, match.name);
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

COMMAND(rmi, .name = "rmi", .usage = "[FLAGS] IMAGE...", .summary = "Remove images", .flags = { flags },
	.options_size = sizeof(struct options), .max_words = ANY_WORDS, .run = run);
