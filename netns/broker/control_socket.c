#include "base/cleanup.h"
#include "base/unix.h"
#include "netns/broker/internal.h"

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
