/* The files that come with an image, and the store's index. NUL bytes part the files that a manifest leads
 * to. */
#include <string.h>

#include "spec/image/account.h"
#include "spec/image/config.h"
#include "spec/image/ids.h"
#include "spec/image/index.h"
#include "spec/image/manifest.h"

/* Each read takes the next part; an empty one is an absent file. */
static int read_next(void *context, struct blob_ref ref, struct bytes *content)
{
	struct bytes *rest = context;

	(void)ref;
	*content = (struct bytes){ rest->data, strnlen(rest->data, rest->len) };
	size_t used = content->len + (content->len < rest->len);

	*rest = (struct bytes){ rest->data + used, rest->len - used };
	return content->len ? 0 : -ENOENT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	struct bytes text = { arena_copy(&arena, data, size), size }, rest = text;
	struct saved_images images = { 0 };
	struct image_config config;
	struct image_index index;
	struct image_match match;
	struct account account;
	struct err err = { 0 };

	manifest_list_images(&arena, read_next, &rest, "folder", &images, &err);
	image_config_parse(&arena, text, &config, &err);
	if (image_index_parse(&arena, "index", text, &index, &err) == 0)
		image_index_find(&arena, &index, "abc", &match, &err);
	account_resolve(&arena, "app", text.data, text.data, &account, &err);
	id_space_from_subids(text.data, text.data, "app", 1);
	return 0;
}
