#include "rootfs-tools/unpack/package.h"

#include <limits.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/msg.h"
#include "base/path.h"
#include "base/text.h"
#include "rootfs-tools/store/owner.h"
#include "rootfs-tools/unpack/internal.h"
#include "spec/image/manifest.h"

enum {
	MSG_MEMBER = MSG_FIRST,
	MSG_LISTED,
	MEMBERS_MAX = 20000,
	MEMBER_PATH_MAX = 512,
	LINKS_MAX = 8
};

struct member_note {
	uint64_t offset, size, spooled;
	char path[MEMBER_PATH_MAX], link[MEMBER_PATH_MAX];
};

struct listing {
	struct blob archive;
	int spool;
	uint64_t spool_size;
};

int source_open(const char *path, struct blob *blob, bool *folder, struct err *err)
{
	struct stat about;

	if (!path && isatty(STDIN_FILENO)) {
		err_msg(err, EINVAL, "an archive cannot be read from a terminal");
		return err_remedy(err, "name a file, or pipe one in");
	}
	auto_fd int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);

	/* Workers inherit standard input, and a folder there would lead them out of their root. */
	if (fd < 0 || fstat(fd, &about) < 0 || !freopen("/dev/null", "r", stdin))
		return err_set(err, errno, "open %s", path ?: "the input");
	*folder = S_ISDIR(about.st_mode);
	*blob = (struct blob){ fd, !S_ISREG(about.st_mode) || lseek(fd, 0, SEEK_CUR) != 0, 0,
			       (uint64_t)about.st_size };
	return fd_take(&fd);
}

static int note_member(struct listing *listing, struct tar *tar, const struct tar_entry *entry, int channel,
		       struct err *err)
{
	struct member_note note = { (uint64_t)entry->offset, entry->size, entry->offset < 0 };

	if (S_ISDIR(entry->attributes.mode))
		return 0;
	snprintf(note.path, sizeof(note.path), "%s", entry->path);
	snprintf(note.link, sizeof(note.link), "%s%s", entry->hard_link ? "/" : "",
		 entry->hard_link ?: entry->link ?: "");
	if (note.spooled) {
		note.offset = listing->spool_size;
		TRY(tar_save(tar, listing->spool, note.offset, err));
		listing->spool_size += note.size;
	}
	return msg_send(channel, MSG_MEMBER, &note, sizeof(note));
}

static int list_members(void *context, int channel, struct err *err)
{
	struct listing *listing = context;
	auto_tar struct tar *tar = NULL;
	struct tar_entry entry;
	struct ledger ledger;
	int r;

	TRY(confine(NULL, err));
	TRY(ledger_open(&ledger, listing->spool, -1, err));
	TRY(tar_open(listing->archive, true, &ledger, &tar, err));
	while ((r = tar_next(tar, &entry, err)) > 0)
		TRY(note_member(listing, tar, &entry, channel, err));
	return r < 0 ? r : msg_send(channel, MSG_LISTED, NULL, 0);
}

static int take_member(struct arena *arena, struct package *package, const struct msg *msg, struct err *err)
{
	struct member_note note;

	if (package->members.len == MEMBERS_MAX) {
		err_msg(err, E2BIG, "it holds more than %d files", MEMBERS_MAX);
		return err_remedy(err, "for a tar file of a root folder, use 'hedgerow import'");
	}
	memcpy(&note, msg->body, sizeof(note));
	note.path[MEMBER_PATH_MAX - 1] = note.link[MEMBER_PATH_MAX - 1] = '\0';
	const char *path = path_absolute(arena, "/", note.path);

	vec_push(arena, &package->members,
		 { path,
		   *note.link ? path_absolute(arena, path_parent(arena, path), note.link) : NULL,
		   { note.spooled ? package->spool : package->fd, false, note.offset, note.size } });
	return 0;
}

static int read_listing(struct ingest *ingest, struct package *package, struct blob archive)
{
	struct listing listing = { archive, package->spool };
	int keep[] = { package->fd, package->spool };
	struct work work = { "the reader",   least_space(&ingest->space), list_members, &listing, keep,
			     ARRAY_LEN(keep) };
	auto_worker struct worker worker = { 0 };

	TRY(worker_start(&worker, &work, ingest->err));
	for (;;) {
		auto_msg struct msg msg = { 0 };

		TRY(msg_next(worker.channel, worker.name, &msg, ingest->err));
		if (msg.type != MSG_MEMBER)
			return worker_finish(&worker, ingest->err);
		TRY(take_member(ingest->arena, package, &msg, ingest->err));
	}
}

int package_open(struct ingest *ingest, const char *path, const char *name, struct package *package)
{
	struct blob archive;

	package->fd = source_open(path, &archive, &package->folder, ingest->err);
	if (package->fd < 0 || package->folder)
		return package->fd < 0 ? package->fd : 0;
	package->spool = openat(ingest->work.dir, "spool", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (package->spool < 0 || unlinkat(ingest->work.dir, "spool", 0) < 0)
		return err_set(ingest->err, errno, "create a file in %s", ingest->store.path);
	if (read_listing(ingest, package, archive) < 0) {
		if (!package->members.len && ingest->err->code == EBADMSG)
			err_prefix(ingest->err, NOT_AN_IMAGE);
		return err_prefix(ingest->err, "%s", streq(name, "-") ? "standard input" : name);
	}
	return 0;
}

void package_close(struct package *package)
{
	fd_close(&package->fd);
	fd_close(&package->spool);
	fd_close(&package->current);
}

static int find_in_folder(struct package *package, const char *path, struct blob *blob)
{
	struct stat about;

	fd_close(&package->current);
	package->current = inroot_open(package->fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	TRY(package->current);
	if (fstat(package->current, &about) < 0 || !S_ISREG(about.st_mode))
		return -EINVAL;
	*blob = (struct blob){ package->current, .size = (uint64_t)about.st_size };
	return 0;
}

static int find_member(const struct package *package, const char *path, unsigned links, struct blob *blob)
{
	for (size_t at = package->members.len; at--;) {
		const struct member *member = &package->members.items[at];

		if (!streq(member->path, path))
			continue;
		*blob = member->blob;
		if (!member->link)
			return 0;
		return links < LINKS_MAX ? find_member(package, member->link, links + 1, blob) : -ELOOP;
	}
	return -ENOENT;
}

int package_find(struct package *package, const char *path, struct blob *blob, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	int r = package->folder ? find_in_folder(package, path, blob)
				: find_member(package, path_absolute(&arena, "/", path), 0, blob);

	return r < 0 ? err_set(err, -r, "read %s from the archive", path) : 0;
}
