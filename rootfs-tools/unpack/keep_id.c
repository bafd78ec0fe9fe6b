/* Copies an image's layers with the owners that --userns=keep-id needs. Only real root could id-map them. */
#include "base/cleanup.h"
#include "base/path.h"
#include "rootfs-tools/unpack/ingest.h"
#include "rootfs-tools/unpack/pack.h"

static int copy_layer(struct ingest *ingest, struct stack *stack, const char *original)
{
	const struct id_pair own = { geteuid(), getegid() };
	const char *name = arena_printf(ingest->arena, "%s" STORE_KEEP_ID, original);
	int reused = ingest_reuse(ingest, stack, name);
	struct digest unused;

	if (reused)
		return reused;
	auto_fd int fd = openat(ingest->store.dir, path_join(ingest->arena, STORE_LAYERS, original),
				O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct layer_job job = { producer_of_layer(fd, &ingest->space), .kept = &own };

	if (fd < 0)
		return err_set(ingest->err, errno, "open the layer %s", original);
	if (!ingest->quiet)
		say("copying layer %.12s for --userns=keep-id, once", original);
	TRY(ingest_unpack(ingest, stack, &job, &unused));
	return ingest_keep(ingest, stack, &job, name);
}

int verb_keep_id(struct ingest *ingest, const struct helper_job *job)
{
	struct stack stack = { 0 };
	struct image_match match;

	TRY(image_index_find(ingest->arena, &ingest->store.index, job->source, &match, ingest->err));
	id_space_parse(match.image->ids, &ingest->space);
	for (size_t at = match.image->layers.len; at--;)
		TRY(copy_layer(ingest, &stack, match.image->layers.items[at]));
	return ingest_commit(ingest);
}
