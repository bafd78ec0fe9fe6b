/* Where connections come in: the gateway's ports, ports on the sandbox's loopback, and published ports. */
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/gateway/link.h"
#include "netns/gateway/tap_filter.h"
#include "spec/net/publish.h"

enum {
	ACCEPTS_PER_TURN = 64
};

struct listener {
	struct watch watch;
	void (*admit)(const struct listener *listener, int client, const struct address_port *from);
	struct address_port place; /* a local one's; a published one's inner port */
	bool named;		   /* a local one that stands for "localhost" */
	struct listener *next;	   /* of its kind */
};

static struct arena arena;
static struct listener *locals, *outers;
static size_t outer_count;
static const struct published_ports *published;
static struct address gateway;
static struct watch loopback_tap;
static int spare = -1;

/* With no descriptor left a client would wait in the queue, and keep us busy. One is kept to turn it away. */
static void shed(int listener)
{
	fd_close(&spare);
	int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (client >= 0) {
		socket_reset(client);
		close(client);
		report_limit("%s", report_errno(EMFILE));
	}
	spare = loop_spare_descriptor();
}

static bool accept_client(const struct listener *listener)
{
	struct sockaddr_storage peer;
	socklen_t len = sizeof(peer);
	int client =
		accept4(listener->watch.fd, (struct sockaddr *)&peer, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct address_port from = { 0 };

	if (client < 0) {
		if (errno == EMFILE || errno == ENFILE)
			shed(listener->watch.fd);
		return false;
	}
	address_from_socket((struct sockaddr *)&peer, &from.address, &from.port);
	listener->admit(listener, client, &from);
	return true;
}

static void on_listener(struct watch *watch, uint32_t events)
{
	const struct listener *listener = container_of(watch, struct listener, watch);

	(void)events;
	for (int count = 1; accept_client(listener) && handshakes_awaited() && count < ACCEPTS_PER_TURN;
	     count++)
		;
}

static int add(int fd, struct listener settings, struct listener **list, struct err *err)
{
	struct listener *listener = memcpy(arena_new(&arena, struct listener), &settings, sizeof(settings));
	int r = loop_add(&listener->watch, fd, EPOLLIN, on_listener);

	if (r < 0)
		return err_set(err, -r, "watch a listener");
	if (list) {
		listener->next = *list;
		*list = listener;
	}
	return 0;
}

bool listeners_is_service(const struct address_port *place)
{
	return address_equal(&place->address, &gateway) &&
	       (place->port == DNS_PORT || place->port == PAGE_PORT || place->port == SOCKS_PORT ||
		place->port == HTTP_PROXY_PORT);
}

/* A client that marked its own SYN as ours has no connection yet, and meets the rules like any other. */
static void admit_gateway(const struct listener *listener, int client, const struct address_port *from)
{
	struct sockaddr_storage local;
	socklen_t len = sizeof(local);
	struct address_port to;

	(void)listener;
	if (getsockname(client, (struct sockaddr *)&local, &len) < 0 ||
	    !address_from_socket((struct sockaddr *)&local, &to.address, &to.port)) {
		close(client);
	} else if (listeners_is_service(&to)) {
		connection_open(client, to.port == DNS_PORT ? ENTRANCE_DNS : ENTRANCE_HTTP, NULL);
	} else if (!connection_adopt(client, from, &to)) {
		struct endpoint target = synthetic_target(&to.address, to.port);

		connection_open(client, ENTRANCE_DIRECT, &target);
	}
}

int listeners_add_gateway(int fd, struct err *err)
{
	return add(fd, (struct listener){ .admit = admit_gateway }, NULL, err);
}

/* The host's server may listen on either loopback address, whichever of them the client chose. */
static struct endpoint local_target(const struct listener *listener)
{
	struct endpoint target = { .address = listener->place.address, .port = listener->place.port };

	target.named = listener->named && hostname_parse("localhost", strlen("localhost"), &target.name);
	return target;
}

static void admit_local(const struct listener *listener, int client, const struct address_port *from)
{
	struct endpoint target = local_target(listener);

	if (!connection_adopt(client, from, &listener->place))
		connection_open(client, ENTRANCE_DIRECT, &target);
}

static const struct listener *local_at(const struct address_port *place)
{
	const struct listener *local = locals;

	while (local &&
	       (local->place.port != place->port || !address_equal(&local->place.address, &place->address)))
		local = local->next;
	return local;
}

static void knock_local(const struct packet *syn)
{
	const struct listener *local = local_at(&syn->to);

	if (!local || syn->kind != PACKET_SYN || handshake_repeats(syn))
		return;
	struct endpoint target = local_target(local);

	connection_knock(syn, &target);
}

static void on_loopback(struct watch *watch, uint32_t events)
{
	(void)events;
	handshake_read_tap(watch->fd, true, knock_local);
}

/* Has the loopback's tap see the SYNs to PLACE, beside those to the local listeners that are open. */
static int tap_local(const struct address_port *place, struct err *err)
{
	bool four = address_is_v4(&place->address), has_sender = false;
	uint16_t ports[TAP_PORTS_MAX + 1] = { place->port };
	size_t count = 1;
	int fd = -1;

	for (const struct listener *local = locals; local; local = local->next) {
		has_sender |= address_is_v4(&local->place.address) == four;
		if (count < ARRAY_LEN(ports) && local->place.port != ports[count - 1])
			ports[count++] = local->place.port;
	}
	if (!has_sender) {
		TRY(fd = peer_call(PEER_SOCKET_MAKER, CALL_SENDER, place, err));
		handshake_set_sender(four ? SENDER_LOOPBACK4 : SENDER_LOOPBACK6, fd);
	}
	if (!loopback_tap.ready)
		TRY(fd = peer_call(PEER_SOCKET_MAKER, CALL_TAP, NULL, err));
	int r = loopback_tap.ready ? 0 : loop_add(&loopback_tap, fd, EPOLLIN, on_loopback);

	r = r < 0 ? r : tap_narrow(loopback_tap.fd, ports, count);
	return r < 0 ? err_set(err, -r, "watch the sandbox's loopback") : 0;
}

/* OTHERS are those of the opposite kind. */
static int refuse_loop(const struct listener *others, uint16_t port, struct err *err)
{
	for (; others; others = others->next) {
		if (others->place.port != port)
			continue;
		err_msg(err, EADDRINUSE, "port %u inside cannot both be published and lead to the host's",
			port);
		return err_remedy(err, "drop the localhost rule, or serve on another port");
	}
	return 0;
}

static int open_local(const struct host_rule *rule, const char *address, struct err *err)
{
	struct listener local = { .admit = admit_local,
				  .place.port = rule->port,
				  .named = rule->kind == HOST_LOCALHOST };

	address_parse(address, strlen(address), &local.place.address);
	struct endpoint target = local_target(&local);
	struct question question = question_about(&target);

	if (!host_rule_covers(rule, &target) || !rules_decide(&question).allow || local_at(&local.place))
		return 0;
	TRY(refuse_loop(outers, rule->port, err));
	auto_fd int fd = peer_call(PEER_SOCKET_MAKER, CALL_LISTEN, &local.place, err);

	if (fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL)
		return 0;
	TRY(fd);
	TRY(tap_local(&local.place, err));
	return add(fd_take(&fd), local, &locals, err);
}

unsigned forwarder_rule_needs(const struct host_rule *rule)
{
	bool range = rule->kind == HOST_RANGE;
	bool local = rule->kind == HOST_LOCALHOST ||
		     (range && rule->port && address_classify(&rule->address) == ADDRESS_LOOPBACK);

	return (local ? NEEDS_SOCKET_MAKER : 0) |
	       (rule->kind == HOST_ANY || (range && !address_is_v4(&rule->address)) ? NEEDS_IPV6 : 0);
}

int listeners_serve_rule(const char *text, struct err *err)
{
	struct host_rule rule;

	TRY(host_rule_parse_ascii(text, &rule, err));
	unsigned needs = forwarder_rule_needs(&rule);

	TRY(peers_provide(needs, err));
	if (!(needs & NEEDS_SOCKET_MAKER))
		return 0;
	if (rule.kind == HOST_RANGE && rule.prefix == ADDRESS_BITS)
		return open_local(&rule, address_format(&rule.address).text, err);
	TRY(open_local(&rule, "127.0.0.1", err));
	return open_local(&rule, "::1", err);
}

static void admit_published(const struct listener *listener, int client, const struct address_port *from)
{
	struct endpoint target = { .address = from->address, .port = listener->place.port };

	connection_open(client, ENTRANCE_PUBLISHED, &target);
}

int listeners_publish(int fd, uint16_t inner, struct err *err)
{
	auto_fd int listener = fd;

	/* A port may have one for each address family. */
	if (outer_count >= (size_t)2 * PUBLISH_PORTS_MAX)
		return err_msg(err, E2BIG, "at most %d ports can be published", PUBLISH_PORTS_MAX);
	TRY(refuse_loop(locals, inner, err));
	TRY(peers_provide(NEEDS_SOCKET_MAKER, err));
	outer_count++;
	return add(fd_take(&listener), (struct listener){ .admit = admit_published, .place.port = inner },
		   &outers, err);
}

int listeners_start(const struct published_ports *ports, struct err *err)
{
	published = ports;
	address_parse(GATEWAY_ADDRESS, strlen(GATEWAY_ADDRESS), &gateway);
	spare = loop_spare_descriptor();
	if (spare < 0)
		return err_set(err, errno, "start the forwarder");
	vec_each(port, ports)
		TRY(listeners_publish(port->listener, port->inner, err));
	return 0;
}

void listeners_announce(void)
{
	vec_each(port, published) {
		struct endpoint outer = { .address = port->outer.address, .port = port->outer.port };

		if (port->announce)
			report_notice("port %u is published on %s", port->inner,
				      endpoint_format(&outer).text);
	}
}

void listeners_close_published(void)
{
	for (struct listener *outer = outers; outer; outer = outer->next)
		loop_close(&outer->watch);
}
