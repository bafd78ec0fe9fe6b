#include "rootfs-tools/unpack/ledger.h"

#include <endian.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "rootfs-tools/unpack/blob.h"

#define FIRST_LINE "hedgerow frame 1\n"

/* A record is its kind, a count in eight bytes, little-endian, and then: */
enum {
	LITERAL = 'L', /* that many bytes */
	ZEROS = 'Z',   /* nothing */
	CONTENT = 'C', /* the path, with its NUL, of a file of that size */
};

enum {
	DISK_BLOCK = 4096,
	ZEROS_MIN = 24
};

int ledger_open(struct ledger *ledger, int disk, int frame, struct err *err)
{
	struct statvfs about;

	*ledger = (struct ledger){ LEDGER_MAX };
	if (fstatvfs(disk, &about) < 0 ||
	    (frame >= 0 && (!(ledger->frame = fdopen(frame, "w")) || fputs(FIRST_LINE, ledger->frame) < 0)))
		return err_set(err, errno, "prepare the store");
	uint64_t room = (uint64_t)about.f_bavail * about.f_frsize / 10 * 9;

	/* A file system with no size of its own has no blocks. */
	if (about.f_blocks && room < ledger->limit)
		ledger->limit = room;
	return 0;
}

int ledger_finish(struct ledger *ledger, struct err *err)
{
	return fclose(ptr_take(ledger->frame)) == 0 ? 0 : err_set(err, errno, "write");
}

static int spend(struct ledger *ledger, uint64_t size, struct err *err)
{
	if (size <= ledger->limit - ledger->spent) {
		ledger->spent += size;
		return 0;
	}
	if (ledger->limit == LEDGER_MAX)
		return err_msg(err, EFBIG, "it expands past the limit of %d GiB", (int)(LEDGER_MAX >> 30));
	err_msg(err, ENOSPC, "it expands past the limit of %.1f MB, nine tenths of the store's free space",
		(double)ledger->limit / 1e6);
	return err_remedy(err, "make room, as with 'hedgerow image prune'");
}

int ledger_charge(struct ledger *ledger, uint64_t size, struct err *err)
{
	return ledger ? spend(ledger, size + -size % DISK_BLOCK, err) : 0;
}

static int put_record(FILE *frame, int kind, uint64_t count, struct bytes rest, struct err *err)
{
	count = htole64(count);
	putc(kind, frame);
	fwrite(&count, sizeof(count), 1, frame);
	fwrite(rest.data, 1, rest.len, frame);
	return ferror(frame) ? err_set(err, errno, "write") : 0;
}

int ledger_note_bytes(struct ledger *ledger, struct bytes bytes, struct err *err)
{
	static const char run[ZEROS_MIN];

	if (!ledger->frame)
		return 0;
	TRY(spend(ledger, bytes.len, err));
	for (const char *at = bytes.data, *end = at + bytes.len; at < end;) {
		const char *zeros = memmem(at, (size_t)(end - at), run, sizeof(run)) ?: end;
		size_t len = (size_t)(zeros - at);

		if (len)
			TRY(put_record(ledger->frame, LITERAL, len, (struct bytes){ at, len }, err));
		for (at = zeros; at < end && !*at;)
			at++;
		if (at > zeros)
			TRY(put_record(ledger->frame, ZEROS, (uint64_t)(at - zeros), (struct bytes){ "" },
				       err));
	}
	return 0;
}

int ledger_note_file(struct ledger *ledger, const char *path, uint64_t size, struct err *err)
{
	return put_record(ledger->frame, CONTENT, size, (struct bytes){ path, strlen(path) + 1 }, err);
}

static FILE *open_content(FILE *frame, int layer)
{
	auto_free char *path = NULL;
	size_t size = 0;
	struct stat about;

	if (getdelim(&path, &size, '\0', frame) < 2 || strstr(path, "/../"))
		return NULL;
	auto_fd int fd = open_no_links(layer, path + strspn(path, "/"), O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	return fd >= 0 && fstat(fd, &about) == 0 && S_ISREG(about.st_mode) ? fdopen(fd_take(&fd), "r") : NULL;
}

/* FROM is NULL for zeros. */
static bool pass(FILE *from, FILE *to, uint64_t count)
{
	static char buffer[BLOB_CHUNK], zeros[BLOB_CHUNK];

	for (size_t len; count; count -= len) {
		len = count < sizeof(buffer) ? (size_t)count : sizeof(buffer);
		if ((from && fread(buffer, len, 1, from) != 1) ||
		    fwrite(from ? buffer : zeros, len, 1, to) != 1)
			return false;
	}
	return true;
}

static bool replay_record(FILE *frame, int kind, int layer, FILE *out)
{
	uint64_t count;

	if (fread(&count, sizeof(count), 1, frame) != 1 || (count = le64toh(count)) > LEDGER_MAX)
		return false;
	if (kind != CONTENT)
		return (kind == LITERAL || (kind == ZEROS && count <= BLOB_CHUNK)) &&
		       pass(kind == LITERAL ? frame : NULL, out, count);
	auto_file FILE *content = open_content(frame, layer);

	return content && pass(content, out, count);
}

int frame_replay(FILE *frame, int layer, int out, struct err *err)
{
	auto_file FILE *stream = fdopen(fcntl(out, F_DUPFD_CLOEXEC, 3), "w");
	char line[sizeof(FIRST_LINE)];
	bool good = stream && fgets(line, sizeof(line), frame) && strcmp(line, FIRST_LINE) == 0;

	for (int kind; good && (kind = getc(frame)) != EOF;)
		good = replay_record(frame, kind, layer, stream);
	return good && fflush(stream) == 0 ? 0 : err_msg(err, EBADMSG, "the layer does not fit its frame");
}
