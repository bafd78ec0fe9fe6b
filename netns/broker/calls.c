/* All that the broker and the socket maker do for others. Their caller reads the sandbox's bytes. */
#include "base/cleanup.h"
#include "netns/broker/internal.h"
#include "netns/confine/privilege.h"
#include "netns/gateway/gateway.h"
#include "netns/gateway/link.h"
#include "netns/gateway/sockets.h"
#include "netns/gateway/tap_filter.h"

/* Takes FD, which is the socket to send back or a negative errno that ERR words. */
static int answer_socket(int channel, int fd, struct err *err)
{
	auto_fd int held = fd;

	if (fd < 0)
		return msg_send_err(channel, err);
	int r = msg_send_fds(channel, CALL_DONE, NULL, 0, &fd, 1);

	/* The kernel limits the descriptors that one user has in flight. */
	if (r != -ETOOMANYREFS)
		return r;
	err_set(err, -r, "pass a socket");
	return msg_send_err(channel, err);
}

static int listen_in_gateway(int channel, void *works, const void *place)
{
	struct err err = { 0 };

	return answer_socket(channel, gateway_listen(&((struct works *)works)->gateway, place, &err), &err);
}

static int route_in_gateway(int channel, void *works, const void *place)
{
	struct err err = { 0 };

	return gateway_route(&((struct works *)works)->gateway, place, &err) < 0
		       ? msg_send_err(channel, &err)
		       : msg_send(channel, CALL_DONE, NULL, 0);
}

static int give_socket_maker(int channel, void *context, const void *none)
{
	struct works *works = context;
	struct err err = { 0 };
	int fd = works->socket_maker >= 0 ? fd_take(&works->socket_maker)
		 : works->sandbox >= 0	  ? socket_maker_start(works->sandbox, &err)
					  : err_msg(&err, EALREADY, "the network has its socket maker");

	(void)none;
	if (fd >= 0)
		fd_close(&works->sandbox);
	return answer_socket(channel, fd, &err);
}

static int carry_ipv6(int channel, void *works, const void *none)
{
	(void)none;
	gateway_add_ipv6(&((struct works *)works)->gateway);
	return msg_send(channel, CALL_DONE, NULL, 0);
}

static int tell_search_list(int channel, void *works, const void *none)
{
	struct search_list list;

	(void)works, (void)none;
	resolver_read_search_list(&list);
	return msg_send(channel, CALL_DONE, &list, sizeof(list));
}

static int listen_guarded(int fd, const struct address_port *place)
{
	TRY(tap_guard_listener(fd, &place->address));
	return socket_listen(fd, place);
}

static int open_inside(int channel, const struct address_port *place, bool listening)
{
	auto_fd int fd = socket_stream(&place->address);
	int r = fd >= 0 && listening ? listen_guarded(fd, place) : fd;
	struct err err = { 0 };

	return answer_socket(channel,
			     r < 0 ? err_set(&err, -r, "open port %u inside the sandbox", place->port)
				   : fd_take(&fd),
			     &err);
}

static int listen_inside(int channel, void *none, const void *place)
{
	(void)none;
	return open_inside(channel, place, true);
}

static int socket_inside(int channel, void *none, const void *place)
{
	(void)none;
	return open_inside(channel, place, false);
}

static int take_raw(int *held)
{
	int fd = *held;

	*held = -EALREADY;
	return fd;
}

static int tap_inside(int channel, void *raw, const void *none)
{
	auto_fd int fd = take_raw(&((struct raw_sockets *)raw)->tap);
	int r = fd < 0 ? fd : tap_bind(fd, LOOPBACK_INDEX);
	struct err err = { 0 };

	(void)none;
	return answer_socket(channel,
			     r < 0 ? err_set(&err, -r, "watch the sandbox's loopback") : fd_take(&fd), &err);
}

static int sender_inside(int channel, void *context, const void *place)
{
	struct raw_sockets *raw = context;
	int fd = take_raw(address_is_v4(&((const struct address_port *)place)->address) ? &raw->sender4
											: &raw->sender6);
	struct err err = { 0 };

	return answer_socket(channel, fd < 0 ? err_set(&err, -fd, "send on the sandbox's loopback") : fd,
			     &err);
}

/* The answer goes first, because the kernel takes many milliseconds to close a packet socket. */
static int settle_inside(int channel, void *context, const void *none)
{
	struct raw_sockets *raw = context;
	struct err err = { 0 };
	int r = privilege_drop(0, &err) < 0 ? msg_send_err(channel, &err)
					    : msg_send(channel, CALL_DONE, NULL, 0);

	(void)none;
	fd_close(&raw->tap);
	fd_close(&raw->sender4);
	fd_close(&raw->sender6);
	return r;
}

static const struct {
	enum service service;
	uint32_t type;
	size_t len, fd_count;
	/* A call that brings a descriptor is answered there. */
	int (*act)(int channel, void *context, const void *body);
} permitted[] = {
	{ SERVICE_START, NETWORK_ATTACH, 0, 2, NULL }, /* once, as a step of the broker's start */
	{ SERVICE_CONTROL, NETWORK_CONTROL, 0, 0, NULL },
	{ SERVICE_CONTROL, NETWORK_CONTROL, 0, 1, NULL },
	{ SERVICE_GATEWAY, CALL_SOCKET_MAKER, 0, 0, give_socket_maker },
	{ SERVICE_GATEWAY, CALL_IPV6, 0, 0, carry_ipv6 },
	{ SERVICE_GATEWAY, CALL_LISTEN, sizeof(struct address_port), 0, listen_in_gateway },
	{ SERVICE_GATEWAY, CALL_ROUTE, sizeof(struct address_port), 0, route_in_gateway },
	{ SERVICE_GATEWAY, CALL_SEARCH_LIST, 0, 0, tell_search_list },
	{ SERVICE_RESOLVER, EVENT_FETCH, sizeof(struct record_query), 1, resolver_fetch },
	{ SERVICE_RESOLVER, EVENT_RESOLVE, sizeof(struct host_query), 0, resolver_start },
	{ SERVICE_INSIDE, CALL_LISTEN, sizeof(struct address_port), 0, listen_inside },
	{ SERVICE_INSIDE, CALL_SOCKET, sizeof(struct address_port), 0, socket_inside },
	{ SERVICE_INSIDE, CALL_TAP, 0, 0, tap_inside },
	{ SERVICE_INSIDE, CALL_SENDER, sizeof(struct address_port), 0, sender_inside },
	{ SERVICE_INSIDE, CALL_SETTLE, 0, 0, settle_inside },
};

/* Returns the call's row. */
int calls_receive(enum service service, int channel, struct msg *call)
{
	TRY(msg_receive(channel, call));
	array_each(row, permitted)
		if (row->service == service && row->type == call->type && row->len == call->len &&
		    row->fd_count == call->fd_count)
			return (int)(row - permitted);
	return -EBADMSG;
}

int calls_serve(enum service service, int channel, void *context)
{
	auto_msg struct msg call = { 0 };
	int row = calls_receive(service, channel, &call);

	return row < 0 ? row : permitted[row].act(call.fd_count ? call.fds[0] : channel, context, call.body);
}
