/* The folders of a layer that is being written, those that its tar file leaves unsaid included. */
#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "rootfs-tools/unpack/extractor.h"

struct attributes attributes_of(const struct stat *about)
{
	return (struct attributes){ about->st_uid, about->st_gid, about->st_mode, about->st_mtim };
}

int attributes_apply(const struct extractor *extractor, int fd, const struct attributes *attributes)
{
	const struct timespec times[] = { attributes->mtime, attributes->mtime };

	/* A change of owner clears the setuid bit, so the mode comes after. */
	if ((extractor->options.owners > 1 &&
	     fchown(fd, (uid_t)attributes->uid, (gid_t)attributes->gid) < 0) ||
	    fchmod(fd, attributes->mode & 07777) < 0 || futimens(fd, times) < 0)
		return err_set(extractor->err, errno, "set its owner, mode and time");
	return 0;
}

static int open_folder(const struct extractor *extractor, const char *path)
{
	return open_no_links(extractor->root, path[1] ? path + 1 : ".", O_RDONLY | O_DIRECTORY, 0);
}

/* Overlayfs shows the top layer's mode for a folder, so an unsaid one takes that of the folder below. */
static int create_folder(struct extractor *extractor, int parent, const char *path)
{
	struct attributes attributes = { .mode = S_IFDIR | 0755 };
	const char *name = strrchr(path, '/') + 1;
	struct layer_file below;

	if (layers_find(&extractor->scratch, &extractor->merged, path, false, &below) == 0 && below.layer &&
	    S_ISDIR(below.about.st_mode))
		attributes = attributes_of(&below.about);
	TRY(ledger_charge(extractor->options.ledger, 1, extractor->err));
	if (mkdirat(parent, name, 0700) < 0)
		return err_set(extractor->err, errno, "create the folder %s", path);
	auto_fd int fd = open_no_links(parent, name, O_RDONLY | O_DIRECTORY, 0);

	if (fd < 0)
		return err_set(extractor->err, -fd, "open the folder %s", path);
	TRY(attributes_apply(extractor, fd, &attributes));
	return fd_take(&fd);
}

/* PATH holds no link. */
static int ensure_folder(struct extractor *extractor, const char *path)
{
	int fd = open_folder(extractor, path);

	if (fd != -ENOENT || !path[1])
		return fd < 0 ? err_set(extractor->err, -fd, "open the folder %s", path) : fd;
	auto_fd int parent = ensure_folder(extractor, path_parent(&extractor->scratch, path));

	TRY(parent);
	return create_folder(extractor, parent, path);
}

void folder_leave(struct extractor *extractor)
{
	if (extractor->folder >= 0)
		futimens(extractor->folder, extractor->folder_times);
	fd_close(&extractor->folder);
	free(ptr_take(extractor->folder_path));
	free(ptr_take(extractor->folder_real));
}

int folder_enter(struct extractor *extractor, const char *path)
{
	struct layer_file real = { path };
	struct stat about;

	if (extractor->folder_path && streq(extractor->folder_path, path))
		return 0;
	folder_leave(extractor);
	auto_fd int fd = open_folder(extractor, path);

	if (fd < 0) {
		int r = layers_find(&extractor->scratch, &extractor->merged, path, true, &real);

		fd = r < 0 ? err_set(extractor->err, -r, "find its folder")
			   : ensure_folder(extractor, real.path);
		TRY(fd);
	}
	if (fstat(fd, &about) < 0 || !(extractor->folder_path = strdup(path)) ||
	    !(extractor->folder_real = strdup(real.path)))
		return err_set(extractor->err, errno, "look at its folder");
	extractor->folder = fd_take(&fd);
	extractor->folder_times[0] = about.st_atim;
	extractor->folder_times[1] = about.st_mtim;
	return 0;
}
