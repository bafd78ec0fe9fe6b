#include "runtime/cli/hedgerow/tar_file.h"

#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/trust/typed_path.h"
#include "spec/paths/view.h"

/* An older curl's --max-filesize needs a Content-Length, so we count. */
static int keep(int from, int file, struct err *err)
{
	char bytes[1 << 16];
	struct statvfs disk;
	ssize_t got;

	if (fstatvfs(file, &disk) < 0)
		return err_set(err, errno, "find the free space");
	for (uint64_t room = disk.f_bavail * disk.f_frsize / 2;
	     (got = TEMP_FAILURE_RETRY(read(from, bytes, sizeof(bytes)))) > 0; room -= (uint64_t)got) {
		if ((uint64_t)got > room)
			return err_msg(err, EFBIG,
				       "the download would take more than half of the free space");
		int r = fd_write_all(file, bytes, (size_t)got);

		if (r < 0)
			return err_set(err, -r, "keep the download");
	}
	return got < 0 || lseek(file, 0, SEEK_SET) < 0 ? err_set(err, errno, "read the download") : 0;
}

/* Into a file, since a tar stream that is cut between two entries looks whole. */
static int fetch(const char *url, int file, struct err *err)
{
	const char *redirects = text_after(url, "https:") ? "=https" : "=http,https";
	const char *argv[] = { "curl",	       "--disable", "--fail",	  "--silent",
			       "--show-error", "--globoff", "--location", "--proto-redir",
			       redirects,      "--url",	    url,	  NULL };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, errno, "create a pipe");
	pid_t curl = process_spawn(argv, NULL, (const int[]){ -1, ends[1], STDERR_FILENO }, 3, err);

	close(ends[1]);
	int r = curl < 0 ? err_remedy(err, "install curl, or name a file") : keep(ends[0], file, err);

	close(ends[0]);
	return curl > 0 && process_wait(curl) != 0 && r == 0
		       ? err_msg(err, EIO, "curl could not fetch the archive")
		       : r;
}

static int download(const char *url, struct err *err)
{
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	auto_fd int file = openat(data, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (file < 0)
		return err_set(err, errno, "create a file for the download");
	return fetch(url, file, err) ?: fd_take(&file);
}

int tar_file_read(struct helper_job *job, struct err *err)
{
	bool remote = text_after(job->source, "http://") || text_after(job->source, "https://");
	auto_fd int file =
		remote ? download(job->source, err) : typed_path_open(job->source, O_RDONLY, 0, err);

	TRY(file);
	/* A URL may hold a login, and anyone can read the helper's command line. */
	job->source = remote ? "-" : job->source;
	return helper_run_with(job, (struct helper_fds){ file, STDOUT_FILENO }, err);
}

/* The helper makes or replaces a file or a folder. A pipe or a device is opened for it. */
int tar_file_write(struct arena *arena, struct helper_job *job, struct err *err)
{
	const char *typed = job->target, *real;
	struct stat about;

	job->target = NULL;
	if (!typed || streq(typed, "-"))
		return helper_run(job, false, err);
	TRY(typed_path_resolve(arena, typed, &real, err));
	if (!path_is_kernels(real) &&
	    (lstat(real, &about) < 0 || S_ISREG(about.st_mode) || S_ISDIR(about.st_mode))) {
		job->target = real;
		return helper_run(job, false, err);
	}
	auto_fd int stream = typed_path_open(typed, O_WRONLY | O_CREAT | O_TRUNC, 0666, err);

	return stream < 0 ? stream : helper_run_with(job, (struct helper_fds){ -1, stream }, err);
}
