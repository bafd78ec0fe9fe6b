#include "netns/forwarder/forwarder.h"

#include <fcntl.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/units.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"

enum {
	DRAIN_MS = 3000,
	LAST_TURNS = 4096,
};

static struct watch launcher, sandbox, broker;
static bool finishing, severed;

static void on_end(struct watch *watch, uint32_t events)
{
	(void)events;
	severed |= watch != &sandbox;
	finishing = true;
	loop_remove(watch);
}

/* Under an engine the launcher exits once the container is created, and the network goes on. */
static void on_launcher(struct watch *watch, uint32_t events)
{
	auto_msg struct msg message = { 0 };

	(void)events;
	finishing |= msg_receive(watch->fd, &message) == 0 && message.type == NETWORK_FINISH;
	loop_remove(watch);
}

static void on_broker(struct watch *watch, uint32_t events)
{
	auto_msg struct msg message = { 0 };
	int r = msg_receive(watch->fd, &message);

	if (r == 0 && message.type == EVENT_RESOLVED && message.len == sizeof(struct resolution))
		lookup_complete((const struct resolution *)message.body);
	else if (r == 0 && message.type == EVENT_CONTROL)
		control_adopt(fd_take(&message.fds[0]));
	else if (r == -EPIPE)
		on_end(watch, events);
}

/* Neither a stopped launcher nor a busy interceptor may hold the traffic up. */
static int prepare(const struct forwarder_setup *setup, struct err *err)
{
	const int unblocked[] = { setup->events, setup->interceptor, setup->ssh_agent, setup->proxy_tls };

	array_each(fd, unblocked)
		if (*fd >= 0 && fcntl(*fd, F_SETFL, O_NONBLOCK) < 0)
			return err_set(err, errno, "set the forwarder's channels up");
	audit_init(setup->audit);
	report_init(setup->launcher);
	ask_init(setup->config->ask);
	lookup_init(setup->events);
	outbound_init(setup->proxies);
	tunnel_tls_init(setup->proxy_tls);
	TRY(loop_init(err));
	TRY(rules_init(setup->config, err));
	TRY(synthetic_init(setup->config, err));
	return confine(err);
}

static int watch_peers(const struct forwarder_setup *setup, struct msg *gateway)
{
	peers_init(setup->calls, on_end);
	TRY(loop_add(&launcher, setup->launcher, EPOLLIN, on_launcher));
	TRY(loop_add(&broker, setup->events, EPOLLIN, on_broker));
	TRY(loop_add(&sandbox, fd_take(&gateway->fds[GATEWAY_FD_SANDBOX]), EPOLLIN, on_end));
	TRY(interceptor_start(setup->interceptor));
	TRY(ssh_start(setup->ssh_agent, setup->config->ssh_keyless));
	TRY(dns_stub_start(fd_take(&gateway->fds[GATEWAY_FD_DNS])));
	return tap_start(fd_take(&gateway->fds[GATEWAY_FD_TAP]), fd_take(&gateway->fds[GATEWAY_FD_REPLAY]));
}

static int start(const struct forwarder_setup *setup, struct err *err)
{
	auto_msg struct msg gateway = { 0 };

	TRY(prepare(setup, err));
	TRY(msg_expect(setup->calls, "the network's broker", CALL_GATEWAY, &gateway, err));
	int r = watch_peers(setup, &gateway);

	if (r < 0)
		return err_set(err, -r, "start the forwarder");
	TRY(peers_provide(setup->config->learn ? NEEDS_IPV6 : 0, err));
	TRY(listeners_start(&setup->published, err));
	vec_each(rule, &setup->config->allow)
		TRY(listeners_serve_rule(rule->text, err));
	if (!setup->controlled)
		TRY(peers_settle(err));
	vec_each(port, &setup->published)
		if (port->announce)
			TRY(msg_tell(setup->launcher, "the launcher", NETWORK_CHOSEN, port, sizeof(*port), -1,
				     err));
	TRY(msg_tell(setup->launcher, "the launcher", NETWORK_READY, NULL, 0, -1, err));
	listeners_announce();
	dns_stub_catch_up(setup->tripwire);
	return 0;
}

/* What a command wrote just before it ended is still owed to the server, and its last refusals to the user.
 */
static void drain(void)
{
	uint64_t deadline = now_ms() + DRAIN_MS;

	listeners_close_published();
	for (int turn = 0; turn < LAST_TURNS && now_ms() < deadline && loop_turn(0) > 0; turn++)
		connections_settle();
	for (uint64_t now; !severed && connections_settle() && (now = now_ms()) < deadline;)
		loop_turn((int)(deadline - now));
}

void forwarder_main(const struct forwarder_setup *setup)
{
	static struct err err;
	int r = start(setup, &err);

	if (r < 0)
		child_exit(setup->launcher, r, &err);
	while (!finishing && loop_turn(-1) >= 0)
		;
	if (!severed)
		drain();
	connections_abort();
	listeners_close_published();
	interceptor_finish();
	audit_finish();
	/* The exit closes packet sockets, which takes the kernel many milliseconds. Nobody need wait for
	 * that. */
	close(setup->launcher);
	peers_finish();
	_exit(0);
}
