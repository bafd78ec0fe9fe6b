/* An image of one layer, from a plain tar file or a folder. */
#include <time.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "rootfs-tools/unpack/ingest.h"
#include "rootfs-tools/unpack/package.h"
#include "spec/image/changes.h"
#include "spec/image/reference.h"

static int refuse_own_store(const struct ingest *ingest, const char *source)
{
	auto_free char *folder = realpath(source, NULL), *store = realpath(ingest->store.path, NULL);

	if (folder && store && path_within(store, folder))
		return err_msg(ingest->err, EINVAL, "%s holds the image store itself", source);
	return 0;
}

static int import_layer(struct ingest *ingest, const char *source, struct stack *stack)
{
	struct layer_job job = { 0 };
	auto_fd int fd = source_open(source, &job.blob, &job.from_folder, ingest->err);
	struct digest digest;
	const char *name;

	TRY(fd);
	if (job.from_folder)
		TRY(refuse_own_store(ingest, source));
	if (ingest_unpack(ingest, stack, &job, &digest) < 0)
		return err_prefix(ingest->err, "%s", source);
	TRY(ingest_name_layer(ingest, stack, digest.hex, &name));
	TRY(ingest_keep(ingest, stack, &job, name));
	return stack->size ? 0 : err_msg(ingest->err, ENODATA, "%s is empty", source);
}

static const char *time_now(struct arena *arena)
{
	struct timespec now;
	struct tm parts;
	char text[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(text, sizeof(text), "%FT%T", gmtime_r(&now.tv_sec, &parts));
	return arena_printf(arena, "%s.%09ldZ", text, now.tv_nsec);
}

int verb_import(struct ingest *ingest, const struct helper_job *job)
{
	struct arena *arena = ingest->arena;
	struct image_config config = { "linux", image_architecture(), time_now(arena) };
	struct strlist names = { 0 };
	struct stack stack = { 0 };
	struct reference reference;

	if (job->name) {
		TRY(reference_parse(arena, job->name, &reference, ingest->err));
		if (reference.digest)
			return err_msg(ingest->err, EINVAL, "a new image takes a tag, not a digest");
		vec_push(arena, &names, reference_format(arena, &reference, "localhost"));
	}
	vec_each(change, &job->changes)
		TRY(image_config_change(arena, &config, *change, ingest->err));
	TRY(import_layer(ingest, job->source, &stack));
	vec_push(arena, &config.diff_ids, stack.chain);
	TRY(ingest_add_image(ingest, &stack, image_config_format(arena, &config), &names));
	TRY(ingest_commit(ingest));
	printf("sha256:%s\n", ingest->images.items[0].stored.id);
	return 0;
}
