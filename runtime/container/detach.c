#include "runtime/container/detach.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/msg.h"
#include "base/process.h"

enum {
	MSG_STARTED = MSG_FIRST
};

static int await_start(int channel, pid_t child)
{
	auto_msg struct msg msg = { 0 };
	struct err err = { 0 };

	if (msg_expect(channel, "the container's supervisor", MSG_STARTED, &msg, &err) < 0) {
		process_wait(child);
		return err_report(&err);
	}
	if (puts(msg.body) >= 0 && fflush(stdout) == 0)
		return 0;
	err_set(&err, errno, "write the container's id");
	return err_report(&err);
}

int detach_begin(struct err *err)
{
	int ends[2];

	TRY(msg_channel(ends, err));
	auto_fd int ours = ends[0], theirs = ends[1];
	pid_t child = fork();

	if (child < 0)
		return err_set(err, errno, "start a background process");
	if (child == 0)
		return fd_take(&theirs);
	fd_close(&theirs);
	_exit(await_start(ours, child));
}

int detach_leave(bool open_stdin, struct err *err)
{
	int r = setsid() < 0 ? -errno : fd_silence_stdio(), ends[2];

	if (r < 0)
		return err_set(err, -r, "move to the background");
	if (!open_stdin)
		return 0;
	/* The writing end stays open for as long as we live. */
	if (pipe2(ends, O_CLOEXEC) < 0 || dup2(ends[0], STDIN_FILENO) < 0)
		return err_set(err, errno, "create a pipe");
	close(ends[0]);
	return 0;
}

/* Ours are all close-on-exec. The others may be pipes whose end the caller waits for. */
static void close_inherited(void)
{
	auto_dir DIR *entries = opendir("/proc/self/fd");

	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
			close(fd);
	}
}

void detach_succeeded(int *channel, const char *word)
{
	if (*channel < 0)
		return;
	close_inherited();
	msg_send(*channel, MSG_STARTED, word, strlen(word));
	fd_close(channel);
}

void detach_failed(int *channel, const struct err *failure)
{
	if (*channel < 0)
		return;
	fd_silence_stdio();
	msg_send_err(*channel, failure);
	fd_close(channel);
}
