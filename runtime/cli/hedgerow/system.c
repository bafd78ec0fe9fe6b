#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
#include "base/msg.h"
#include "base/text.h"
#include "rootfs-tools/store/owner.h"
#include "rootfs-tools/store/store.h"
#include "runtime/cli/format/output.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/hedgerow/prune.h"
#include "runtime/container/store.h"
#include "runtime/state/volumes.h"

enum {
	OPEN_LEVELS_MAX = 64
};

struct tally {
	uint64_t total, active, size, reclaimable;
};

/* Folders that are in use, and the others. */
struct folders {
	struct strlist paths[2];
};

/* A folder on the way down. A deep one is closed meanwhile, so that any depth takes few descriptors. */
struct level {
	int fd;
	struct stat about;
	struct strlist folders; /* those still to count */
};

/* Counts the files in the folder NAME, and lists its folders. */
static int enter(struct arena *arena, int dir, const char *name, struct level *level, uint64_t *bytes)
{
	struct stat about;
	int r;

	level->fd = openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (level->fd < 0 || fstat(level->fd, &level->about) < 0)
		return -errno;
	dir_each(entry, level->fd, ".", 0, r) {
		if (fstatat(entry.folder, entry.name, &about, AT_SYMLINK_NOFOLLOW) < 0)
			TRY(errno == ENOENT ? 0 : -errno);
		else if (S_ISDIR(about.st_mode))
			vec_push(arena, &level->folders, arena_strdup(arena, entry.name));
		else
			*bytes += (uint64_t)about.st_size / (about.st_nlink ?: 1);
	}
	return r;
}

static int reopen(struct level *level, int below)
{
	struct stat about;

	level->fd = openat(below, "..", O_PATH | O_CLOEXEC);
	if (level->fd < 0 || fstat(level->fd, &about) < 0)
		return -errno;
	return same_file(&about, &level->about) ? 0 : -EAGAIN;
}

/* A failure ends the worker, and with it the descriptors. */
static int add_size(const char *path, uint64_t *bytes)
{
	auto_arena struct arena arena = { 0 };
	VEC(struct level) levels = { 0 };

	vec_push(&arena, &levels, { AT_FDCWD, .folders = { &path, 1 } });
	for (struct level *last; (last = &levels.items[levels.len - 1])->folders.len || levels.len > 1;) {
		struct level next = { 0 };

		if (!last->folders.len) {
			TRY(last[-1].fd == -1 ? reopen(last - 1, last->fd) : 0);
			close(levels.items[--levels.len].fd);
			continue;
		}
		int r = enter(&arena, last->fd, last->folders.items[--last->folders.len], &next, bytes);

		TRY(r == -ENOENT || r == -ENOTDIR ? 0 : r);
		if (next.fd >= 0 && levels.len > OPEN_LEVELS_MAX)
			fd_close(&last->fd);
		if (next.fd >= 0)
			vec_push(&arena, &levels, next);
	}
	return 0;
}

static int send_sizes(void *context, int channel, struct err *err)
{
	const struct folders *folders = context;
	uint64_t bytes[2] = { 0 };

	for (int idle = 0; idle < 2; idle++)
		vec_each(path, &folders->paths[idle]) {
			int r = add_size(*path, &bytes[idle]);

			if (r < 0)
				return err_set(err, -r, "measure %s", *path);
		}
	return msg_tell(channel, "hedgerow", MSG_FIRST, bytes, sizeof(bytes), -1, err);
}

static int tally_folders(struct folders *folders, struct tally *tally, struct err *err)
{
	struct id_space space = owner_space(true);
	struct work work = { "the count", space.unowned ? NULL : &space, send_sizes, folders };
	auto_worker struct worker worker = { 0 };
	auto_msg struct msg msg = { 0 };
	uint64_t bytes[2];

	TRY(worker_start(&worker, &work, err));
	TRY(msg_expect(worker.channel, worker.name, MSG_FIRST, &msg, err));
	memcpy(bytes, msg.body, sizeof(bytes));
	*tally = (struct tally){ folders->paths[0].len + folders->paths[1].len, folders->paths[0].len,
				 bytes[0] + bytes[1], bytes[1] };
	return 0;
}

static int tally_images(struct arena *arena, struct tally *tally, struct err *err)
{
	auto_store struct store store = STORE_INIT;
	struct pins pins = { 0 };

	TRY(store_open(arena, &store, err));
	TRY(store_list_pins(&store, &pins));
	vec_each(image, &store.index.images) {
		bool used = false;

		vec_each(pin, &pins)
			used |= streq(pin->image, image->id);
		*tally = (struct tally){ tally->total + 1, tally->active + used, tally->size + image->size,
					 tally->reclaimable + (used ? 0 : image->size) };
	}
	return 0;
}

static int tally_containers(struct arena *arena, struct tally *tally, struct err *err)
{
	struct folders folders = { 0 };
	struct states states;

	TRY(container_list(arena, &states, err));
	vec_each(state, &states)
		vec_push(arena, &folders.paths[container_is_idle(state)], state->path);
	return tally_folders(&folders, tally, err);
}

static int tally_volumes(struct arena *arena, struct tally *tally, struct err *err)
{
	struct folders folders = { 0 };
	struct stored_volumes volumes;
	struct strlist users;

	TRY(volumes_list(arena, &volumes, err));
	vec_each(volume, &volumes) {
		TRY(volumes_users(arena, volume, &users, err));
		vec_push(arena, &folders.paths[!users.len], volume->data);
	}
	return tally_folders(&folders, tally, err);
}

static void add_row(struct arena *arena, struct doc *rows, const char *type, const struct tally *tally)
{
	struct doc *row = doc_add(arena, rows, NULL, DOC_MAP);

	doc_add_string(arena, row, "Type", type);
	doc_add_int(arena, row, "Total", (int64_t)tally->total);
	doc_add_int(arena, row, "Active", (int64_t)tally->active);
	doc_add_int(arena, row, "RawSize", (int64_t)tally->size);
	doc_add_int(arena, row, "RawReclaimable", (int64_t)tally->reclaimable);
	doc_add_string(arena, row, "Size", table_size(arena, tally->size));
	doc_add_string(arena, row, "Reclaimable",
		       arena_printf(arena, "%s (%.0f%%)", table_size(arena, tally->reclaimable),
				    100 * (double)tally->reclaimable / (double)(tally->size ?: 1)));
}

static int df(const struct invocation *call)
{
	static const struct {
		const char *type;
		int (*count)(struct arena *arena, struct tally *tally, struct err *err);
	} kinds[] = { { "Images", tally_images },
		      { "Containers", tally_containers },
		      { "Local Volumes", tally_volumes } };
	const char *format =
		*(const char **)call->options
			?: "table {{.Type}}\t{{.Total}}\t{{.Active}}\t{{.Size}}\t{{.Reclaimable}}";
	struct doc *rows = doc_add(call->arena, NULL, NULL, DOC_LIST);

	array_each(kind, kinds) {
		struct tally tally = { 0 };

		TRY(kind->count(call->arena, &tally, call->err));
		add_row(call->arena, rows, kind->type, &tally);
	}
	return output_documents(call->arena, format, rows, call->err);
}

static const struct flag df_flags[] = {
	{ "format", 0, "FORMAT", flag_string, 0, "json, or a template such as {{.Size}}" },
	{ 0 },
};

COMMAND(df, .name = "system df", .usage = "[FLAGS]",
	.summary = "Show the room that images, containers and volumes take", .flags = { df_flags },
	.options_size = sizeof(const char *), .run = df);

static int prune(const struct invocation *call)
{
	const struct prune_options *options = call->options;
	struct strlist images = strlist_split(
		call->arena, options->all ? "image prune --force --all" : "image prune --force", ' ');

	TRY(prune_confirm(call,
			  arena_printf(call->arena,
				       "every container that is not running, and then the unused images%s%s",
				       options->all ? "" : " that have no name",
				       options->volumes ? " and volumes" : "")));
	TRY(prune_containers(call));
	if (options->volumes)
		TRY(prune_volumes(call));
	vec_each(filter, &options->filters)
		vec_push(call->arena, &images,
			 arena_printf(call->arena, "--filter=%s=%s", filter->key, filter->value));
	return command_dispatch(call->arena, "hedgerow", (char **)images.items, call->err);
}

static const struct flag system_prune_flags[] = {
	{ "all", 'a', NULL, flag_bool, offsetof(struct prune_options, all),
	  "also remove unused images that have a name" },
	{ "volumes", 0, NULL, flag_bool, offsetof(struct prune_options, volumes),
	  "also remove unused volumes" },
	{ 0 },
};

COMMAND(system_prune, .name = "system prune", .usage = "[FLAGS]",
	.summary = "Remove the containers and images that are not in use",
	.flags = { prune_flags, system_prune_flags }, .options_size = sizeof(struct prune_options),
	.run = prune);
