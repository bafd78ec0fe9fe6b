/* podman 4 copies an image's annotations into the config, where they look like the user's own. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/oci/internal.h"
#include "spec/doc/json.h"
#include "spec/doc/record.h"

enum {
	STORE_FILE_MAX = 64 << 20
};

struct manifest {
	struct pairlist annotations;
};

/* Through a record, because podman too takes the key in any letter case. */
RECORD(manifest_shape, struct manifest, RECORD_FIELD(struct manifest, annotations, "annotations"));

bool podman_wrote(const struct oci_config *config)
{
	return pairlist_get(&config->annotations, "io.container.manager");
}

/* IMAGE stays NULL for a container that has none. */
static int find_image(struct arena *arena, const char *folder, const char *id, const char **image,
		      struct err *err)
{
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };

	array_each(name, lists) {
		struct doc *list = NULL;
		int r = json_read(arena, AT_FDCWD, path_join(arena, folder, *name), STORE_FILE_MAX, &list,
				  err);

		if (r < 0 && r != -ENOENT)
			return r;
		doc_each(entry, list) {
			const char *listed = doc_get_string(entry, "id"),
				   *source = doc_get_string(entry, "image");

			if (listed && streq(listed, id) && source && *source)
				*image = source;
		}
	}
	return 0;
}

/* The bundle is STORE/DRIVER-containers/ID/userdata, and the manifest STORE/DRIVER-images/IMAGE/manifest. */
int podman_check_image(const struct bundle *bundle, const char *id, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *folder = path_parent(&arena, path_parent(&arena, bundle->dir)), *image = NULL;
	struct manifest manifest = { 0 };
	struct doc *root;

	if (!podman_wrote(&bundle->config) || !text_ends_with(folder, "-containers"))
		return 0;
	TRY(find_image(&arena, folder, id, &image, err));
	if (!image)
		return 0;
	const char *path = arena_printf(&arena, "%.*s-images/%s/manifest",
					(int)(strrchr(folder, '-') - folder), folder, image);

	if (json_read(&arena, AT_FDCWD, path, STORE_FILE_MAX, &root, err) < 0 ||
	    record_read(&arena, path, &manifest_shape, root, &manifest, err) < 0) {
		err_prefix(err, "cannot tell the image's annotations from yours");
		return err_remedy(err, "pull the image into podman's own store");
	}
	vec_each(pair, &manifest.annotations)
		if (text_after(pair->key, ANNOTATION_OWN)) {
			err_msg(err, EINVAL, "the image sets %s, and an image may not choose its own rules",
				pair->key);
			return err_remedy(err, "build it without that annotation");
		}
	return 0;
}
