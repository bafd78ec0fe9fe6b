#include "spec/image/layout.h"

#include "base/text.h"
#include "spec/doc/json.h"

static struct doc *add_descriptor(struct arena *arena, struct doc *parent, const char *key, const char *type,
				  struct blob_ref ref)
{
	struct doc *map = doc_add(arena, parent, key, DOC_MAP);

	doc_add_string(arena, map, "mediaType", type);
	doc_add_string(arena, map, "digest", arena_printf(arena, "sha256:%s", ref.digest));
	doc_add_int(arena, map, "size", (int64_t)ref.size);
	return map;
}

static struct doc *new_document(struct arena *arena, const char *type)
{
	struct doc *root = doc_add(arena, NULL, NULL, DOC_MAP);

	doc_add_int(arena, root, "schemaVersion", 2);
	doc_add_string(arena, root, "mediaType", type);
	return root;
}

struct bytes layout_manifest(struct arena *arena, struct blob_ref config, const struct blob_refs *layers)
{
	struct doc *root = new_document(arena, OCI_TYPE "manifest.v1+json");

	add_descriptor(arena, root, "config", OCI_TYPE "config.v1+json", config);
	struct doc *list = doc_add(arena, root, "layers", DOC_LIST);

	vec_each(layer, layers)
		add_descriptor(arena, list, NULL, OCI_TYPE "layer.v1.tar", *layer);
	return json_format(arena, root, false);
}

static struct pairlist oci_files(struct arena *arena, const struct saved_images *images)
{
	struct doc *root = new_document(arena, OCI_TYPE "index.v1+json");
	struct doc *list = doc_add(arena, root, "manifests", DOC_LIST);
	struct pairlist files = { 0 };

	vec_each(image, images)
		for (size_t at = 0; at == 0 || at < image->names.len; at++) {
			struct doc *map = add_descriptor(arena, list, NULL, OCI_TYPE "manifest.v1+json",
							 image->manifest);

			if (image->names.len)
				doc_add_string(arena, doc_add(arena, map, "annotations", DOC_MAP),
					       "org.opencontainers.image.ref.name", image->names.items[at]);
		}
	vec_push(arena, &files, { "oci-layout", "{\"imageLayoutVersion\":\"1.0.0\"}\n" });
	vec_push(arena, &files, { "index.json", json_format(arena, root, false).data });
	return files;
}

static struct pairlist docker_files(struct arena *arena, const struct saved_images *images)
{
	struct doc *root = doc_add(arena, NULL, NULL, DOC_LIST);
	struct pairlist files = { 0 };

	vec_each(image, images) {
		struct doc *map = doc_add(arena, root, NULL, DOC_MAP);

		doc_add_string(arena, map, "Config", image->config.path);
		doc_add_strings(arena, map, "RepoTags", &image->names);
		struct doc *layers = doc_add(arena, map, "Layers", DOC_LIST);

		vec_each(layer, &image->layers)
			doc_add_string(arena, layers, NULL, layer->path);
	}
	vec_push(arena, &files, { "manifest.json", json_format(arena, root, false).data });
	return files;
}

static const struct layout layouts[] = {
	{ "docker-archive", false, false, "", ".json", ".tar", docker_files },
	{ "oci-archive", false, true, "blobs/sha256/", "", "", oci_files },
	{ "oci-dir", true, true, "blobs/sha256/", "", "", oci_files },
};

int layout_find(const char *name, const struct layout **layout, struct err *err)
{
	array_each(each, layouts) {
		*layout = each;
		if (!name || streq(name, each->name))
			return 0;
	}
	return err_msg(err, EINVAL, "--format takes docker-archive, oci-archive or oci-dir, not '%s'", name);
}
