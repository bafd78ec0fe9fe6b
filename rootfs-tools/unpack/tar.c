#include "rootfs-tools/unpack/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>

#include "base/fd.h"

enum {
	RECORD = 512
};

struct tar {
	struct archive *archive;
	struct archive_entry *entry;
	struct blob blob;
	struct ledger *ledger;
	/* Places in the blob: of the buffer, of what the frame has yet to get, and of the entry's end. */
	uint64_t buffer_start, buffer_end, framed, content_end;
	struct err refusal;
	char buffer[BLOB_CHUNK];
};

static int fail(struct archive *archive, const char *action, struct err *err)
{
	return err_msg(err, EBADMSG, "cannot %s: %s", action,
		       archive_error_string(archive) ?: "it is damaged");
}

/* A warning comes with every name that is not ASCII, whose bytes are then kept as they are. */
static bool succeeded(int result)
{
	return result == ARCHIVE_OK || result == ARCHIVE_WARN;
}

static int frame_up_to(struct tar *tar, uint64_t end, struct err *err)
{
	uint64_t start = tar->framed;

	if (!tar->ledger || end <= start)
		return 0;
	tar->framed = end;
	return ledger_note_bytes(
		tar->ledger, (struct bytes){ tar->buffer + (start - tar->buffer_start), end - start }, err);
}

/* umoci ends a layer with the last byte of its last file. */
static size_t supply_padding(struct tar *tar)
{
	size_t missing = tar->buffer_end < tar->content_end ? 0 : -tar->buffer_end % RECORD;

	if (tar->buffer_end - tar->content_end >= RECORD || !tar->content_end)
		return 0;
	tar->content_end = 0;
	memset(tar->buffer, 0, missing);
	return missing;
}

static la_ssize_t read_more(struct archive *archive, void *context, const void **bytes)
{
	struct tar *tar = context;
	ssize_t got = -1;

	*bytes = tar->buffer;
	if (frame_up_to(tar, tar->buffer_end, &tar->refusal) < 0)
		archive_set_error(archive, tar->refusal.code, "%s", tar->refusal.cause);
	else if ((got = blob_read(&tar->blob, tar->buffer, sizeof(tar->buffer))) < 0)
		archive_set_error(archive, errno, "%s", strerror(errno));
	if (got <= 0)
		return got < 0 ? got : (la_ssize_t)supply_padding(tar);
	tar->buffer_start = tar->buffer_end;
	tar->buffer_end += (uint64_t)got;
	return got;
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t wanted)
{
	struct tar *tar = context;
	struct blob *blob = &tar->blob;
	uint64_t count = (uint64_t)wanted < blob->size ? (uint64_t)wanted : blob->size;

	(void)archive;
	if (blob->stream)
		return 0;
	blob->offset += count;
	blob->size -= count;
	tar->buffer_end += count;
	return (la_int64_t)count;
}

static int open_as(int (*format)(struct archive *), struct blob blob, bool decompress, struct ledger *ledger,
		   struct tar **out, struct err *err)
{
	struct tar *tar = *out = calloc(1, sizeof(*tar));

	if (!tar || !(tar->archive = archive_read_new()))
		return err_set(err, ENOMEM, "read the archive");
	tar->blob = blob;
	tar->ledger = ledger;
	format(tar->archive);
	archive_read_support_format_empty(tar->archive);
	if (decompress) {
		archive_read_support_filter_gzip(tar->archive);
		archive_read_support_filter_zstd(tar->archive);
		archive_read_support_filter_xz(tar->archive);
		archive_read_support_filter_bzip2(tar->archive);
	}
	if (archive_read_open2(tar->archive, tar, NULL, read_more, skip, NULL) != ARCHIVE_OK)
		return fail(tar->archive, "read it as a tar file", err);
	return 0;
}

int tar_open(struct blob blob, bool decompress, struct ledger *ledger, struct tar **tar, struct err *err)
{
	return open_as(archive_read_support_format_tar, blob, decompress, ledger, tar, err);
}

void tar_close(struct tar **tar)
{
	if (*tar)
		archive_read_free((*tar)->archive);
	free(*tar);
	*tar = NULL;
}

int tar_next(struct tar *tar, struct tar_entry *entry, struct err *err)
{
	int r = archive_read_next_header(tar->archive, &tar->entry);
	struct archive_entry *header = tar->entry;

	if (r == ARCHIVE_EOF)
		return 0;
	if (!succeeded(r) || !archive_entry_pathname(header))
		return fail(tar->archive, "read the tar file", err);
	bool plain = archive_filter_code(tar->archive, 0) == ARCHIVE_FILTER_NONE &&
		     !archive_entry_sparse_count(header);
	int64_t offset = archive_filter_bytes(tar->archive, 0);

	*entry = (struct tar_entry){
		.path = archive_entry_pathname(header),
		.hard_link = archive_entry_hardlink(header),
		.link = archive_entry_symlink(header),
		.attributes = { archive_entry_uid(header),
				archive_entry_gid(header),
				archive_entry_mode(header),
				{ archive_entry_mtime(header), archive_entry_mtime_nsec(header) } },
		.size = (uint64_t)archive_entry_size(header),
		.offset = plain && !tar->blob.stream ? offset : -1,
	};
	tar->content_end = plain ? (uint64_t)offset + entry->size : 0;
	archive_entry_xattr_reset(header);
	return 1;
}

int tar_refer(struct tar *tar, const char *path, struct err *err)
{
	uint64_t size = (uint64_t)archive_entry_size(tar->entry), start = tar->content_end - size;

	if (!tar->ledger || !size || !tar->content_end || start < tar->framed)
		return 0;
	TRY(frame_up_to(tar, start, err));
	tar->framed = tar->content_end;
	return ledger_note_file(tar->ledger, path, size, err);
}

int tar_drain(struct tar *tar, struct err *err)
{
	const void *bytes;
	la_ssize_t got;

	while ((got = read_more(tar->archive, tar, &bytes)) > 0)
		continue;
	return got < 0 ? fail(tar->archive, "read the tar file", err) : 0;
}

/* Gaps between the blocks of a sparse file become holes. */
static int copy_blocks(struct tar *tar, int fd, off_t start, off_t *end, struct err *err)
{
	for (;;) {
		const void *bytes;
		size_t len;
		la_int64_t offset;
		int r = archive_read_data_block(tar->archive, &bytes, &len, &offset);

		if (r != ARCHIVE_OK)
			return r == ARCHIVE_EOF ? 0 : fail(tar->archive, "read the content", err);
		if (offset < 0 || offset > INT64_MAX / 2)
			return err_msg(err, EFBIG, "a block lies beyond the largest file");
		if (archive_entry_sparse_count(tar->entry))
			TRY(ledger_charge(tar->ledger, len, err));
		if (start + offset != *end && lseek(fd, start + offset, SEEK_SET) < 0)
			return err_set(err, errno, "write");
		r = fd_write_all(fd, bytes, len);
		if (r < 0)
			return err_set(err, -r, "write");
		*end = start + offset + (off_t)len;
	}
}

int tar_save(struct tar *tar, int fd, uint64_t start, struct err *err)
{
	uint64_t size = start + (uint64_t)archive_entry_size(tar->entry);
	off_t end = start ? -1 : 0;

	if (!archive_entry_sparse_count(tar->entry))
		TRY(ledger_charge(tar->ledger, size - start, err));
	TRY(copy_blocks(tar, fd, (off_t)start, &end, err));
	if ((uint64_t)end != size && ftruncate(fd, (off_t)size) < 0)
		return err_set(err, errno, "write");
	return 0;
}

bool tar_next_xattr(struct tar *tar, const char **name, struct bytes *value)
{
	return archive_entry_xattr_next(tar->entry, name, (const void **)&value->data, &value->len) ==
	       ARCHIVE_OK;
}

int tar_decompress(struct blob blob, int out, struct err *err)
{
	auto_tar struct tar *tar = NULL;
	off_t end = 0;

	TRY(open_as(archive_read_support_format_raw, blob, true, NULL, &tar, err));
	int r = archive_read_next_header(tar->archive, &tar->entry);

	if (r == ARCHIVE_EOF)
		return 0;
	return succeeded(r) ? copy_blocks(tar, out, 0, &end, err) : fail(tar->archive, "decompress it", err);
}

struct tar_writer {
	struct archive *archive;
	struct archive_entry *header;
	struct archive_entry_linkresolver *links;
	char buffer[BLOB_CHUNK];
};

int tar_create(int out, struct tar_writer **created, struct err *err)
{
	struct tar_writer *writer = *created = calloc(1, sizeof(*writer));

	if (!writer || !(writer->archive = archive_write_new()) || !(writer->header = archive_entry_new()) ||
	    !(writer->links = archive_entry_linkresolver_new()))
		return err_set(err, ENOMEM, "write a tar file");
	archive_write_set_format_pax_restricted(writer->archive);
	archive_write_set_options(writer->archive, "hdrcharset=BINARY,xattrheader=SCHILY");
	archive_write_set_bytes_per_block(writer->archive, BLOB_CHUNK);
	archive_write_set_bytes_in_last_block(writer->archive, RECORD);
	archive_entry_linkresolver_set_strategy(writer->links, archive_format(writer->archive));
	return archive_write_open_fd(writer->archive, out) == ARCHIVE_OK
		       ? 0
		       : fail(writer->archive, "write", err);
}

int tar_finish(struct tar_writer *writer, struct err *err)
{
	return archive_write_close(writer->archive) == ARCHIVE_OK ? 0 : fail(writer->archive, "write", err);
}

void tar_abandon(struct tar_writer **writer)
{
	if (*writer) {
		archive_entry_linkresolver_free((*writer)->links);
		archive_entry_free((*writer)->header);
		/* What was cut short must not end as a whole tar file does. */
		if ((*writer)->archive)
			archive_write_fail((*writer)->archive);
		archive_write_free((*writer)->archive);
	}
	free(*writer);
	*writer = NULL;
}

static int write_content(struct tar_writer *writer, const struct new_entry *entry, size_t left,
			 struct err *err)
{
	for (struct blob blob = entry->content; left;) {
		ssize_t got = entry->text ? (ssize_t)left : blob_read(&blob, writer->buffer, BLOB_CHUNK);

		if (got <= 0)
			return got < 0 ? err_set(err, errno, "read it")
				       : err_msg(err, EAGAIN, "it shrank while it was read");
		if (archive_write_data(writer->archive, entry->text ?: writer->buffer, (size_t)got) != got)
			return fail(writer->archive, "write", err);
		left -= (size_t)got;
	}
	return 0;
}

int tar_write(struct tar_writer *writer, const struct new_entry *entry, struct err *err)
{
	struct archive_entry *header = archive_entry_clear(writer->header), *spare = NULL;

	archive_entry_copy_stat(header, &entry->about);
	archive_entry_copy_pathname(header, entry->path);
	if (entry->link)
		archive_entry_copy_symlink(header, entry->link);
	archive_entry_unset_atime(header);
	archive_entry_unset_ctime(header);
	vec_each(xattr, &entry->xattrs)
		archive_entry_xattr_add_entry(header, xattr->name, xattr->value.data, xattr->value.len);
	if (!S_ISREG(entry->about.st_mode))
		archive_entry_set_size(header, 0);
	if (entry->about.st_nlink > 1)
		archive_entry_linkify(writer->links, &header, &spare);
	if (!succeeded(archive_write_header(writer->archive, header)))
		return fail(writer->archive, "write", err);
	return write_content(writer, entry, (size_t)archive_entry_size(header), err);
}
