#include "rootfs-tools/unpack/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>

#include "base/fd.h"

enum {
	OVERFLOW_ID = 65534
};

struct tar {
	struct archive *archive;
	struct archive_entry *entry;
	struct blob blob;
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

static la_ssize_t read_more(struct archive *archive, void *context, const void **bytes)
{
	struct tar *tar = context;
	ssize_t got = blob_read(&tar->blob, tar->buffer, sizeof(tar->buffer));

	if (got < 0)
		archive_set_error(archive, errno, "%s", strerror(errno));
	*bytes = tar->buffer;
	return got;
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t wanted)
{
	struct blob *blob = &((struct tar *)context)->blob;
	uint64_t count = (uint64_t)wanted < blob->size ? (uint64_t)wanted : blob->size;

	(void)archive;
	if (blob->stream)
		return 0;
	blob->offset += count;
	blob->size -= count;
	return (la_int64_t)count;
}

static int open_as(int (*format)(struct archive *), struct blob blob, bool decompress, struct tar **out,
		   struct err *err)
{
	struct tar *tar = *out = calloc(1, sizeof(*tar));

	if (!tar || !(tar->archive = archive_read_new()))
		return err_set(err, ENOMEM, "read the archive");
	tar->blob = blob;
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

int tar_open(struct blob blob, bool decompress, struct tar **tar, struct err *err)
{
	return open_as(archive_read_support_format_tar, blob, decompress, tar, err);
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
	bool in_place = archive_filter_code(tar->archive, 0) == ARCHIVE_FILTER_NONE && !tar->blob.stream &&
			!archive_entry_sparse_count(header);

	*entry = (struct tar_entry){
		.path = archive_entry_pathname(header),
		.hard_link = archive_entry_hardlink(header),
		.link = archive_entry_symlink(header),
		.attributes = { archive_entry_uid(header),
				archive_entry_gid(header),
				archive_entry_mode(header),
				{ archive_entry_mtime(header), archive_entry_mtime_nsec(header) } },
		.size = (uint64_t)archive_entry_size(header),
		.offset = in_place ? archive_filter_bytes(tar->archive, 0) : -1,
	};
	archive_entry_xattr_reset(header);
	return 1;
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

	TRY(open_as(archive_read_support_format_raw, blob, true, &tar, err));
	int r = archive_read_next_header(tar->archive, &tar->entry);

	if (r == ARCHIVE_EOF)
		return 0;
	return succeeded(r) ? copy_blocks(tar, out, 0, &end, err) : fail(tar->archive, "decompress it", err);
}

struct packer {
	struct archive *disk, *out;
	struct archive_entry_linkresolver *links;
	bool unmapped_is_root;
	struct err *err;
};

static int pack_entry(const struct packer *packer, struct archive_entry *entry)
{
	static char buffer[BLOB_CHUNK];
	struct archive_entry *spare = NULL;
	la_ssize_t got = 0;

	if (packer->unmapped_is_root && archive_entry_uid(entry) == OVERFLOW_ID)
		archive_entry_set_uid(entry, 0);
	if (packer->unmapped_is_root && archive_entry_gid(entry) == OVERFLOW_ID)
		archive_entry_set_gid(entry, 0);
	archive_entry_unset_atime(entry);
	archive_entry_unset_ctime(entry);
	archive_entry_sparse_clear(entry);
	archive_entry_linkify(packer->links, &entry, &spare);
	if (!succeeded(archive_write_header(packer->out, entry)))
		return fail(packer->out, "pack it", packer->err);
	while (archive_entry_size(entry) > 0 &&
	       (got = archive_read_data(packer->disk, buffer, sizeof(buffer))) > 0)
		if (archive_write_data(packer->out, buffer, (size_t)got) < 0)
			return fail(packer->out, "pack it", packer->err);
	return got < 0 ? fail(packer->disk, "read it", packer->err) : 0;
}

static int pack_all(const struct packer *packer)
{
	struct archive_entry *entry;
	int r;

	while (succeeded(r = archive_read_next_header(packer->disk, &entry))) {
		archive_read_disk_descend(packer->disk);
		if (archive_entry_filetype(entry) != AE_IFSOCK && pack_entry(packer, entry) < 0)
			return err_prefix(packer->err, "%s", archive_entry_pathname(entry));
	}
	if (r != ARCHIVE_EOF)
		return fail(packer->disk, "read the folder", packer->err);
	return archive_write_close(packer->out) == ARCHIVE_OK ? 0 : fail(packer->out, "pack it", packer->err);
}

int tar_pack(int out, bool unmapped_is_root, struct err *err)
{
	struct packer packer = { archive_read_disk_new(), archive_write_new(),
				 archive_entry_linkresolver_new(), unmapped_is_root, err };
	int r = packer.disk && packer.out && packer.links ? 0 : err_set(err, ENOMEM, "pack the folder");

	if (r == 0) {
		archive_read_disk_set_behavior(packer.disk, ARCHIVE_READDISK_NO_TRAVERSE_MOUNTS |
								    ARCHIVE_READDISK_NO_ACL |
								    ARCHIVE_READDISK_NO_FFLAGS);
		archive_write_set_format_pax_restricted(packer.out);
		archive_write_set_options(packer.out, "hdrcharset=BINARY");
		archive_write_set_bytes_per_block(packer.out, BLOB_CHUNK);
		archive_entry_linkresolver_set_strategy(packer.links, archive_format(packer.out));
		bool opened = archive_write_open_fd(packer.out, out) == ARCHIVE_OK &&
			      archive_read_disk_open(packer.disk, ".") == ARCHIVE_OK;

		r = opened ? pack_all(&packer) : fail(packer.disk, "read the folder", err);
	}
	archive_entry_linkresolver_free(packer.links);
	archive_write_free(packer.out);
	archive_read_free(packer.disk);
	return r;
}
