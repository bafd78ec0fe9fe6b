/*
 * Unpacks one layer with three processes: a confined one decompresses, we take the digest, and another
 * confined one writes the files. The writer thus gets exactly the bytes that were measured, and a fault in
 * either cannot pass one layer off as another.
 */
#include "base/cleanup.h"
#include "rootfs-tools/unpack/internal.h"

enum {
	PIPE_SIZE = 1 << 20
};

struct stage {
	const void *job;
	int pipe;
};

/* Returns our end of a pipe to the new worker, which has end THEIRS. That becomes the last of KEEP. */
static int start_stage(struct worker *worker, struct work work, int *keep, int theirs, struct err *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, errno, "create a pipe");
	auto_fd int ours = ends[!theirs], other = ends[theirs];

	fcntl(ours, F_SETPIPE_SZ, PIPE_SIZE);
	work.context = &(struct stage){ work.context, other };
	keep[work.keep_count++] = other;
	work.keep = keep;
	TRY(worker_start(worker, &work, err));
	return fd_take(&ours);
}

static int produce(void *context, int channel, struct err *err)
{
	const struct stage *stage = context;
	const struct producer *producer = stage->job;

	(void)channel;
	return producer->write(producer, stage->pipe, err);
}

int producer_start(struct worker *worker, const struct producer *producer, struct err *err)
{
	struct work work = { "the reader", producer->space,   produce, (void *)producer,
			     NULL,	   producer->fd_count };
	int keep[ARRAY_LEN(producer->fds) + 1];

	memcpy(keep, producer->fds, sizeof(producer->fds));
	return start_stage(worker, work, keep, 1, err);
}

int producer_pour(const struct producer *producer, int out, struct err *err)
{
	int keep[] = { producer->fds[0], producer->fd_count > 1 ? producer->fds[1] : -1, out };
	struct work work = { "the reader", producer->space, produce, &(struct stage){ producer, out },
			     keep,	   ARRAY_LEN(keep) };
	struct worker worker;

	TRY(worker_start(&worker, &work, err));
	return worker_finish(&worker, err);
}

int producer_measure(const struct producer *producer, struct digest *digest, uint64_t *size, struct err *err)
{
	auto_worker struct worker reader = { 0 };
	auto_fd int from = producer_start(&reader, producer, err);

	TRY(from);
	TRY(sha256_blob((struct blob){ from, .stream = true }, -1, digest, size, err));
	return worker_finish(&reader, err);
}

const struct id_space *least_space(const struct id_space *space)
{
	static const struct id_space least[] = { { .unowned = false }, { .unowned = true } };

	return &least[space->unowned];
}

static int decompress(const struct producer *producer, int out, struct err *err)
{
	return confine(NULL, err) ?: tar_decompress(*(const struct blob *)producer->context, out, err);
}

struct producer producer_of_blob(const struct blob *blob, const struct id_space *space)
{
	return (struct producer){ decompress, blob, least_space(space), { blob->fd }, 1 };
}

static int write_files(void *context, int channel, struct err *err)
{
	const struct stage *stage = context;
	const struct layer_job *job = stage->job;
	struct reach reach = { job->store, job->target };
	auto_arena struct arena arena = { 0 };
	auto_tar struct tar *tar = NULL;
	struct layers lower = { 0 };
	struct ledger ledger;

	(void)channel;
	TRY(confine(&reach, err));
	for (size_t at = job->lower->len; at--;)
		vec_push(&arena, &lower, { reach.store, job->lower->items[at] });
	TRY(ledger_open(&ledger, reach.writable, job->frame, err));
	TRY(tar_open((struct blob){ stage->pipe, .stream = true }, false, &ledger, &tar, err));
	TRY(extract_layer(tar, reach.writable, &lower,
			  (struct extract_options){ id_space_size(job->space), job->kept, &ledger }, err));
	/* The padding after the last entry counts in the digest too. */
	TRY(tar_drain(tar, err));
	return ledger_finish(&ledger, err);
}

int pipeline_unpack(const struct layer_job *job, struct digest *digest, uint64_t *size, struct err *err)
{
	struct work work = { "the unpacker", job->space, write_files, (void *)job, NULL, 2 };
	auto_worker struct worker reader = { 0 }, writer = { 0 };
	auto_fd int from = producer_start(&reader, &job->source, err);

	TRY(from);
	auto_fd int to = start_stage(&writer, work, (int[3]){ job->store, job->frame }, 0, err);

	TRY(to);
	int r = sha256_blob((struct blob){ from, .stream = true }, to, digest, size, err);

	fd_close(&to);
	if (r < 0)
		return r == -EPIPE ? worker_finish(&writer, err) ?: r : r;
	TRY(worker_finish(&reader, err));
	return worker_finish(&writer, err);
}
