#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/gateway/sockets.h"

static const char *const names[] = { "the network's broker", "the network's socket maker" };
static int channels[2] = { -1, -1 };
static struct watch socket_maker;
static watch_handler *on_gone;
static unsigned provided;

void peers_init(int broker, watch_handler *gone)
{
	channels[PEER_BROKER] = broker;
	on_gone = gone;
}

int peers_provide(unsigned needs, struct err *err)
{
	if (needs & ~provided & NEEDS_IPV6)
		TRY(peer_call(PEER_BROKER, CALL_IPV6, NULL, err));
	if (needs & ~provided & NEEDS_SOCKET_MAKER) {
		int fd = peer_call(PEER_BROKER, CALL_SOCKET_MAKER, NULL, err);

		TRY(fd);
		int r = loop_add(&socket_maker, fd, EPOLLRDHUP, on_gone);

		if (r < 0)
			return err_set(err, -r, "watch %s", names[PEER_SOCKET_MAKER]);
		channels[PEER_SOCKET_MAKER] = fd;
	}
	provided |= needs;
	return 0;
}

int peers_settle(struct err *err)
{
	return provided & NEEDS_SOCKET_MAKER ? peer_call(PEER_SOCKET_MAKER, CALL_SETTLE, NULL, err) : 0;
}

void peers_finish(void)
{
	close(channels[PEER_BROKER]);
	loop_close(&socket_maker);
}

int peer_call(enum peer peer, uint32_t type, const struct address_port *place, struct err *err)
{
	auto_msg struct msg answer = { 0 };

	TRY(msg_tell(channels[peer], names[peer], type, place, place ? sizeof(*place) : 0, -1, err));
	TRY(msg_expect(channels[peer], names[peer], CALL_DONE, &answer, err));
	if (type == CALL_ROUTE || type == CALL_IPV6 || type == CALL_SETTLE)
		return 0;
	return answer.fd_count ? fd_take(&answer.fds[0])
			       : err_msg(err, EPROTO, "%s sent no socket", names[peer]);
}

void peer_read(uint32_t type, void *out, size_t len)
{
	auto_msg struct msg answer = { 0 };

	if (msg_send(channels[PEER_BROKER], type, NULL, 0) == 0 &&
	    msg_receive(channels[PEER_BROKER], &answer) == 0 && answer.type == CALL_DONE && answer.len == len)
		memcpy(out, answer.body, len);
}

int peer_interpose(int channel, uint32_t type, const void *body, size_t len, struct end *server)
{
	watch_handler *ready = server->watch.ready;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	auto_fd int ours = pair[0];
	auto_fd int theirs = pair[1];
	auto_fd int dialled = server->watch.fd;

	/* Room for the helper to write while we send what it wrote before; net.core.wmem_max may allow less.
	 */
	socket_option(theirs, SOL_SOCKET, SO_SNDBUF, PIPE_BYTES / 2);
	/* epoll would go on watching a socket that lives on in another process. */
	loop_remove(&server->watch);
	*server = (struct end){ .writable = true };
	TRY(msg_send_fds(channel, type, body, len, (int[]){ theirs, dialled }, 2));
	return loop_add(&server->watch, fd_take(&ours), STREAM_EVENTS, ready);
}
