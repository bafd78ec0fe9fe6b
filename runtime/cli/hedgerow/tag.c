/* The names of stored images. */
#include "base/cleanup.h"
#include "rootfs-tools/store/store.h"
#include "runtime/cli/command.h"
#include "spec/image/reference.h"

typedef int renamer(struct store *store, struct stored_image *image, const struct strlist *words);

static int rename_image(const struct invocation *call, renamer *rename)
{
	const struct strlist *words = &call->arguments.words;
	auto_store struct store store = STORE_INIT;
	struct image_match match;

	TRY(store_open(call->arena, &store, call->err));
	auto_fd int lock = store_begin_change(&store);

	TRY(lock);
	TRY(image_index_find(call->arena, &store.index, words->items[0], &match, call->err));
	TRY(rename(&store, match.image, &(struct strlist){ words->items + 1, words->len - 1 }));
	return store_commit(&store);
}

static int add_names(struct store *store, struct stored_image *image, const struct strlist *words)
{
	const char *name;

	vec_each(word, words) {
		TRY(reference_for_new(store->arena, *word, &name, store->err));
		image_index_tag(store->arena, &store->index, image, name);
	}
	return 0;
}

static int remove_names(struct store *store, struct stored_image *image, const struct strlist *words)
{
	const struct image_index alone = { .images = { image, 1 } };
	struct image_match match;

	while (!words->len && image->names.len)
		image_index_untag(store->arena, image, image->names.items[0]);
	vec_each(word, words) {
		if (image_index_find(store->arena, &alone, *word, &match, store->err) < 0 || !match.name)
			return err_msg(store->err, ENOENT, "%s: tag not known", *word);
		image_index_untag(store->arena, image, match.name);
	}
	return 0;
}

static int tag(const struct invocation *call)
{
	return rename_image(call, add_names);
}

static int untag(const struct invocation *call)
{
	return rename_image(call, remove_names);
}

static int exists(const struct invocation *call)
{
	auto_store struct store store = STORE_INIT;
	struct image_match match;

	TRY(store_peek(call->arena, &store, call->err));
	int r = image_index_find(call->arena, &store.index, call->arguments.words.items[0], &match,
				 call->err);

	return r == -ENOENT ? 1 : r;
}

COMMAND(tag, .name = "tag", .also = "image tag", .usage = "IMAGE NAME...",
	.summary = "Give an image more names", .min_words = 2, .max_words = ANY_WORDS, .run = tag);
COMMAND(untag, .name = "untag", .also = "image untag", .usage = "IMAGE [NAME...]",
	.summary = "Take those names, or all, from an image, and keep it", .min_words = 1,
	.max_words = ANY_WORDS, .run = untag);
COMMAND(image_exists, .name = "image exists", .usage = "IMAGE",
	.summary = "Exit with 0 if the store has the image, and else with 1", .min_words = 1, .max_words = 1,
	.run = exists);
