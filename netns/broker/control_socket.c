#include "base/cleanup.h"
#include "base/unix.h"
#include "netns/broker/internal.h"

int control_socket_open(struct control_socket *control, const char *path, struct err *err)
{
	int fd = unlink(path) < 0 && errno != ENOENT
			 ? -errno
			 : unix_listen(AT_FDCWD, path, SOCK_SEQPACKET | SOCK_NONBLOCK);

	*control = (struct control_socket){ fd, geteuid() };
	return fd < 0 ? err_set(err, -fd, "create the control socket %s", path) : 0;
}

void control_socket_admit(const struct control_socket *control, int forwarder)
{
	auto_fd int client = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct err err = { 0 };

	if (client < 0)
		return;
	if (unix_peer_is_outside(client, control->owner)) {
		msg_send_fds(forwarder, EVENT_CONTROL, NULL, 0, &client, 1);
		return;
	}
	err_msg(&err, EPERM,
		"only the user who started a sandbox can change its rules, from outside any sandbox");
	msg_send_err(client, &err);
}
