#include "runtime/survey/image/root.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "rootfs-tools/store/helper.h"
#include "rootfs-tools/store/owner.h"
#include "rootfs-tools/store/store.h"
#include "spec/image/reference.h"

static int explain_absence(const struct surveyor *surveyor, const struct reference *name)
{
	const char *typed = surveyor->request->policy.image;

	err_msg(surveyor->err, ENOENT, "there is no image '%s'", typed);
	if (!name->registry)
		return err_remedy(surveyor->err,
				  "to run the host's program, write 'hedgerow run -- %s'; to pull an image, "
				  "give its whole name, such as %s",
				  typed, reference_format(surveyor->arena, name, "docker.io"));
	if (streq(name->registry, "localhost"))
		return err_remedy(surveyor->err, "add it with 'hedgerow load' or 'hedgerow import'");
	return err_remedy(surveyor->err, "run 'hedgerow pull %s'", typed);
}

static int pull(const struct surveyor *surveyor, struct store *store, const char *name, bool present)
{
	bool if_newer = present && surveyor->request->podman.pull == PULL_NEWER;
	struct helper_job job = { "pull", name, .if_newer = if_newer, .quiet = surveyor->request->quiet };
	int r = helper_run(&job, true, surveyor->err);

	if (r < 0 && !if_newer)
		return r;
	if (r < 0)
		say("using the stored %s: %s", name, surveyor->err->cause);
	return store_refresh(store);
}

static int find_image(const struct surveyor *surveyor, struct store *store, struct image_match *match)
{
	const char *typed = surveyor->request->policy.image;
	enum pull_policy when = surveyor->dry ? PULL_NEVER : surveyor->request->podman.pull;
	struct arena *arena = surveyor->arena;
	struct reference name;

	if (reference_parse(arena, typed, &name, surveyor->err) < 0)
		return err_remedy(surveyor->err, "to run the host's program, write 'hedgerow run -- %s'",
				  typed);
	int r = image_index_find(arena, &store->index, typed, match, surveyor->err);

	if (r != -ENOENT && (r < 0 || when == PULL_MISSING || when == PULL_NEVER || !match->name))
		return r;
	if (r == 0)
		TRY(reference_parse(arena, match->name, &name, surveyor->err));
	if (r == 0 && when == PULL_NEWER && streq(name.registry, "localhost"))
		return 0;
	if (r < 0 && (when == PULL_NEVER || !name.registry || streq(name.registry, "localhost")))
		return explain_absence(surveyor, &name);
	const char *whole = reference_format(arena, &name, name.registry);

	TRY(pull(surveyor, store, whole, r == 0));
	return image_index_find(arena, &store->index, whole, match, surveyor->err);
}

static int list_layers(const struct surveyor *surveyor, const struct store *store,
		       const struct stored_image *stored, struct image_facts *image)
{
	/* Without a range, or as root, the stored owners are the right ones already. */
	bool shifted = surveyor->request->podman.keep_id && image->ids.count && surveyor->facts->uid != 0;
	bool complete = true;

	vec_each(layer, &stored->layers) {
		const char *path = arena_printf(surveyor->arena, "%s/" STORE_LAYERS "/%s%s", store->path,
						*layer, shifted ? STORE_KEEP_ID : "");

		complete = complete && (!shifted || access(path, F_OK) == 0);
		vec_push(surveyor->arena, &image->layers, path);
	}
	if (complete)
		return 0;
	return helper_run(&(struct helper_job){ "keep-id", stored->id, .quiet = surveyor->request->quiet },
			  true, surveyor->err);
}

static int use_stored_image(const struct surveyor *surveyor, struct image_facts *image)
{
	auto_store struct store store = STORE_INIT;
	struct image_match match = { 0 };

	TRY(store_open(surveyor->arena, &store, surveyor->err));
	TRY(find_image(surveyor, &store, &match));
	image->id = match.image->id;
	image->name = match.name ?: match.image->names.len ? match.image->names.items[0] : image->id;
	id_space_parse(match.image->ids, &image->ids);
	if (image->ids.unowned != surveyor->facts->real_root)
		return err_msg(surveyor->err, EPERM, "%s was stored by another user", image->name);
	TRY(store_read_config(&store, match.image, &image->config));
	if (surveyor->facts->container_dir)
		TRY(store_pin(&store, match.image, surveyor->facts->container_dir));
	return list_layers(surveyor, &store, match.image, image);
}

static int use_folder(const struct surveyor *surveyor, struct image_facts *image)
{
	const struct podman_options *options = &surveyor->request->podman;
	auto_free char *path = realpath(options->rootfs, NULL);
	struct err *err = surveyor->err;
	struct stat about;

	if (!path || stat(path, &about) < 0 || !S_ISDIR(about.st_mode))
		return err_set(err, path ? ENOTDIR : errno, "use --rootfs %s", options->rootfs);
	if (streq(path, "/")) {
		err_msg(err, EINVAL, "--rootfs / is not supported");
		return err_remedy(err, "to use the host's files, write 'hedgerow run -- COMMAND'");
	}
	if (options->rootfs_overlay && surveyor->facts->real_root) {
		err_msg(err, ENOTSUP, "root cannot put an overlay on a --rootfs folder");
		return err_remedy(err, "make it an image with 'hedgerow import'");
	}
	vec_push(surveyor->arena, &image->layers, arena_strdup(surveyor->arena, path));
	image->direct = !options->rootfs_overlay;
	image->ids = owner_space(surveyor->request->quiet);
	return 0;
}

static int make_scratch_folder(const struct surveyor *surveyor, const char *name)
{
	const char *path = path_join(surveyor->arena, surveyor->facts->container_dir, name);

	/* The upper folder's mode becomes that of "/", whatever the umask. */
	if (mkdir(path, 0755) < 0 || chmod(path, 0755) < 0 ||
	    (surveyor->facts->real_root && chown(path, UNOWNED_ID_FIRST, UNOWNED_ID_FIRST) < 0))
		return err_set(surveyor->err, errno, "create %s", path);
	return 0;
}

int survey_image_root(struct surveyor *surveyor, struct image_facts *image)
{
	const struct request *request = surveyor->request;

	if (request->policy.image && request->podman.rootfs)
		return err_msg(surveyor->err, EINVAL, "--rootfs cannot go with the image '%s'",
			       request->policy.image);
	TRY(request->podman.rootfs ? use_folder(surveyor, image) : use_stored_image(surveyor, image));
	image->scratch = image->direct ? NULL : surveyor->facts->container_dir;
	if (!image->scratch)
		return 0;
	TRY(store_make_folder(AT_FDCWD, image->scratch, surveyor->err));
	TRY(make_scratch_folder(surveyor, "upper"));
	return make_scratch_folder(surveyor, "work");
}
