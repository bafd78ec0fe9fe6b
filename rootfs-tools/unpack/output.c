#include "rootfs-tools/unpack/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "base/text.h"
#include "spec/paths/view.h"

int output_open(struct arena *arena, const char *path, struct output *output, struct err *err)
{
	bool standard = !path || streq(path, "-");
	struct stat about = { .st_mode = S_IFREG | 0666 };

	if (standard && isatty(STDOUT_FILENO)) {
		err_msg(err, EINVAL, "refusing to write a tar file to a terminal");
		return err_remedy(err, "redirect the output, or name a file with -o");
	}
	output->path = standard ? "the output" : path;
	if (!standard && (lstat(path, &about) < 0 || S_ISREG(about.st_mode)))
		output->draft = arena_printf(arena, "%s.%d.part", path, getpid());
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (output->draft ? O_EXCL : O_TRUNC);

	if (standard)
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	else if (path_is_kernels(path))
		output->fd = open(output->draft ?: path, flags, about.st_mode & 0666);
	else
		output->fd = open_no_links(AT_FDCWD, output->draft ?: path, flags, about.st_mode & 0666);
	if (output->fd >= 0)
		return 0;
	output->draft = NULL;
	return err_set(err, errno, "write %s", output->path);
}

int output_finish(struct output *output, struct err *err)
{
	if (close(fd_take(&output->fd)) < 0 || (output->draft && rename(output->draft, output->path) < 0))
		return err_set(err, errno, "write %s", output->path);
	output->draft = NULL;
	return 0;
}

void output_close(struct output *output)
{
	fd_close(&output->fd);
	if (output->draft)
		unlink(output->draft);
}
