#include "netns/logins/store.h"

#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
	SLOTS = 2,
	TRIES = 8,
	SLACK = 16 << 10, /* so that a full disk seldom meets a write that needs a new block */
};

/* Returns how many bytes there were; TEXT is zeroed, and longer than LEN. */
static int read_slot(int fd, int slot, char *text, size_t len)
{
	ssize_t got = pread(fd, text, len, (off_t)slot * SLOT_SIZE);

	return got < 0 ? -errno : (int)got;
}

/* -ENODATA: nothing was ever written there. */
static int read_head(int fd, int slot, struct slot_head *head)
{
	char text[SLOT_HEAD_MAX + 1] = { 0 };

	*head = (struct slot_head){ 0 };
	TRY(read_slot(fd, slot, text, SLOT_HEAD_MAX));
	return *text ? slot_parse_head(text, head) : -ENODATA;
}

uint64_t login_store_stamp(int fd)
{
	struct slot_head head;
	uint64_t sum = 0;

	for (int slot = 0; slot < SLOTS; slot++)
		sum += read_head(fd, slot, &head) == 0 ? head.generation : 0;
	return sum;
}

static int read_grants(struct arena *arena, int fd, int slot, struct grants *grants)
{
	struct slot_head head;

	TRY(read_head(fd, slot, &head));
	char *text = arena_alloc(arena, head.len + 1);

	TRY(read_slot(fd, slot, text, head.len));
	return slot_parse(arena, text, grants);
}

/* The first slot is written first. So while the second is unused, no write has ever been completed. */
static int read_either(struct arena *arena, int fd, struct grants *grants)
{
	int r = read_grants(arena, fd, 0, grants);

	if (r == -EAGAIN || r == -ENODATA)
		r = read_grants(arena, fd, 1, grants);
	if (r == -ENODATA)
		*grants = (struct grants){ 0 };
	return r == -ENODATA ? 0 : r;
}

int login_store_read(struct arena *arena, int fd, const char *name, struct grants *grants, struct err *err)
{
	int r = -EAGAIN;

	for (int attempt = 0; r == -EAGAIN && attempt < TRIES; attempt++)
		r = read_either(arena, fd, grants);
	if (r != -EAGAIN && r != -EPROTO)
		return r < 0 ? err_set(err, -r, "read the stored login %s", name) : 0;
	err_msg(err, EPROTO, "the stored login %s is damaged, or a newer hedgerow wrote it", name);
	return err_remedy(err, "upgrade hedgerow, or run 'hedgerow logins --forget %s'", name);
}

int login_store_lock(int fd, const char *name, struct err *err)
{
	return TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0
		       ? err_set(err, errno, "lock the stored login %s", name)
		       : 0;
}

void login_store_unlock(int fd)
{
	flock(fd, LOCK_UN);
}

/* Zeros cover what the slot held before. */
static int write_slot(struct arena *arena, int fd, int slot, const char *text)
{
	struct slot_head old;
	size_t len = strlen(text) + SLACK;

	if (read_head(fd, slot, &old) == 0 && old.len > len && old.len <= SLOT_SIZE)
		len = old.len;
	if (len > SLOT_SIZE)
		return -EFBIG;
	char *padded = memcpy(arena_alloc(arena, len), text, strlen(text));
	ssize_t written = pwrite(fd, padded, len, (off_t)slot * SLOT_SIZE);

	if (written >= 0 && (size_t)written <= strlen(text))
		return -ENOSPC;
	return written < 0 || fdatasync(fd) < 0 ? -errno : 0;
}

int login_store_write(int fd, struct grants *grants, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	int r = 0;

	grants->generation++;
	for (int slot = 0; r == 0 && slot < SLOTS; slot++)
		r = write_slot(&arena, fd, slot, slot_format(&arena, grants));
	return r < 0 ? err_set(err, -r, "store the login %s", grants->name) : 0;
}
