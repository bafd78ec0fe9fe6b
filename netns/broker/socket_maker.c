#include "netns/broker/socket_maker.h"

#include <linux/capability.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "netns/broker/calls.h"
#include "netns/confine/privilege.h"
#include "netns/gateway/sockets.h"
#include "netns/gateway/visit.h"

static int act(void *context, uint32_t type, const struct address_port *place, int *fd, struct err *err)
{
	int r = *fd = socket_stream(&place->address);

	(void)context;
	if (r >= 0 && type == CALL_LISTEN)
		r = socket_listen(*fd, place);
	return r < 0 ? err_set(err, -r, "open port %u inside the sandbox", place->port) : 0;
}

static int settle(int channel, int sandbox, struct err *err)
{
	int r = namespace_enter(sandbox);

	process_forget_origin("hedgerow-socket");
	if (r < 0 || (r = fd_close_others(3, &channel, 1)) < 0)
		return err_set(err, -r, "enter the sandbox's network namespace");
	return privilege_drop(1u << CAP_NET_BIND_SERVICE, err);
}

static _Noreturn void socket_maker_main(int channel, int sandbox, struct err *err)
{
	int r = settle(channel, sandbox, err);

	if (r < 0)
		msg_send_err(channel, err);
	else
		r = msg_send(channel, CALL_DONE, NULL, 0);
	while (r >= 0)
		r = calls_answer(channel, act, NULL);
	_exit(0);
}

int socket_maker_start(int sandbox, struct err *err)
{
	int ends[2];

	TRY(msg_channel(ends, err));
	auto_fd int ours = ends[0];
	pid_t pid = fork();

	if (pid == 0)
		socket_maker_main(ends[1], sandbox, err);
	fd_close(&ends[1]);
	if (pid < 0)
		return err_set(err, errno, "start the network's socket maker");
	TRY(msg_expect(ours, "the network's socket maker", CALL_DONE, NULL, err));
	return fd_take(&ours);
}
