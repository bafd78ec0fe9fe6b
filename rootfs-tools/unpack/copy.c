#include "rootfs-tools/unpack/copy.h"

#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/user.h"
#include "rootfs-tools/unpack/ingest.h"
#include "rootfs-tools/unpack/output.h"
#include "rootfs-tools/unpack/package.h"

int side_enter(struct side *side, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct bytes map;

	if (!side->container) {
		side->root = open("/", O_PATH | O_CLOEXEC);
		return side->root < 0 ? err_set(err, errno, "open /") : 0;
	}
	/* With one id, that is ours already, and may not be 0. */
	if ((user_is_real_root() && setgroups(0, NULL) < 0) || setns(side->door.users, CLONE_NEWUSER) < 0 ||
	    (setresgid(0, 0, 0) < 0 && errno != EINVAL) || (setresuid(0, 0, 0) < 0 && errno != EINVAL))
		return err_set(err, errno, "take on the ids of container %s", side->container);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	TRY(file_read(&arena, AT_FDCWD, "/proc/self/uid_map", BLOB_CHUNK, &map, err));
	side->one_id = strchr(map.data, '\n') == map.data + map.len - 1 && text_ends_with(map.data, " 1\n");
	return confine_in_mounts(side->door.mounts, &side->root, err);
}

int side_absent(const struct side *side, struct err *err)
{
	if (!side->container)
		return err_msg(err, ENOENT, "\"%s\" could not be found on the host", side->typed);
	return err_msg(err, ENOENT, "\"%s\" could not be found on container %s: no such file or directory",
		       side->typed, side->container);
}

int side_find(struct arena *arena, const struct side *side, struct layer_file *file, struct err *err)
{
	struct layers root = { 0 };

	vec_push(arena, &root, { side->root, "." });
	int r = layers_find(arena, &root, side->path, true, file);

	if (r == 0 && side->real && !streq(side->real, file->path))
		return err_msg(err, ESTALE, "\"%s\" has just changed to lead to %s", side->typed, file->path);
	return r < 0 ? err_set(err, -r, "find \"%s\"", side->typed) : 0;
}

static bool means_content(const struct side *side)
{
	size_t len = strlen(side->path);

	while (len && side->path[len - 1] == '/')
		len--;
	const char *name = memrchr(side->path, '/', len);

	return !name || strncmp(name, "/..", (size_t)(side->path + len - name)) == 0;
}

bool side_wants_folder(const struct side *side)
{
	return text_ends_with(side->path, "/") || means_content(side);
}

static int send_files(const struct producer *producer, int out, struct err *err)
{
	struct side *side = (struct side *)producer->context;
	struct packer packer = { .cross_mounts = true,
				 .unmapped_is_root = !side->container && producer->space,
				 .err = err };
	auto_arena struct arena arena = { 0 };
	struct layer_file file;

	TRY(side_enter(side, err));
	TRY(side_find(&arena, side, &file, err));
	if (!file.layer || (side_wants_folder(side) && !S_ISDIR(file.about.st_mode)))
		return side_absent(side, err);
	if (!mode_travels(file.about.st_mode))
		return err_msg(err, EINVAL, "\"%s\" is a device or a socket, which cannot be copied",
			       side->typed);
	auto_fd int folder =
		open_no_links(side->root, arena_printf(&arena, ".%s", path_parent(&arena, file.path)),
			      O_PATH | O_DIRECTORY, 0);
	const char *name =
		means_content(side) ? "." : strrchr(path_absolute(&arena, "/", side->path), '/') + 1;

	if (folder < 0)
		return err_set(err, -folder, "open \"%s\"", side->typed);
	return pack_file(packer, out, folder, file.path[1] ? strrchr(file.path, '/') + 1 : ".", name);
}

static struct side side_of(struct arena *arena, const char *container, const char *cwd, const char *typed,
			   int door)
{
	return (struct side){ typed,
			      path_from(arena, cwd, typed),
			      container,
			      { container ? door : -1, container ? door + 1 : -1 } };
}

/* On the host a worker has the user's rights over the user's files, and root has root's. */
static const struct id_space *space_of(const struct side *side)
{
	return side->container || user_is_real_root() ? NULL : least_space(&(struct id_space){ 0 });
}

static int run_receiver(struct receiver *receiver, struct err *err)
{
	const struct side *side = &receiver->side;
	int keep[] = { receiver->input.fd, side->door.mounts, side->door.users };
	struct work work = { "the copier", space_of(side), receive, receiver, keep, ARRAY_LEN(keep) };
	struct worker worker;

	TRY(worker_start(&worker, &work, err));
	return worker_finish(&worker, err);
}

static int copy_between(const struct producer *source, struct receiver *receiver, struct err *err)
{
	auto_worker struct worker reader = { 0 };
	auto_fd int from = producer_start(&reader, source, err);
	struct err unwritten;

	TRY(from);
	receiver->input = (struct blob){ from, .stream = true };
	int r = run_receiver(receiver, &unwritten);

	/* A stream that is empty or cut short is the reader's failure. */
	if (r == 0 || r == -EBADMSG)
		TRY(worker_finish(&reader, err));
	if (r < 0)
		*err = unwritten;
	return r;
}

static int copy_from_input(struct receiver *receiver, struct err *err)
{
	bool folder;
	auto_fd int fd = source_open(NULL, &receiver->input, &folder, err);

	TRY(fd);
	receiver->stream = true;
	return run_receiver(receiver, err);
}

int verb_copy(struct ingest *ingest, const struct helper_job *job)
{
	struct arena *arena = ingest->arena;
	auto_output struct output output = OUTPUT_INIT;

	if (!job->target || job->folders.len != 2)
		return err_set(ingest->err, EINVAL, "copy");
	struct side from = side_of(arena, job->from, job->folders.items[0], job->source, HELPER_FROM);
	struct receiver receiver = { job,
				     side_of(arena, job->to, job->folders.items[1], job->target, HELPER_TO) };
	struct producer source = {
		send_files, &from, space_of(&from), { from.door.mounts, from.door.users }, 2
	};

	(job->from ? &receiver.side : &from)->real = job->real;
	if (!job->from && (streq(job->source, "-") || streq(job->source, "/dev/stdin")))
		return copy_from_input(&receiver, ingest->err);
	if (job->to || !streq(job->target, "-"))
		return copy_between(&source, &receiver, ingest->err);
	TRY(output_open(arena, NULL, &output, ingest->err));
	return producer_pour(&source, output.fd, ingest->err);
}
