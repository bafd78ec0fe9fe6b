#include "netns/broker/calls.h"

#include "base/cleanup.h"

int calls_answer(int channel, call_handler *handler, void *context)
{
	auto_msg struct msg call = { 0 };
	auto_fd int fd = -1;
	struct err err = { 0 };

	TRY(msg_receive(channel, &call));
	if (call.len != sizeof(struct address_port))
		return -EBADMSG;
	if (handler(context, call.type, (const struct address_port *)call.body, &fd, &err) < 0)
		return msg_send_err(channel, &err);
	int r = msg_send_fds(channel, CALL_DONE, NULL, 0, &fd, fd >= 0);

	/* The kernel limits the descriptors that one user has in flight. */
	if (r != -ETOOMANYREFS)
		return r;
	err_set(&err, -r, "pass a socket");
	return msg_send_err(channel, &err);
}
