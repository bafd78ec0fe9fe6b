/* Images as docker save, podman save and skopeo write them. */
#include <stdio.h>

#include "base/text.h"
#include "rootfs-tools/unpack/ingest.h"
#include "rootfs-tools/unpack/package.h"
#include "spec/image/manifest.h"

struct loader {
	struct ingest *ingest;
	struct package *package;
	const char *first; /* the digest of the first document read: a pulled image's manifest */
};

static int read_document(void *context, struct blob_ref ref, struct bytes *content)
{
	struct loader *loader = context;
	struct err *err = loader->ingest->err;
	struct digest digest;
	struct blob blob;

	TRY(package_find(loader->package, ref.path, &blob, err));
	if (blob.size > IMAGE_JSON_MAX)
		return err_msg(err, EFBIG, "%s is larger than the limit of %d bytes", ref.path,
			       IMAGE_JSON_MAX);
	char *data = arena_alloc(loader->ingest->arena, blob.size + 1);

	*content = (struct bytes){ data, blob.size };
	if (blob_read(&blob, data, content->len) != (ssize_t)content->len)
		return err_msg(err, EBADMSG, "%s is cut short", ref.path);
	TRY(sha256_bytes(*content, &digest, err));
	loader->first = loader->first ?: arena_strdup(loader->ingest->arena, digest.hex);
	return digest_check(&digest, ref.digest, ref.path, err);
}

static int load_layer(const struct loader *loader, struct stack *stack, struct blob_ref ref,
		      const char *diff_id)
{
	struct ingest *ingest = loader->ingest;
	struct blob blob;
	struct digest digest;
	const char *name;
	uint64_t size;

	TRY(ingest_name_layer(ingest, stack, diff_id, &name));
	int reused = ingest_reuse(ingest, stack, name);

	if (reused)
		return reused;
	TRY(package_find(loader->package, ref.path, &blob, ingest->err));
	if (!ingest->quiet)
		say("unpacking layer %.12s (%.1f MB)", diff_id, (double)blob.size / 1e6);
	if (ref.digest && !streq(ref.digest, diff_id)) {
		TRY(sha256_blob(blob, -1, &digest, &size, ingest->err));
		TRY(digest_check(&digest, ref.digest, ref.path, ingest->err));
	}
	struct layer_job job = { producer_of_blob(&blob, &ingest->space) };

	TRY(ingest_unpack(ingest, stack, &job, &digest));
	TRY(digest_check(&digest, diff_id, "its content", ingest->err));
	return ingest_keep(ingest, stack, &job, name);
}

static int check_config(const struct image_config *config, const struct saved_image *image, struct err *err)
{
	if (config->os && !streq(config->os, "linux"))
		return err_msg(err, ENOTSUP, "the image is for %s, not Linux", config->os);
	if (config->diff_ids.len != image->layers.len)
		return err_msg(err, EBADMSG, "the image's manifest has %zu layers, and its config %zu",
			       image->layers.len, config->diff_ids.len);
	if (config->architecture && !streq(config->architecture, image_architecture()))
		say("the image is for %s, and this machine is %s", config->architecture,
		    image_architecture());
	return 0;
}

static int load_image(struct loader *loader, const struct saved_image *image)
{
	struct ingest *ingest = loader->ingest;
	struct image_config config;
	struct stack stack = { 0 };
	struct bytes text;

	TRY(read_document(loader, image->config, &text));
	TRY(image_config_parse(ingest->arena, text, &config, ingest->err));
	TRY(check_config(&config, image, ingest->err));
	for (size_t at = 0; at < image->layers.len; at++)
		if (load_layer(loader, &stack, image->layers.items[at], config.diff_ids.items[at]) < 0)
			return err_prefix(ingest->err, "layer %zu", at + 1);
	return ingest_add_image(ingest, &stack, text, &image->names,
				image->manifest.path ? image->manifest.digest ?: loader->first : NULL);
}

int load_images(struct ingest *ingest, const char *path, const char *name, const struct strlist *names)
{
	auto_package struct package package = PACKAGE_INIT;
	struct loader loader = { ingest, &package };
	struct saved_images images = { 0 };

	TRY(package_open(ingest, path, name, &package));
	TRY(manifest_list_images(ingest->arena, read_document, &loader, package.folder ? name : NULL, &images,
				 ingest->err));
	vec_each(image, &images) {
		if (names)
			image->names = *names;
		TRY(load_image(&loader, image));
	}
	return 0;
}

/* What a build made is on standard input. */
int verb_adopt(struct ingest *ingest, const struct helper_job *job)
{
	TRY(load_images(ingest, NULL, "-", &job->names));
	if (ingest->images.len != 1)
		return err_msg(ingest->err, EBADMSG, "the build made more than one image");
	TRY(ingest_commit(ingest));
	puts(ingest->images.items[0].stored.id);
	return 0;
}

int verb_load(struct ingest *ingest, const struct helper_job *job)
{
	TRY(load_images(ingest, NULL, job->source, NULL));
	TRY(ingest_commit(ingest));
	vec_each(image, &ingest->images) {
		vec_each(name, &image->stored.names)
			printf("Loaded image: %s\n", *name);
		if (!image->stored.names.len)
			printf("Loaded image: sha256:%s\n", image->stored.id);
	}
	return 0;
}
