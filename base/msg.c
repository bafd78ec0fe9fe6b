#include "base/msg.h"

#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(MSG_FDS_MAX * sizeof(int))];
};

void msg_close(struct msg *msg)
{
	while (msg->fd_count)
		fd_close(&msg->fds[--msg->fd_count]);
}

int msg_channel(int ends[2], struct err *err)
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return err_set(err, errno, "create a socket pair");
	return 0;
}

int msg_send_fds(int channel, uint32_t type, const void *body, size_t len, const int *fds, size_t fd_count)
{
	struct iovec parts[] = { { &type, sizeof(type) }, { (void *)body, len } };
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = 2 };
	union control control = { .space = { 0 } };

	if (len > MSG_BODY_MAX || fd_count > MSG_FDS_MAX)
		return -EMSGSIZE;
	if (fd_count) {
		header.msg_control = &control;
		header.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
		control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(control.space + CMSG_LEN(0), fds, fd_count * sizeof(int));
	}
	if (TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL)) < 0)
		return errno == ECONNRESET ? -EPIPE : -errno;
	return 0;
}

int msg_send(int channel, uint32_t type, const void *body, size_t len)
{
	return msg_send_fds(channel, type, body, len, NULL, 0);
}

int msg_send_err(int channel, const struct err *err)
{
	return msg_send(channel, MSG_FAILED, err, sizeof(*err));
}

int msg_tell(int channel, const char *peer, uint32_t type, const void *body, size_t len, int fd,
	     struct err *err)
{
	int r = msg_send_fds(channel, type, body, len, &fd, fd >= 0);

	return r < 0 ? err_set(err, -r, "write to %s", peer) : 0;
}

int msg_receive(int channel, struct msg *msg)
{
	struct iovec parts[] = { { &msg->type, sizeof(msg->type) }, { msg->body, MSG_BODY_MAX } };
	union control control;
	struct msghdr header = {
		.msg_iov = parts,
		.msg_iovlen = 2,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t got;

	msg->fd_count = 0;
	memset(msg->fds, -1, sizeof(msg->fds));
	/* A peer that left our message unread gives ECONNRESET once, ahead of its own last words. */
	do
		got = recvmsg(channel, &header, MSG_CMSG_CLOEXEC);
	while (got < 0 && (errno == EINTR || errno == ECONNRESET));
	if (got <= 0)
		return got < 0 ? -errno : -EPIPE;
	if (CMSG_FIRSTHDR(&header) && control.header.cmsg_type == SCM_RIGHTS) {
		msg->fd_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(msg->fds, control.space + CMSG_LEN(0), msg->fd_count * sizeof(int));
	}
	if ((size_t)got < sizeof(msg->type) || header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
		msg_close(msg);
		return header.msg_flags & MSG_CTRUNC ? -EMFILE : -EBADMSG;
	}
	msg->len = (size_t)got - sizeof(msg->type);
	msg->body[msg->len] = '\0';
	return 0;
}

int msg_next(int channel, const char *peer, struct msg *msg, struct err *err)
{
	int r = msg_receive(channel, msg);

	if (r == -EPIPE)
		return err_msg(err, EPIPE, "%s ended unexpectedly", peer);
	if (r < 0)
		return err_set(err, -r, "hear from %s", peer);
	if (msg->type != MSG_FAILED || msg->len != sizeof(*err))
		return 0;
	memcpy(err, msg->body, sizeof(*err));
	err->cause[sizeof(err->cause) - 1] = err->remedy[sizeof(err->remedy) - 1] = '\0';
	return err_negative(err->code);
}

int msg_expect(int channel, const char *peer, uint32_t type, struct msg *msg, struct err *err)
{
	auto_msg struct msg unwanted = { 0 };

	if (!msg)
		msg = &unwanted;
	TRY(msg_next(channel, peer, msg, err));
	if (msg->type != type)
		return err_msg(err, EPROTO, "%s sent message %u in place of %u", peer, msg->type, type);
	return 0;
}
