#include "runtime/container/detach.h"

#include <string.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/dir.h"
#include "base/fd.h"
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
	int channel;
	pid_t child =
		child_fork(&(struct child_options){ "a background process", CHILD_ALL_FDS }, &channel, err);

	if (child > 0)
		_exit(await_start(channel, child));
	return child < 0 ? child : channel;
}

int detach_from_signals(struct err *err)
{
	pid_t child = child_fork(
		&(struct child_options){ "a background process", CHILD_ALL_FDS | CHILD_OWN_SESSION }, NULL,
		err);

	if (child <= 0)
		return child;
	child_forget("hedgerow", NULL);
	fd_silence_stdio();
	int status = process_wait(child);

	_exit(status < 0 ? EXIT_HEDGEROW : status);
}

int detach_leave(struct err *err)
{
	int r = setsid() < 0 ? -errno : fd_silence_stdio();

	return r < 0 ? err_set(err, -r, "move to the background") : 0;
}

int detach_open_stdin(struct err *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, errno, "create a pipe");
	auto_fd int reading = ends[0], writing = ends[1];

	if (dup2(reading, STDIN_FILENO) < 0 || fcntl(writing, F_SETFL, O_NONBLOCK) < 0)
		return err_set(err, errno, "set up the standard input");
	return fd_take(&writing);
}

int detach_succeeded(int *channel, const char *word, struct err *err)
{
	int r;

	if (*channel < 0)
		return 0;
	/* Ours are all close-on-exec. The others may be pipes whose end the caller waits for. */
	dir_each(entry, AT_FDCWD, "/proc/self/fd", 0, r) {
		int fd = (int)strtol(entry.name, NULL, 10);

		if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
			close(fd);
	}
	if (r < 0)
		return err_set(err, -r, "close the caller's descriptors");
	msg_send(*channel, MSG_STARTED, word, strlen(word));
	fd_close(channel);
	return 0;
}

void detach_failed(int *channel, const struct err *failure)
{
	if (*channel < 0)
		return;
	fd_silence_stdio();
	msg_send_err(*channel, failure);
	fd_close(channel);
}
