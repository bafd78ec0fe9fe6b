/* Where connections come in: the gateway's ports, ports on the sandbox's loopback, and published ports. */
#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/gateway/link.h"
#include "spec/net/publish.h"

struct listener {
	struct watch watch;
	void (*admit)(const struct listener *listener, int client, const struct sockaddr_storage *from);
	struct address_port place; /* a local one's; a published one's inner port */
	bool named;		   /* a local one that stands for "localhost" */
	struct listener *next;	   /* of its kind */
};

static struct arena arena;
static struct listener *locals, *outers;
static size_t outer_count;
static const struct published_ports *published;
static struct address gateway;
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

static void on_listener(struct watch *watch, uint32_t events)
{
	const struct listener *listener = container_of(watch, struct listener, watch);
	struct sockaddr_storage from;
	socklen_t len = sizeof(from);
	int client = accept4(watch->fd, (struct sockaddr *)&from, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);

	(void)events;
	if (client >= 0)
		listener->admit(listener, client, &from);
	else if (errno == EMFILE || errno == ENFILE)
		shed(watch->fd);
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

static void admit_gateway(const struct listener *listener, int client, const struct sockaddr_storage *from)
{
	struct sockaddr_storage local;
	socklen_t len = sizeof(local);
	struct address_port to;

	(void)listener, (void)from;
	if (getsockname(client, (struct sockaddr *)&local, &len) < 0 ||
	    !address_from_socket((struct sockaddr *)&local, &to.address, &to.port)) {
		close(client);
	} else if (listeners_is_service(&to)) {
		connection_open(client, to.port == DNS_PORT ? ENTRANCE_DNS : ENTRANCE_HTTP, NULL);
	} else {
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

static void admit_local(const struct listener *listener, int client, const struct sockaddr_storage *from)
{
	struct endpoint target = local_target(listener);

	(void)from;
	connection_open(client, ENTRANCE_DIRECT, &target);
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

	if (!host_rule_covers(rule, &target) || !rules_decide(&question).allow)
		return 0;
	for (const struct listener *open = locals; open; open = open->next)
		if (open->place.port == rule->port &&
		    address_equal(&open->place.address, &local.place.address))
			return 0;
	TRY(refuse_loop(outers, rule->port, err));
	int fd = peer_call(PEER_SOCKET_MAKER, CALL_LISTEN, &local.place, err);

	if (fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL)
		return 0;
	return fd < 0 ? fd : add(fd, local, &locals, err);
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

static void admit_published(const struct listener *listener, int client, const struct sockaddr_storage *from)
{
	struct endpoint target = { .port = listener->place.port };

	address_from_socket((const struct sockaddr *)from, &target.address, NULL);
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
