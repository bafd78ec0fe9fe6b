/* The process that makes sockets in the sandbox's network namespace. */
#include <linux/capability.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "netns/broker/internal.h"
#include "netns/confine/privilege.h"
#include "netns/gateway/visit.h"

static int serve(int channel, int sandbox, struct err *err)
{
	int r = namespace_enter(sandbox);

	close(sandbox);
	if (r < 0)
		return err_set(err, -r, "enter the sandbox's network namespace");
	/* For low ports, a listener's filter, and the loopback's tap. */
	TRY(privilege_drop(1u << CAP_NET_BIND_SERVICE | 1u << CAP_NET_ADMIN | 1u << CAP_NET_RAW, err));
	for (r = msg_send(channel, CALL_DONE, NULL, 0); r >= 0;)
		r = calls_serve(SERVICE_INSIDE, channel, NULL);
	return 0;
}

int socket_maker_start(int sandbox, struct err *err)
{
	const struct child_options child = { "the network's socket maker", CHILD_KEEP(sandbox),
					     .title = "hedgerow-socket" };
	auto_fd int channel = -1;
	pid_t pid = child_fork(&child, &channel, err);

	TRY(pid);
	if (pid == 0)
		child_exit(channel, serve(channel, sandbox, err), err);
	TRY(msg_expect(channel, child.name, CALL_DONE, NULL, err));
	return fd_take(&channel);
}
