#include "spec/image/index.h"

#include "base/text.h"
#include "base/units.h"
#include "spec/doc/json.h"
#include "spec/doc/record.h"
#include "spec/image/ids.h"
#include "spec/image/reference.h"

enum {
	ID_PREFIX_MIN = 3,
	FORMER_MAX = 32
};

RECORD(image_shape, struct stored_image, RECORD_FIELD(struct stored_image, id, "id", .required = true),
       RECORD_FIELD(struct stored_image, names, "names"),
       RECORD_FIELD(struct stored_image, ids, "ids", .required = true),
       RECORD_FIELD(struct stored_image, layers, "layers"),
       RECORD_FIELD(struct stored_image, created, "created"), RECORD_FIELD(struct stored_image, size, "size"),
       RECORD_FIELD(struct stored_image, digest, "digest"),
       RECORD_FIELD(struct stored_image, former, "former"));
RECORD_LIST(images_shape, image_shape);
RECORD(index_shape, struct image_index,
       RECORD_FIELD(struct image_index, version, "version", .required = true),
       RECORD_NESTED(struct image_index, images, "images", images_shape));

static bool image_valid(const struct stored_image *image)
{
	struct id_space space;

	vec_each(layer, &image->layers)
		if (!*layer || !**layer || **layer == '.' || strchr(*layer, '/'))
			return false;
	vec_each(name, &image->former)
		if (!*name)
			return false;
	vec_each(name, &image->names)
		if (!*name || !strchr(*name, '/') || !strchr(strchr(*name, '/'), ':'))
			return false;
	return image->id && image->ids && strlen(image->id) == DIGEST_HEX_LEN && is_lower_hex(image->id) &&
	       id_space_parse(image->ids, &space);
}

int image_index_parse(struct arena *arena, const char *name, struct bytes text, struct image_index *index,
		      struct err *err)
{
	struct doc *root;
	uint64_t version;

	*index = (struct image_index){ 0 };
	TRY(json_parse(arena, name, text, &root, err));
	const struct doc *stated = doc_get(root, "version");

	if (stated && stated->text && parse_uint(stated->text, UINT64_MAX, &version) &&
	    version > STORE_VERSION) {
		err_msg(err, EPROTO, "%s has version %s, and this hedgerow knows version %d", name,
			stated->text, STORE_VERSION);
		return err_remedy(err, "upgrade hedgerow");
	}
	TRY(record_read(arena, name, &index_shape, root, index, err));
	vec_each(image, &index->images)
		if (!image_valid(image))
			return err_msg(err, EINVAL, "%s is damaged", name);
	return 0;
}

struct bytes image_index_format(struct arena *arena, const struct image_index *index)
{
	struct image_index current = { STORE_VERSION, index->images };

	return json_format(arena, record_write(arena, NULL, NULL, &index_shape, &current), true);
}

enum likeness {
	WHOLE_NAME,
	NAME_ENDING,
	ID_START,
	DIGEST
};

/* Returns how many images match, up to two. */
static int search(const struct image_index *index, enum likeness how, const char *text,
		  struct image_match *match)
{
	int count = 0;

	vec_each(image, &index->images) {
		struct image_match found = { (how == ID_START
						      ? text_after(image->id, text) != NULL
						      : how == DIGEST && streq(image->digest ?: "", text))
						     ? image
						     : NULL };

		vec_each(name, &image->names)
			if (how == WHOLE_NAME ? streq(*name, text)
					      : how == NAME_ENDING && text_ends_with(*name, text))
				found = (struct image_match){ image, *name };
		if (found.image && count++)
			break;
		if (found.image)
			*match = found;
	}
	return count;
}

static int search_names(struct arena *arena, const struct image_index *index, const struct reference *name,
			struct image_match *match)
{
	int count = search(index, WHOLE_NAME, reference_format(arena, name, "localhost"), match);

	if (count || name->registry)
		return count;
	return search(index, WHOLE_NAME, reference_format(arena, name, "docker.io"), match)
		       ?: search(index, NAME_ENDING, reference_format(arena, name, ""), match);
}

int image_index_find(struct arena *arena, const struct image_index *index, const char *typed,
		     struct image_match *match, struct err *err)
{
	const char *hex = text_after(typed, "sha256:") ?: typed;
	bool like_id = is_lower_hex(hex) && strlen(hex) >= ID_PREFIX_MIN;
	struct reference name;
	int count = 0;

	TRY(reference_parse(arena, typed, &name, err));
	/* An archive chooses its images' names, so no name may pose as a whole id. */
	if (!like_id || strlen(hex) != DIGEST_HEX_LEN)
		count = search_names(arena, index, &name, match);
	if (!count && name.digest)
		count = search(index, DIGEST, name.digest, match);
	if (!count && like_id)
		count = search(index, ID_START, hex, match);
	if (count == 1)
		return 0;
	if (!count)
		return err_msg(err, ENOENT, "%s: image not known", typed);
	err_msg(err, EINVAL, "'%s' fits more than one image", typed);
	return err_remedy(err, "give a whole name or id from 'hedgerow images'");
}

static bool remove_name(struct strlist *names, const char *name)
{
	size_t kept = 0, had = names->len;

	vec_each(other, names)
		if (!streq(*other, name))
			names->items[kept++] = *other;
	while (names->len > kept)
		names->items[--names->len] = NULL;
	return kept < had;
}

void image_index_untag(struct arena *arena, struct stored_image *image, const char *name)
{
	if (!remove_name(&image->names, name))
		return;
	remove_name(&image->former, image->former.len < FORMER_MAX ? name : image->former.items[0]);
	vec_push(arena, &image->former, name);
}

void image_index_tag(struct arena *arena, struct image_index *index, struct stored_image *image,
		     const char *name)
{
	vec_each(other, &index->images)
		if (other != image)
			image_index_untag(arena, other, name);
	remove_name(&image->former, name);
	if (!strlist_has(&image->names, name))
		vec_push(arena, &image->names, name);
}

void image_index_put(struct arena *arena, struct image_index *index, const struct stored_image *image)
{
	struct image_match match;

	if (!search(index, ID_START, image->id, &match))
		match.image = vec_add(arena, &index->images);
	struct stored_image before = *match.image;

	*match.image = *image;
	match.image->names = before.names;
	match.image->former = before.former;
	vec_each(name, &image->names)
		image_index_tag(arena, index, match.image, *name);
}

void image_index_drop(struct image_index *index, struct stored_image *image)
{
	const struct stored_image *last = &index->images.items[--index->images.len];

	memmove(image, image + 1, (size_t)(last - image) * sizeof(*image));
}
