#include "netns/broker/published.h"

#include <string.h>

#include "base/cleanup.h"
#include "netns/gateway/sockets.h"
#include "spec/net/publish.h"

enum {
	PICKS_MAX = 64
};

struct opener {
	struct arena *arena;
	struct published_ports *ports;
	bool everywhere;
	struct err *err;
};

/* Fills in the outer port, if that was left open. */
static int open_one(const struct opener *opener, const char *address, struct published_port *port)
{
	struct sockaddr_storage bound;
	socklen_t len = sizeof(bound);

	address_parse(address, strlen(address), &port->outer.address);
	auto_fd int fd = socket_stream(&port->outer.address);

	TRY(fd);
	TRY(socket_listen(fd, &port->outer));
	if (getsockname(fd, (struct sockaddr *)&bound, &len) < 0)
		return -errno;
	address_from_socket((struct sockaddr *)&bound, &port->outer.address, &port->outer.port);
	port->listener = fd_take(&fd);
	vec_push(opener->arena, opener->ports, *port);
	return 0;
}

static int explain(int code, const struct address_port *place, struct err *err)
{
	struct endpoint shown = { .address = place->address, .port = place->port };

	err_set(err, code, "publish on %s", endpoint_format(&shown).text);
	if (code == EADDRINUSE)
		return err_remedy(err, "stop what listens there, or choose another host port");
	return code == EACCES ? err_remedy(err, "choose a host port from 1024 up") : -code;
}

/* Clients look "localhost" up as both families, so both must lead here and neither to another program. */
static int open_port(const struct opener *opener, const struct publish *spec, uint16_t offset, int picks)
{
	struct published_port port = {
		.outer.port = spec->host_port ? spec->host_port + offset : 0,
		.inner = spec->port + offset,
		.announce = !spec->host_port,
	};
	const char *usual = opener->everywhere ? "0.0.0.0" : "127.0.0.1";
	int r = open_one(opener, *spec->address ? spec->address : usual, &port);

	if (r == 0 && !*spec->address) {
		port.announce = false;
		r = open_one(opener, opener->everywhere ? "::" : "::1", &port);
		r = r == -EAFNOSUPPORT || r == -EADDRNOTAVAIL ? 0 : r;
		if (r == -EADDRINUSE && !spec->host_port && picks < PICKS_MAX) {
			/* While it is open, the kernel cannot pick it again. */
			auto_fd int unfit = opener->ports->items[--opener->ports->len].listener;

			return open_port(opener, spec, offset, picks + 1);
		}
	}
	return r < 0 ? explain(-r, &port.outer, opener->err) : 0;
}

int published_open(struct arena *arena, const struct strlist *specs, bool everywhere,
		   struct published_ports *ports, struct err *err)
{
	const struct opener opener = { arena, ports, everywhere, err };
	struct strlist done = { 0 };
	struct publish spec;
	size_t total = 0;

	vec_each(text, specs) {
		/* A policy and a flag may well name the same port. */
		if (strlist_has(&done, *text))
			continue;
		vec_push(arena, &done, *text);
		TRY(publish_parse(*text, &spec, err));
		total += spec.count;
		if (total > PUBLISH_PORTS_MAX)
			return err_msg(err, E2BIG, "at most %d ports can be published", PUBLISH_PORTS_MAX);
		for (uint16_t offset = 0; offset < spec.count; offset++)
			TRY(open_port(&opener, &spec, offset, 1));
	}
	return 0;
}
