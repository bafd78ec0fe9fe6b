/* An image of one layer, from a plain tar file or a folder; and what that shares with commit. */
#include <time.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/path.h"
#include "rootfs-tools/unpack/pack.h"
#include "rootfs-tools/unpack/package.h"
#include "spec/doc/json.h"
#include "spec/image/changes.h"

static const char *time_now(struct arena *arena)
{
	struct timespec now;
	struct tm parts;
	char text[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(text, sizeof(text), "%FT%T", gmtime_r(&now.tv_sec, &parts));
	return arena_printf(arena, "%s.%09ldZ", text, now.tv_nsec);
}

int ingest_configure(struct ingest *ingest, const struct helper_job *job, struct doc *config)
{
	const char *name = "the container's settings";
	struct doc *settings;
	struct bytes text;

	/* On standard input, since anyone can read a command line, and they may be too long for one. */
	if (streq(job->verb, "commit")) {
		TRY(file_read_fd(ingest->arena, STDIN_FILENO, name, 2 * (size_t)IMAGE_JSON_MAX, &text,
				 ingest->err));
		TRY(json_parse(ingest->arena, name, text, &settings, ingest->err));
		image_config_merge(ingest->arena, config, settings);
	}
	vec_each(change, &job->changes)
		TRY(image_config_change(ingest->arena, config, *change, ingest->err));
	return 0;
}

int ingest_new_image(struct ingest *ingest, const struct helper_job *job, struct producer source,
		     struct stack *stack, struct doc *config)
{
	struct arena *arena = ingest->arena;
	struct layer_job layer = { source };
	struct digest digest;
	const char *name;

	TRY(ingest_unpack(ingest, stack, &layer, &digest));
	TRY(ingest_name_layer(ingest, stack, digest.hex, &name));
	TRY(ingest_keep(ingest, stack, &layer, name));
	if (!stack->size)
		return err_msg(ingest->err, ENODATA, "it is empty");
	image_config_add_layer(arena, config,
			       &(struct new_layer){ digest.hex, time_now(arena), job->author, job->message });
	TRY(ingest_add_image(ingest, stack, json_format(arena, config, false), &job->names, NULL));
	return ingest_commit(ingest);
}

static int pack_folder(const struct producer *producer, int out, struct err *err)
{
	return pack_file((struct packer){ .unmapped_is_root = producer->space, .err = err }, out,
			 producer->fds[0], ".", "");
}

static int refuse_own_store(const struct ingest *ingest, int fd, const char *source)
{
	auto_free char *folder = realpath(fd_path(fd).text, NULL),
		       *store = realpath(ingest->store.path, NULL);

	if (folder && store && path_within(store, folder))
		return err_msg(ingest->err, EINVAL, "%s holds the image store itself", source);
	return 0;
}

int verb_import(struct ingest *ingest, const struct helper_job *job)
{
	struct doc *config = image_config_new(ingest->arena, job->os, job->arch, job->variant);
	struct blob blob;
	bool folder;

	TRY(ingest_configure(ingest, job, config));
	auto_fd int fd = source_open(NULL, &blob, &folder, ingest->err);
	/* A folder is read with its owners in sight: real root sees them as they are. */
	struct producer packed = {
		pack_folder, NULL, ingest->space.unowned ? NULL : &ingest->space, { fd }, 1
	};

	TRY(fd);
	if (folder)
		TRY(refuse_own_store(ingest, fd, job->source));
	if (ingest_new_image(ingest, job, folder ? packed : producer_of_blob(&blob, &ingest->space),
			     &(struct stack){ 0 }, config) < 0)
		return err_prefix(ingest->err, "%s", job->source);
	printf("sha256:%s\n", ingest->images.items[0].stored.id);
	return 0;
}
