#include "runtime/trust/spans.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/hostfs/resolve.h"
#include "spec/git/hash.h"

enum {
	SPANS_VERSION = 1,
	RING_LEN = 256,
	FILE_SIZE_MAX = 16 << 20,
	TICKS_MAX = 100
};

/* Slot 0. Its lock is held for each look at the others. */
struct header {
	int64_t version, next;
	int64_t start, end; /* around all that has left the ring */
};

struct own_span {
	const char *file;
	int fd;
	int64_t slot, start;
};

static struct arena own_arena;
static VEC(struct own_span) own;

static int64_t nanoseconds(int64_t seconds, int64_t rest)
{
	/* A command may set any time of writing. */
	return MAX(MIN(seconds, INT64_MAX / 2000000000), 0) * 1000000000 + rest;
}

static int64_t clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return nanoseconds(now.tv_sec, now.tv_nsec);
}

int inode_look(const char *path, struct inode *inode)
{
	struct statx is;

	*inode = (struct inode){ 0 };
	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &is) < 0)
		return err_negative(errno);
	*inode = (struct inode){ is.stx_ino, is.stx_mode, is.stx_nlink };
	inode->at.born =
		is.stx_mask & STATX_BTIME ? nanoseconds(is.stx_btime.tv_sec, is.stx_btime.tv_nsec) : 0;
	inode->at.written = nanoseconds(is.stx_mtime.tv_sec, is.stx_mtime.tv_nsec);
	inode->at.changed = nanoseconds(is.stx_ctime.tv_sec, is.stx_ctime.tv_nsec);
	return 0;
}

static uint64_t short_hash(const void *data, size_t len)
{
	struct git_id id = git_blob_id(GIT_SHA256_LEN, (struct bytes){ data, len });
	uint64_t hash;

	memcpy(&hash, id.bytes, sizeof(hash));
	return hash;
}

struct spared spared_of(const char *path, const struct inode *inode)
{
	uint64_t identity[] = { inode->number, (uint64_t)inode->at.born };

	return (struct spared){ short_hash(path, strlen(path)), short_hash(identity, sizeof(identity)) };
}

static int64_t touch(int fd)
{
	struct stat about;

	if (futimens(fd, NULL) < 0 || fstat(fd, &about) < 0)
		return 0;
	return nanoseconds(about.st_ctim.tv_sec, about.st_ctim.tv_nsec);
}

/*
 * A time that no later change to a file comes before, and that all earlier ones do. From Linux 6.13, a file
 * whose time was just read gets a finer one, and no file then gets an earlier. Before that the clock of files
 * must tick, and only an end waits for it, since a start that is too early errs on the safe side.
 */
static int64_t dividing_time(bool is_end)
{
	auto_fd int fd = memfd_create("clock", MFD_CLOEXEC);
	int64_t first = touch(fd), next = touch(fd);

	for (int ticks = 0; is_end && first && next == first && ticks < TICKS_MAX; ticks++) {
		usleep(250);
		next = touch(fd);
	}
	if (is_end)
		return next > first ? next : clock_now(CLOCK_REALTIME);
	return next ?: clock_now(CLOCK_REALTIME_COARSE);
}

static const char *file_of(struct arena *arena, enum user_dir where, const struct inode *root)
{
	static char folders[2][PATH_MAX];

	if (!*folders[where])
		snprintf(folders[where], PATH_MAX, "%s/spans", user_dir_path(arena, where));
	return arena_printf(arena, "%s/%" PRIx64 "-%" PRIx64, folders[where], root->number, root->at.born);
}

static off_t place_of(int64_t slot)
{
	return slot * (off_t)sizeof(struct span);
}

static int lock_slot(int fd, int64_t slot, int how, short type)
{
	struct flock lock = { .l_type = type, .l_start = place_of(slot), .l_len = 1 };

	return TEMP_FAILURE_RETRY(fcntl(fd, how, &lock));
}

static int put(int fd, off_t place, const void *bytes, size_t len)
{
	ssize_t written = pwrite(fd, bytes, len, place);

	return written < 0 ? -errno : (size_t)written < len ? -ENOSPC : 0;
}

static void put_end(int fd, int64_t slot, int64_t end)
{
	put(fd, place_of(slot) + (off_t)offsetof(struct span, end), &end, sizeof(end));
}

/* Of a run that left none: it is over by now, and was when the machine started. */
static int64_t latest_end(const struct span *span)
{
	int64_t boot = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);

	return span->start < boot ? boot : dividing_time(true);
}

static int read_header(int fd, const char *file, short lock, struct header *header, struct err *err)
{
	*header = (struct header){ 0 };
	if (lock_slot(fd, 0, F_OFD_SETLKW, lock) < 0 || pread(fd, header, sizeof(*header), 0) < 0)
		return err_set(err, errno, "read %s", file);
	if ((uint64_t)header->version <= SPANS_VERSION && header->next >= 0)
		return 0;
	err_msg(err, EPROTO, "%s is damaged, or a newer hedgerow wrote it", file);
	return err_remedy(err, "upgrade hedgerow, or remove that file");
}

/* No run of ours has left a file in another's closed folder. One of our own, a command could have closed. */
int record_unopened(struct arena *arena, int code, const char *file, struct err *err)
{
	struct stat about;

	if (code == ENOENT || code == ENOTDIR)
		return 0;
	struct resolved way = resolve_path(&(struct resolver){ arena }, file);

	if (code == EACCES && way.blocked && lstat(way.path, &about) == 0 && about.st_uid != geteuid())
		return 0;
	err_set(err, code, "read %s, which says what may be trusted", file);
	return code == EACCES ? err_remedy(err, "open %s with chmod u+rwX", way.path) : -code;
}

static int read_file(struct arena *arena, const char *file, struct spans *spans, struct err *err)
{
	auto_fd int fd = open(file, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	struct header header;
	struct bytes all;

	if (fd < 0 && errno != ENOENT)
		fd = open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return record_unopened(arena, errno, file, err);
	TRY(read_header(fd, file, F_RDLCK, &header, err));
	TRY(file_read_fd(arena, fd, file, FILE_SIZE_MAX, &all, err));
	if (header.end)
		vec_push(arena, spans, { header.start, header.end });
	for (int64_t slot = 1; place_of(slot + 1) <= (off_t)all.len; slot++) {
		struct span span;

		memcpy(&span, all.data + place_of(slot), sizeof(span));
		if (span.start && !span.end && lock_slot(fd, slot, F_OFD_SETLK, F_RDLCK) == 0)
			put_end(fd, slot, span.end = latest_end(&span));
		span.end = span.end ?: INT64_MAX;
		if (span.start)
			vec_push(arena, spans, span);
	}
	return 0;
}

int spans_read(struct arena *arena, const struct inode *root, struct spans *spans, struct err *err)
{
	TRY(read_file(arena, file_of(arena, USER_DIR_DATA, root), spans, err));
	return read_file(arena, file_of(arena, USER_DIR_RUNTIME, root), spans, err);
}

/* Locks the next slot that no live run has, and folds what it holds into the header. */
static int take_slot(int fd, struct header *header, int64_t *slot)
{
	struct span old = { 0 };

	for (int64_t tries = 0;; tries++) {
		*slot = 1 + (tries < RING_LEN ? header->next++ % RING_LEN : tries);
		if (lock_slot(fd, *slot, F_OFD_SETLK, F_WRLCK) == 0)
			break;
		if (errno != EAGAIN)
			return -errno;
	}
	if (pread(fd, &old, sizeof(old), place_of(*slot)) < 0)
		return -errno;
	if (old.start) {
		int64_t end = old.end ?: latest_end(&old);

		header->start = header->end ? MIN(header->start, old.start) : old.start;
		header->end = MAX(header->end, end);
	}
	header->version = SPANS_VERSION;
	return put(fd, 0, header, sizeof(*header));
}

static int create(enum user_dir where, const char *file, struct err *err)
{
	auto_fd int folder = user_dir_open(where, err);

	TRY(folder);
	TRY(dir_create(folder, "spans", 0700, err));
	int fd = open(file, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	return fd < 0 ? err_set(err, errno, "create %s", file) : fd;
}

static int begin_in(enum user_dir where, const struct inode *root, const struct span *span, struct err *err)
{
	const char *file = file_of(&own_arena, where, root);
	auto_fd int fd = where == USER_DIR_DATA ? open(file, O_RDWR | O_NOFOLLOW | O_CLOEXEC) : -1;
	struct header header;
	int64_t slot;

	if (fd < 0)
		TRY(fd = create(where, file, err));
	TRY(read_header(fd, file, F_WRLCK, &header, err));
	int r = take_slot(fd, &header, &slot) ?: put(fd, place_of(slot), span, sizeof(*span));

	if (r < 0)
		return err_set(err, -r, "write %s", file);
	lock_slot(fd, 0, F_OFD_SETLK, F_UNLCK);
	vec_push(&own_arena, &own, { file, fd_take(&fd), slot, span->start });
	return 0;
}

static int begin_at(const char *root, int64_t start, const struct strlist *read_only, struct err *err)
{
	struct span span = { start };
	struct inode inode;
	size_t count = 0;

	vec_each(path, read_only)
		if (count < SPAN_SPARED_MAX && path_within(*path, root) && inode_look(*path, &inode) == 0 &&
		    inode.names == 1)
			span.spared[count++] = spared_of(*path, &inode);
	int r = inode_look(root, &inode);

	if (r == -ENOENT)
		return begin_at(path_parent(&own_arena, root), start, read_only, err);
	if (r < 0)
		return err_set(err, -r, "look at %s", root);
	if (begin_in(USER_DIR_DATA, &inode, &span, err) == 0 ||
	    (err->code != EPROTO && begin_in(USER_DIR_RUNTIME, &inode, &span, &(struct err){ 0 }) == 0))
		return 0;
	err_prefix(err, "later runs must know that a command could write to %s", root);
	return err_remedy(err, "%s",
			  err->code == EPROTO
				  ? "upgrade hedgerow, or remove that file"
				  : "make room there, or point XDG_RUNTIME_DIR at a folder that has some");
}

int spans_begin(const struct strlist *roots, const struct strlist *read_only, struct err *err)
{
	int64_t start = roots->len ? dividing_time(false) : 0;
	struct err failure;

	vec_each(root, roots) {
		if (begin_at(*root, start, read_only, &failure) == 0)
			continue;
		spans_end();
		*err = failure;
		return err_negative(err->code);
	}
	return 0;
}

int64_t spans_own_start(void)
{
	return own.len ? own.items->start : INT64_MAX;
}

void spans_end(void)
{
	int64_t end = own.len ? dividing_time(true) : 0;

	vec_each(span, &own) {
		put_end(span->fd, span->slot, end);
		fd_close(&span->fd);
	}
	own.len = 0;
}

void spans_end_orphaned(void)
{
	int64_t end = dividing_time(true), start;

	vec_each(span, &own) {
		auto_fd int fd = open(span->file, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

		if (fd >= 0 && lock_slot(fd, 0, F_OFD_SETLKW, F_WRLCK) == 0 &&
		    pread(fd, &start, sizeof(start), place_of(span->slot)) == sizeof(start) &&
		    start == span->start)
			put_end(fd, span->slot, end);
	}
}
