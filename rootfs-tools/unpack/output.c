#include "rootfs-tools/unpack/output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/path.h"

static int open_draft(struct arena *arena, const char *path, struct output *output)
{
	const char *draft = arena_printf(arena, "%s.%d.part", basename(path), getpid());
	struct stat about;

	TRY(output->folder = open_no_links(AT_FDCWD, path_parent(arena, path), O_PATH | O_DIRECTORY, 0));
	if (fstatat(output->folder, basename(path), &about, AT_SYMLINK_NOFOLLOW) < 0 ||
	    S_ISLNK(about.st_mode))
		about.st_mode = 0666;
	if (S_ISDIR(about.st_mode))
		return -EISDIR;
	TRY(output->fd =
		    open_no_links(output->folder, draft, O_WRONLY | O_CREAT | O_EXCL, about.st_mode & 0666));
	output->draft = draft;
	return 0;
}

int output_open(struct arena *arena, const char *path, struct output *output, struct err *err)
{
	if (!path && isatty(STDOUT_FILENO)) {
		err_msg(err, EINVAL, "refusing to write a tar file to a terminal");
		return err_remedy(err, "redirect the output, or name a file with -o");
	}
	output->path = path ?: "the output";
	int r = path ? open_draft(arena, path, output)
		: (output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) < 0 ? -errno
									      : 0;

	return r < 0 ? err_set(err, -r, "write %s", output->path) : 0;
}

int output_finish(struct output *output, struct err *err)
{
	if (close(fd_take(&output->fd)) < 0 ||
	    (output->draft &&
	     renameat(output->folder, output->draft, output->folder, basename(output->path)) < 0))
		return err_set(err, errno, "write %s", output->path);
	output->draft = NULL;
	return 0;
}

void output_close(struct output *output)
{
	fd_close(&output->fd);
	if (output->draft)
		unlinkat(output->folder, output->draft, 0);
	fd_close(&output->folder);
}
