/* The process that makes sockets in the sandbox's network namespace. */
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "netns/broker/internal.h"
#include "netns/confine/filter.h"
#include "netns/confine/privilege.h"
#include "netns/gateway/visit.h"

static int open_raw(int family, int type, int protocol)
{
	int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);

	return fd < 0 ? -errno : fd;
}

static int serve(int channel, int sandbox, struct err *err)
{
	int r = namespace_enter(sandbox);

	close(sandbox);
	if (r < 0)
		return err_set(err, -r, "enter the sandbox's network namespace");
	/* IPv4 would take what a packet socket sends to 127.0.0.1 for a stray from outside. */
	struct raw_sockets raw = { open_raw(AF_PACKET, SOCK_DGRAM, 0),
				   open_raw(AF_INET, SOCK_RAW, IPPROTO_RAW),
				   open_raw(AF_INET6, SOCK_RAW, IPPROTO_RAW) };

	/* For a listener's low port and its filter. The seccomp filter leaves them no other use. */
	TRY(privilege_drop(1u << CAP_NET_BIND_SERVICE | 1u << CAP_NET_ADMIN, err));
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &socket_maker_filter) < 0)
		return err_set(err, errno, "filter the socket maker's system calls");
	for (r = msg_send(channel, CALL_DONE, NULL, 0); r >= 0;)
		r = calls_serve(SERVICE_INSIDE, channel, &raw);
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
