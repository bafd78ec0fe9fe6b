#include "base/cleanup.h"
#include "netns/forwarder/internal.h"

static const char *const names[] = { "the network's broker", "the network's socket maker" };
static int channels[2] = { -1, -1 };

void peers_init(int broker, int socket_maker)
{
	channels[PEER_BROKER] = broker;
	channels[PEER_SOCKET_MAKER] = socket_maker;
}

int peer_call(enum peer peer, uint32_t type, const struct address_port *place, struct err *err)
{
	auto_msg struct msg answer = { 0 };

	TRY(msg_tell(channels[peer], names[peer], type, place, sizeof(*place), -1, err));
	TRY(msg_expect(channels[peer], names[peer], CALL_DONE, &answer, err));
	if (type == CALL_ROUTE)
		return 0;
	return answer.fd_count ? fd_take(&answer.fds[0])
			       : err_msg(err, EPROTO, "%s sent no socket", names[peer]);
}
