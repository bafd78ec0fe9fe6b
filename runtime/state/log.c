#include "runtime/state/log.h"

#include <endian.h>
#include <inttypes.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/state/state.h"

struct header {
	uint64_t time_ns;
	uint32_t len;
	uint8_t stream;
} __attribute__((packed));

_Static_assert(sizeof(struct header) == LOG_HEADER_LEN, "the header is a stored format");

struct file_name {
	char text[32];
};

static struct file_name file_name(uint64_t number)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), "log.%" PRIu64, number);
	return name;
}

static int create_file(int dir, uint64_t number)
{
	return openat(dir, file_name(number).text, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
}

static bool rotate(struct log_writer *log)
{
	if (log->number + 1 >= LOG_FILES_KEPT)
		unlinkat(log->dir, file_name(log->number + 1 - LOG_FILES_KEPT).text, 0);
	int next = create_file(log->dir, log->number + 1);

	if (next < 0)
		return false;
	close(log->file);
	log->file = next;
	log->number++;
	log->size = 0;
	return true;
}

static void append_record(struct log_writer *log, int stream, const char *bytes, size_t len)
{
	struct header header = { htole64(state_now()), htole32((uint32_t)len), (uint8_t)stream };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)bytes, len } };
	size_t total = sizeof(header) + len;

	if (log->size + total > log->file_max && !rotate(log))
		return;
	if (writev(log->file, parts, 2) == (ssize_t)total)
		log->size += total;
	else if (ftruncate(log->file, (off_t)log->size) < 0)
		log->size = LOG_FILE_MAX; /* nothing may follow half a record */
}

void log_append(struct log_writer *log, int stream, const char *bytes, size_t len)
{
	pthread_mutex_lock(&log->lock);
	for (size_t at = 0; at < len; at += LOG_RECORD_MAX)
		append_record(log, stream, bytes + at, len - at < LOG_RECORD_MAX ? len - at : LOG_RECORD_MAX);
	pthread_mutex_unlock(&log->lock);
}

int log_parse(struct bytes *rest, struct log_record *record)
{
	struct header header;

	if (rest->len < sizeof(header))
		return 0;
	memcpy(&header, rest->data, sizeof(header));
	size_t len = le32toh(header.len), total = sizeof(header) + len;

	if (!len || len > LOG_RECORD_MAX ||
	    (header.stream != STDOUT_FILENO && header.stream != STDERR_FILENO))
		return -EBADMSG;
	if (rest->len < total)
		return 0;
	*record = (struct log_record){ le64toh(header.time_ns),
				       header.stream,
				       { rest->data + sizeof(header), len } };
	*rest = (struct bytes){ rest->data + total, rest->len - total };
	return 1;
}

/* Opens the oldest file whose number is at least *NUMBER. */
static int open_from(int dir, uint64_t *number)
{
	for (;;) {
		uint64_t oldest = UINT64_MAX, found;
		int r;

		dir_each(entry, dir, ".", 0, r)
			if (text_after(entry.name, "log.") && parse_uint(entry.name + 4, oldest, &found) &&
			    found >= *number && streq(entry.name, file_name(found).text))
				oldest = found;
		TRY(r);
		if (oldest == UINT64_MAX)
			return -ENOENT;
		int file = openat(dir, file_name(oldest).text, O_RDONLY | O_CLOEXEC);

		*number = oldest + (file < 0);
		if (file >= 0 || errno != ENOENT)
			return file < 0 ? -errno : file;
	}
}

/* A damaged record, as a power cut leaves, ends its file. */
static ssize_t read_whole_records(struct log_reader *reader, char *buffer)
{
	ssize_t got = pread(reader->file, buffer, LOG_FILE_MAX, reader->offset);
	struct bytes rest = { buffer, got < 0 ? 0 : (size_t)got };
	struct log_record record;

	while (log_parse(&rest, &record) > 0)
		;
	reader->offset += rest.data - buffer;
	return got < 0 ? -errno : rest.data - buffer;
}

int log_read(char *buffer, struct log_reader *reader, struct bytes *records, struct err *err)
{
	*records = (struct bytes){ buffer, 0 };
	if (reader->file < 0)
		reader->file = open_from(reader->dir, &reader->number);
	if (reader->file < 0)
		return err_set(err, -reader->file, "read the container's log");
	for (unsigned files = 0; files < LOG_READ_MAX / LOG_FILE_MAX; files++) {
		/* Once a later file exists this one is complete, so look first and read second. */
		uint64_t number = reader->number + 1;
		auto_fd int next = open_from(reader->dir, &number);
		ssize_t got = next < 0 && next != -ENOENT ? next
							  : read_whole_records(reader, buffer + records->len);

		if (got < 0)
			return err_set(err, (int)-got, "read the container's log");
		records->len += (size_t)got;
		if (next < 0)
			break;
		close(reader->file);
		*reader = (struct log_reader){ reader->dir, fd_take(&next), number, 0,
					       reader->overtaken || number > reader->number + 1 };
	}
	return 0;
}

static int continue_file(struct log_writer *log)
{
	auto_free char *buffer = malloc(LOG_FILE_MAX);
	struct log_reader reader = { .file = log->file };
	ssize_t len = buffer ? read_whole_records(&reader, buffer) : -ENOMEM;

	if (len < 0)
		return (int)len;
	log->size = (size_t)len;
	return ftruncate(log->file, len) < 0 ? -errno : 0;
}

int log_create(struct log_writer *log, int dir, struct err *err)
{
	int r = 0;

	*log = (struct log_writer){ .lock = PTHREAD_MUTEX_INITIALIZER, .dir = dir, .file_max = LOG_FILE_MAX };
	for (uint64_t number = 0; (r = open_from(dir, &number)) >= 0; close(r))
		log->number = number++;
	log->file = r != -ENOENT ? -1
				 : openat(dir, file_name(log->number).text,
					  O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (r == -ENOENT)
		r = log->file < 0 ? -errno : continue_file(log);
	return r < 0 ? err_set(err, -r, "create the container's log") : 0;
}
