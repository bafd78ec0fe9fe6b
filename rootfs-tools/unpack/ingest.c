#include "rootfs-tools/unpack/ingest.h"

#include <sys/xattr.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/units.h"
#include "spec/image/layout.h"

#define SIZE_XATTR "user.hedgerow.size"

int ingest_open(struct ingest *ingest)
{
	struct err *err = ingest->err;

	TRY(store_make_folder(ingest->store.dir, STORE_LAYERS, err));
	TRY(store_make_folder(ingest->store.dir, STORE_WORK, err));
	TRY(dir_create(ingest->store.dir, STORE_CONFIGS, 0700, err));
	sweep_work(&ingest->store);
	ingest->space = owner_space(ingest->quiet);
	return work_folder_create(&ingest->store, &ingest->work);
}

void ingest_close(struct ingest *ingest)
{
	struct err unreported;

	if (ingest->work.dir >= 0) {
		fd_close(&ingest->work.dir);
		ingest->store.err = &unreported;
		if (sweep_take_store(&ingest->store, false) == 0)
			sweep_layers(&ingest->store);
		sweep_work(&ingest->store);
	}
	store_close(&ingest->store);
}

int ingest_name_layer(struct ingest *ingest, struct stack *stack, const char *diff_id, const char **name)
{
	struct arena *arena = ingest->arena;
	const char *pair = arena_printf(arena, "sha256:%s sha256:%s", stack->chain ?: "", diff_id);
	struct digest digest;

	TRY(sha256_bytes((struct bytes){ pair, strlen(pair) }, &digest, ingest->err));
	stack->chain = arena_strdup(arena, stack->chain ? digest.hex : diff_id);
	*name = arena_printf(arena, "%s.%s", stack->chain, id_space_format(arena, &ingest->space));
	return 0;
}

int ingest_reuse(struct ingest *ingest, struct stack *stack, const char *name)
{
	struct arena *arena = ingest->arena;
	const char *folder = pairlist_get(&ingest->staged, name) ?: path_join(arena, STORE_LAYERS, name);
	const char *path = path_join(arena, ingest->store.path, folder);
	char text[32] = "";
	uint64_t size = 0;

	if (getxattr(path, SIZE_XATTR, text, sizeof(text) - 1) < 0 && errno != ENODATA)
		return errno == ENOENT ? 0 : err_set(ingest->err, errno, "look at %s", path);
	parse_uint(text, INT64_MAX, &size);
	stack->size += size;
	vec_push(arena, &stack->sizes, size);
	/* Overlayfs does not heed the mark on a layer's root, so what that hides is left off the stack. */
	if (layer_folder_is_opaque(ingest->store.dir, folder) > 0)
		stack->names = stack->folders = (struct strlist){ 0 };
	vec_push(arena, &stack->names, name);
	vec_push(arena, &stack->folders, folder);
	return 1;
}

static int note_size(const struct ingest *ingest, const char *path, uint64_t size)
{
	const char *text = arena_printf(ingest->arena, "%llu", (unsigned long long)size);

	if (setxattr(path, SIZE_XATTR, text, strlen(text), 0) == 0)
		return 0;
	int r = err_set(ingest->err, errno, "set an extended attribute in %s", ingest->store.path);

	return r == -ENOTSUP ? err_remedy(ingest->err, "point XDG_DATA_HOME at ext4, xfs or btrfs") : r;
}

const char *frame_of(struct arena *arena, const char *layer)
{
	return arena_printf(arena, "%s" STORE_FRAME, layer);
}

int ingest_unpack(struct ingest *ingest, const struct stack *stack, struct layer_job *job,
		  struct digest *digest)
{
	int store = job->store = ingest->store.dir;
	uint64_t size;

	job->target = arena_printf(ingest->arena, "%s/%zu", ingest->work.path, ingest->staged.len);
	job->lower = &stack->folders;
	job->space = &ingest->space;
	if (mkdirat(store, job->target, 0755) < 0 || fchmodat(store, job->target, 0755, 0) < 0 ||
	    (ingest->space.unowned &&
	     fchownat(store, job->target, UNOWNED_ID_FIRST, UNOWNED_ID_FIRST, 0) < 0))
		return err_set(ingest->err, errno, "create a folder in %s", ingest->store.path);
	auto_fd int frame = job->frame = openat(store, frame_of(ingest->arena, job->target),
						O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (frame < 0)
		return err_set(ingest->err, errno, "create a file in %s", ingest->store.path);
	TRY(pipeline_unpack(job, digest, &size, ingest->err));
	return note_size(ingest, path_join(ingest->arena, ingest->store.path, job->target), size);
}

int ingest_keep(struct ingest *ingest, struct stack *stack, const struct layer_job *job, const char *name)
{
	if (!job->kept)
		vec_push(ingest->arena, &ingest->staged,
			 { frame_of(ingest->arena, name), frame_of(ingest->arena, job->target) });
	vec_push(ingest->arena, &ingest->staged, { name, job->target });
	return ingest_reuse(ingest, stack, name);
}

int ingest_add_image(struct ingest *ingest, const struct stack *stack, struct bytes config,
		     const struct strlist *names, const char *manifest)
{
	struct arena *arena = ingest->arena;
	struct image_config parsed;
	struct digest digest;

	TRY(sha256_bytes(config, &digest, ingest->err));
	TRY(image_config_parse(arena, config, &parsed, ingest->err));
	struct stored_image image = { arena_strdup(arena, digest.hex), *names,
				      id_space_format(arena, &ingest->space), .created = parsed.created,
				      .size = stack->size };

	if (!manifest && stack->sizes.len == parsed.diff_ids.len) {
		struct blob_refs layers = { 0 };

		for (size_t at = 0; at < stack->sizes.len; at++)
			vec_push(arena, &layers, { NULL, parsed.diff_ids.items[at], stack->sizes.items[at] });
		TRY(sha256_bytes(
			layout_manifest(arena, (struct blob_ref){ NULL, image.id, config.len }, &layers),
			&digest, ingest->err));
		manifest = arena_strdup(arena, digest.hex);
	}
	image.digest = manifest;
	for (size_t at = stack->names.len; at--;)
		vec_push(arena, &image.layers, stack->names.items[at]);
	vec_push(arena, &ingest->images, { image, config });
	return 0;
}

/* A folder under layers/ is taken to be whole, so its content reaches the disk before its name does. */
static int move_layers_in(struct ingest *ingest)
{
	struct store *store = &ingest->store;

	if (!ingest->staged.len)
		return 0;
	auto_fd int layers = openat(store->dir, STORE_LAYERS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool moved = layers >= 0 && syncfs(store->dir) == 0;

	/* Another pull may have brought the same layer meanwhile. */
	vec_each(layer, &ingest->staged)
		moved = moved &&
			(renameat2(store->dir, layer->value, layers, layer->key, RENAME_NOREPLACE) == 0 ||
			 errno == EEXIST);
	return moved && fsync(layers) == 0
		       ? 0
		       : err_set(ingest->err, errno, "save the layers in %s", store->path);
}

int ingest_commit(struct ingest *ingest)
{
	struct store *store = &ingest->store;

	TRY(move_layers_in(ingest));
	if (!ingest->images.len)
		return 0;
	auto_fd int lock = store_begin_change(store);

	TRY(lock);
	vec_each(image, &ingest->images) {
		TRY(store_write(store, path_join(ingest->arena, STORE_CONFIGS, image->stored.id),
				image->config));
		image_index_put(ingest->arena, &store->index, &image->stored);
	}
	return store_commit(store);
}
