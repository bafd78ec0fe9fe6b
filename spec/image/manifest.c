#include "spec/image/manifest.h"

#include "base/path.h"
#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/image/config.h"
#include "spec/image/reference.h"

enum {
	NESTING_MAX = 4
};

struct lister {
	struct arena *arena;
	document_reader *read;
	void *context;
	const char *blob_prefix;
	size_t bytes_left; /* an index can name one large document many times */
	struct saved_images *images;
	struct err *err;
	const char *folder;
};

static int read_json(struct lister *lister, struct blob_ref ref, struct doc **root)
{
	struct bytes text;

	TRY(lister->read(lister->context, ref, &text));
	if (text.len > lister->bytes_left)
		return err_msg(lister->err, EFBIG, "the archive's manifests are too large");
	lister->bytes_left -= text.len;
	return json_parse(lister->arena, ref.path, text, root, lister->err);
}

static int add_image(const struct lister *lister, const struct saved_image *image)
{
	if (lister->images->len == SAVED_IMAGES_MAX)
		return err_msg(lister->err, E2BIG, "the archive holds more than %d images", SAVED_IMAGES_MAX);
	vec_push(lister->arena, lister->images, *image);
	return 0;
}

static int add_name(const struct lister *lister, const char *text, const char *registry,
		    struct strlist *names)
{
	struct reference name;

	TRY(reference_parse(lister->arena, text, &name, lister->err));
	/* Only a pull shows that a name with a digest is true. */
	if (!name.digest)
		vec_push(lister->arena, names, reference_format(lister->arena, &name, registry));
	return 0;
}

/* docker names a config HEX.json, sha256:HEX or blobs/sha256/HEX. */
static const char *digest_in_name(struct arena *arena, const char *path)
{
	size_t len = strlen(path) - (text_ends_with(path, ".json") ? strlen(".json") : 0);
	const char *hex =
		len < DIGEST_HEX_LEN ? "" : arena_copy(arena, path + len - DIGEST_HEX_LEN, DIGEST_HEX_LEN);

	return is_lower_hex(hex) ? hex : NULL;
}

static int list_docker_image(const struct lister *lister, const struct doc *item)
{
	struct saved_image image = { { doc_get_string(item, "Config") } };

	if (!image.config.path)
		return err_msg(lister->err, EBADMSG, "an image in manifest.json has no Config");
	image.config.digest = digest_in_name(lister->arena, image.config.path);
	doc_each(layer, doc_get(item, "Layers"))
		vec_push(lister->arena, &image.layers, { layer->text ?: "" });
	doc_each(tag, doc_get(item, "RepoTags"))
		TRY(add_name(lister, tag->text ?: "", "docker.io", &image.names));
	return add_image(lister, &image);
}

static int read_descriptor(const struct lister *lister, const struct doc *descriptor, struct blob_ref *ref)
{
	ref->digest = digest_hex(doc_get_string(descriptor, "digest"));
	if (!ref->digest)
		return err_msg(lister->err, EBADMSG, "the manifest names a part without a sha256 digest");
	ref->path = arena_printf(lister->arena, "%s%s", lister->blob_prefix, ref->digest);
	return 0;
}

/* An index may also list signatures, bills of materials, and kinds that are yet to be invented. */
static bool has_type(const struct doc *descriptor, const char *const *types)
{
	const char *type = doc_get_string(descriptor, "mediaType");

	while (type && *types && !text_after(type, *types))
		types++;
	return *types;
}

static const char *const manifest_types[] = { OCI_TYPE "manifest.", OCI_TYPE "index.",
					      "application/vnd.docker.distribution.manifest.", NULL };
static const char *const config_types[] = { OCI_TYPE "config.", "application/vnd.docker.container.image.",
					    NULL };

static int list_manifest(const struct lister *lister, struct blob_ref ref, const struct doc *manifest,
			 struct strlist names)
{
	struct saved_image image = { .names = names, .manifest = ref };

	if (doc_get(manifest, "artifactType") || !has_type(doc_get(manifest, "config"), config_types))
		return 0;
	if (doc_get(manifest, "fsLayers"))
		return err_msg(lister->err, ENOTSUP,
			       "the image has a manifest of schema 1, which is obsolete");
	TRY(read_descriptor(lister, doc_get(manifest, "config"), &image.config));
	doc_each(layer, doc_get(manifest, "layers"))
		TRY(read_descriptor(lister, layer, vec_add(lister->arena, &image.layers)));
	return add_image(lister, &image);
}

static bool suits_machine(const struct doc *descriptor)
{
	const struct doc *platform = doc_get(descriptor, "platform");

	return streq(doc_get_string(platform, "os") ?: "linux", "linux") &&
	       streq(doc_get_string(platform, "architecture") ?: image_architecture(), image_architecture());
}

static const char *variant_of(const struct doc *descriptor)
{
	return doc_get_string(doc_get(descriptor, "platform"), "variant") ?: "";
}

/* Every processor runs the lowest variant. */
static const char *lowest_variant(const struct doc *descriptors)
{
	const char *lowest = NULL;

	doc_each(choice, descriptors)
		if (doc_get(choice, "platform") && suits_machine(choice) &&
		    has_type(choice, manifest_types) && (!lowest || strcmp(variant_of(choice), lowest) < 0))
			lowest = variant_of(choice);
	return lowest ?: "";
}

static bool is_best(const struct doc *descriptor, const char *lowest)
{
	return suits_machine(descriptor) && strcmp(variant_of(descriptor), lowest) <= 0;
}

static int list_described(struct lister *lister, const struct doc *descriptor, struct strlist names,
			  unsigned depth)
{
	size_t before = lister->images->len;
	struct blob_ref ref = { 0 };
	struct doc *root = NULL;

	if (!has_type(descriptor, manifest_types) || doc_get(descriptor, "artifactType"))
		return 0;
	TRY(read_descriptor(lister, descriptor, &ref));
	TRY(read_json(lister, ref, &root));
	if (!doc_get(root, "manifests"))
		return list_manifest(lister, ref, root, names);
	if (depth == NESTING_MAX)
		return err_msg(lister->err, ELOOP, "indexes are nested more than %d deep", NESTING_MAX);
	const char *lowest = lowest_variant(doc_get(root, "manifests"));

	doc_each(choice, doc_get(root, "manifests"))
		if (lister->images->len == before && is_best(choice, lowest))
			TRY(list_described(lister, choice, names, depth + 1));
	return 0;
}

/* The annotation is free text. In a folder it is mostly a bare tag, and then, as in podman, the path names
 * the image. */
static struct strlist layout_names(const struct lister *lister, const struct doc *descriptor)
{
	const struct doc *notes = doc_get(descriptor, "annotations");
	const char *name = doc_get_string(notes, "io.containerd.image.name")
				   ?: doc_get_string(notes, "org.opencontainers.image.ref.name");
	struct strlist names = { 0 };

	if (lister->folder && !streq(lister->folder, "-") && !strpbrk(name ?: "", "/:"))
		name = arena_printf(lister->arena, "localhost%s:%s",
				    text_lower(path_absolute(lister->arena, "/", lister->folder)),
				    name ?: "latest");
	if (name && add_name(lister, name, "localhost", &names) < 0)
		names.len = 0;
	return names;
}

static int list_layout(struct lister *lister)
{
	struct doc *index = NULL;
	int r = read_json(lister, (struct blob_ref){ "index.json" }, &index);

	if (r == -ENOENT) {
		err_msg(lister->err, EINVAL, NOT_AN_IMAGE ": it has no manifest.json or index.json");
		return err_remedy(lister->err, "for a root folder or its tar file, use 'hedgerow import'");
	}
	TRY(r);
	const struct doc *manifests = doc_get(index, "manifests");
	const char *lowest = lowest_variant(manifests);

	lister->blob_prefix = "blobs/sha256/";
	doc_each(descriptor, manifests)
		if (is_best(descriptor, lowest) || manifests->first == manifests->last)
			TRY(list_described(lister, descriptor, layout_names(lister, descriptor), 0));
	return 0;
}

static int list_all(struct lister *lister)
{
	struct doc *root = NULL;
	int r = read_json(lister, (struct blob_ref){ "manifest.json" }, &root);

	if (r < 0)
		return r == -ENOENT ? list_layout(lister) : r;
	if (root->type != DOC_LIST)
		return list_manifest(lister, (struct blob_ref){ "manifest.json" }, root,
				     (struct strlist){ 0 });
	doc_each(item, root)
		TRY(list_docker_image(lister, item));
	return 0;
}

int manifest_list_images(struct arena *arena, document_reader *read, void *context, const char *folder,
			 struct saved_images *images, struct err *err)
{
	struct lister lister = { arena, read, context, "", 2 * (size_t)IMAGE_JSON_MAX, images, err, folder };

	TRY(list_all(&lister));
	return images->len ? 0
			   : err_msg(err, ENODATA, "the archive holds no image for linux/%s",
				     image_architecture());
}
