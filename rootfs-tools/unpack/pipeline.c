/*
 * Unpacks one layer with three processes: a confined one decompresses, we take the digest, and another
 * confined one writes the files. The writer thus gets exactly the bytes that were measured, and a fault in
 * either cannot pass one layer off as another.
 */
#include "base/cleanup.h"
#include "rootfs-tools/store/owner.h"
#include "rootfs-tools/unpack/internal.h"

enum {
	PIPE_SIZE = 1 << 20
};

struct stage {
	const struct layer_job *job;
	int pipe;
};

static int read_source(void *context, int channel, struct err *err)
{
	const struct stage *stage = context;
	const struct layer_job *job = stage->job;

	(void)channel;
	if (!job->from_folder)
		return confine(NULL, err) ?: tar_decompress(job->blob, stage->pipe, err);
	if (fchdir(job->blob.fd) < 0)
		return err_set(err, errno, "enter the folder");
	return tar_pack(stage->pipe, !job->kept && !job->space->unowned, err);
}

static int write_files(void *context, int channel, struct err *err)
{
	const struct stage *stage = context;
	const struct layer_job *job = stage->job;
	struct reach reach = { job->store, job->target };
	struct blob input = { stage->pipe, .stream = true };
	auto_arena struct arena arena = { 0 };
	auto_tar struct tar *tar = NULL;
	struct layers lower = { 0 };

	(void)channel;
	TRY(confine(&reach, err));
	for (size_t at = job->lower->len; at--;)
		vec_push(&arena, &lower, { reach.store, job->lower->items[at] });
	TRY(tar_open(input, false, &tar, err));
	TRY(extract_layer(tar, reach.writable, &lower,
			  (struct extract_options){ id_space_size(job->space), job->kept }, err));
	/* The padding after the last entry counts in the digest too. */
	for (char *rest = arena_alloc(&arena, BLOB_CHUNK); blob_read(&input, rest, BLOB_CHUNK) > 0;)
		continue;
	return 0;
}

/* Returns our end of a pipe to the new worker, which has end THEIRS. */
static int start_stage(struct worker *worker, struct work work, const struct layer_job *job, int theirs,
		       struct err *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, errno, "create a pipe");
	auto_fd int ours = ends[!theirs], other = ends[theirs];
	int keep[] = { other, theirs == 1 ? job->blob.fd : job->store };

	fcntl(ours, F_SETPIPE_SZ, PIPE_SIZE);
	work.context = &(struct stage){ job, other };
	work.keep = keep;
	work.keep_count = ARRAY_LEN(keep);
	TRY(worker_start(worker, &work, err));
	return fd_take(&ours);
}

int pipeline_unpack(const struct layer_job *job, struct digest *digest, uint64_t *size, struct err *err)
{
	const struct id_space least = { .unowned = job->space->unowned };
	/* A folder is read with its owners in sight: real root sees them as they are. */
	const struct id_space *reading = !job->from_folder ? &least : job->space->unowned ? NULL : job->space;
	auto_worker struct worker reader = { 0 }, writer = { 0 };
	auto_fd int from =
		start_stage(&reader, (struct work){ "the reader", reading, read_source }, job, 1, err);

	TRY(from);
	auto_fd int to =
		start_stage(&writer, (struct work){ "the unpacker", job->space, write_files }, job, 0, err);

	TRY(to);
	int r = sha256_blob((struct blob){ from, .stream = true }, to, digest, size, err);

	fd_close(&to);
	if (r < 0)
		return r == -EPIPE ? worker_finish(&writer, err) ?: r : r;
	TRY(worker_finish(&reader, err));
	return worker_finish(&writer, err);
}
