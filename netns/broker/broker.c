/* The network's first process: see netns/wire/protocol.h. */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "base/user.h"
#include "netns/broker/internal.h"
#include "netns/confine/privilege.h"
#include "netns/gateway/gateway.h"
#include "netns/gateway/tripwire.h"

struct broker {
	struct arena arena;
	const struct network_options *options;
	struct forwarder_setup forwarder;
	struct control_socket control;
	struct works works;
	struct pairlist pinned;
	int calls, events; /* to the forwarder */
	int first;	   /* the pidfd of the sandbox's first process */
	bool controlled, owns_sandbox;
	bool on_demand;
	struct err bad_proxy; /* kept until the network is needed */
	struct err *err;
};

static int leave_launcher(struct broker *broker)
{
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return err_set(broker->err, errno, "part the network from the launcher");
	process_reset_signals();
	/* splice has no MSG_NOSIGNAL, and a full audit log must not end the network. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	fd_raise_limit();
	return 0;
}

static int face_outside(struct broker *broker)
{
	const struct network_options *options = broker->options;
	struct forwarder_setup *setup = &broker->forwarder;
	struct arena *arena = arena_withheld(); /* for the forwarder alone */

	setup->config = net_config_copy(&broker->arena, options->config);
	broker->pinned = setup->config->pinned;
	if (broker->on_demand)
		outside_read_proxies(arena, options->config, setup, &broker->bad_proxy);
	else
		TRY(outside_read_proxies(arena, options->config, setup, broker->err));
	TRY(outside_enter(options, broker->err));
	return published_open(&broker->arena, &options->config->publish, options->dial_netns != NULL,
			      &setup->published, broker->err);
}

static int forget_launcher(struct broker *broker)
{
	static const char *const resolver_variables[] = { "LOCALDOMAIN", "RES_OPTIONS" };
	struct pairlist kept = { 0 };

	array_each(name, resolver_variables) {
		const char *value = getenv(*name);

		if (value)
			vec_push(&broker->arena, &kept, { *name, arena_strdup(&broker->arena, value) });
	}
	child_forget("hedgerow-broker", broker->forwarder.proxies);
	vec_each(variable, &kept)
		setenv(variable->key, variable->value, 1);
	return 0;
}

static int leave_root(struct broker *broker)
{
	if (chdir("/") < 0)
		return err_set(broker->err, errno, "enter the root folder");
	return privilege_leave_root(broker->err);
}

/* Returns as child_fork does. The forwarder has no descriptor but those in its set-up. */
static pid_t fork_forwarder(struct broker *broker)
{
	const struct forwarder_setup *setup = &broker->forwarder;
	const int channels[] = { setup->launcher,  setup->events,      setup->tripwire, setup->audit,
				 setup->ssh_agent, setup->interceptor, setup->proxy_tls };
	auto_arena struct arena arena = { 0 };
	VEC(int) keep = { 0 };

	array_each(fd, channels)
		vec_push(&arena, &keep, *fd);
	vec_each(port, &setup->published)
		vec_push(&arena, &keep, port->listener);
	return child_fork(&(struct child_options){ "the forwarder", .keep = keep.items,
						   .keep_count = keep.len, .title = "hedgerow-relay",
						   .needs = setup->proxies },
			  &broker->calls, broker->err);
}

static int start_forwarder(struct broker *broker)
{
	struct forwarder_setup *setup = &broker->forwarder;
	int events[2];

	TRY(msg_channel(events, broker->err));
	broker->events = events[0];
	setup->events = events[1];
	pid_t pid = fork_forwarder(broker);

	TRY(pid);
	if (pid == 0) {
		setup->calls = broker->calls;
		forwarder_main(setup);
	}
	setup->proxies = NULL;
	fd_close(&setup->tripwire);
	fd_close(&setup->events);
	fd_close(&setup->audit);
	fd_close(&setup->interceptor);
	fd_close(&setup->ssh_agent);
	fd_close(&setup->proxy_tls);
	vec_each(port, &setup->published)
		fd_close(&port->listener);
	return 0;
}

static int create_gateway(struct broker *broker)
{
	return gateway_create(&broker->works.gateway, broker->err);
}

/* The owner of the sandbox's user namespace can enter it at any time. What root started is no longer that. */
static int provide_for_later(struct broker *broker)
{
	const struct net_config *config = broker->forwarder.config;
	struct works *works = &broker->works;
	unsigned needs = broker->controlled ? NEEDS_IPV6 | NEEDS_SOCKET_MAKER : 0;
	struct host_rule rule;

	needs |= (config->learn ? NEEDS_IPV6 : 0) | (config->publish.len ? NEEDS_SOCKET_MAKER : 0);
	vec_each(allowed, &config->allow) {
		TRY(host_rule_parse_ascii(allowed->text, &rule, broker->err));
		needs |= forwarder_rule_needs(&rule);
	}
	if (needs & NEEDS_IPV6)
		gateway_add_ipv6(&works->gateway);
	if (needs & NEEDS_SOCKET_MAKER)
		TRY(works->socket_maker = socket_maker_start(works->sandbox, broker->err));
	return 0;
}

static int hear_launcher(struct broker *broker, enum service service, struct msg *msg)
{
	int r = calls_receive(service, broker->forwarder.launcher, msg);

	return r < 0 ? err_set(broker->err, -r, "hear from the launcher") : 0;
}

static int take_sandbox(struct broker *broker)
{
	auto_msg struct msg sandbox = { 0 };

	TRY(hear_launcher(broker, SERVICE_START, &sandbox));
	broker->first = fd_take(&sandbox.fds[0]);
	broker->works.sandbox = fd_take(&sandbox.fds[1]);
	return 0;
}

static int attach(struct broker *broker)
{
	struct works *works = &broker->works;

	TRY(gateway_attach(&works->gateway, works->sandbox, broker->err));
	if (broker->on_demand)
		tripwire_lift(works->gateway.inner);
	if (!broker->owns_sandbox)
		TRY(provide_for_later(broker));
	return privilege_drop(0, broker->err);
}

/* Where it cannot be laid, as in a service without netlink sockets, the command runs with its loopback alone.
 */
static int lay_tripwire(struct broker *broker)
{
	struct err ignored;

	broker->forwarder.tripwire = tripwire_lay(broker->works.sandbox, &ignored);
	return 0;
}

/* It reads nothing: what woke it is for the forwarder. */
static int sleep_until_needed(struct broker *broker)
{
	const struct forwarder_setup *setup = &broker->forwarder;
	struct pollfd watched[] = { { setup->tripwire, POLLIN },
				    { broker->control.listener, POLLIN },
				    { setup->ssh_agent, POLLIN },
				    { setup->launcher, POLLIN },
				    { broker->first, POLLIN } };

	TRY(msg_tell(setup->launcher, "the launcher", NETWORK_READY, NULL, 0, -1, broker->err));
	TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1));
	if (!watched[0].revents && !watched[1].revents && watched[2].revents != POLLIN) {
		close(setup->launcher);
		_exit(0);
	}
	*broker->err = broker->bad_proxy;
	return -broker->bad_proxy.code;
}

static int take_control_socket(struct broker *broker)
{
	auto_msg struct msg control = { 0 };

	if (!broker->controlled)
		return 0;
	TRY(hear_launcher(broker, SERVICE_CONTROL, &control));
	broker->control.listener = fd_take(&control.fds[0]);
	return 0;
}

static int hand_over(struct broker *broker)
{
	struct gateway *gateway = &broker->works.gateway;
	int *const given[] = { &broker->first, &gateway->tap, &gateway->replay, &gateway->dns };
	int r = msg_send_fds(broker->calls, CALL_GATEWAY, NULL, 0,
			     (int[]){ *given[0], *given[1], *given[2], *given[3] }, ARRAY_LEN(given));

	array_each(fd, given)
		fd_close(*fd);
	return r < 0 ? err_set(broker->err, -r, "hand the gateway to the forwarder") : 0;
}

typedef int step(struct broker *broker);

/* face_outside runs as the launcher's user, who may be root and bind low ports. The forwarder confines itself
 * while the gateway is built. */
static step *const at_once[] = {
	leave_launcher,	     face_outside,   leave_root,   start_forwarder,
	forget_launcher,     create_gateway, take_sandbox, attach,
	take_control_socket, hand_over,	     NULL,
};

static step *const on_demand[] = {
	leave_launcher,	     face_outside,
	leave_root,	     forget_launcher,
	take_sandbox,	     lay_tripwire,
	take_control_socket, sleep_until_needed,
	start_forwarder,     forget_launcher,
	create_gateway,	     attach,
	hand_over,	     NULL,
};

static void serve(struct broker *broker)
{
	struct pollfd watched[] = {
		{ broker->calls, POLLIN },
		{ broker->events, POLLIN },
		{ broker->control.listener, POLLIN },
	};

	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0) {
		if (watched[0].revents && calls_serve(SERVICE_GATEWAY, broker->calls, &broker->works) < 0)
			return;
		if (watched[1].revents && calls_serve(SERVICE_RESOLVER, broker->events, &broker->pinned) < 0)
			return;
		if (watched[2].revents)
			control_socket_admit(&broker->control, broker->events);
	}
}

void broker_main(const struct network_options *options, int channel, int audit, int ssh_agent,
		 int interceptor)
{
	static struct err err;
	static struct broker broker;

	broker = (struct broker){
		.options = options,
		.forwarder = { .launcher = channel,
			       .controlled = options->controlled,
			       .tripwire = -1,
			       .proxy_tls = -1,
			       .audit = audit,
			       .ssh_agent = ssh_agent,
			       .interceptor = interceptor },
		.control = { -1, geteuid() },
		.works = { .sandbox = -1, .socket_maker = -1 },
		.on_demand = !network_wanted(options),
		.controlled = options->controlled,
		.owns_sandbox = options->controlled && !user_is_real_root(),
		.err = &err,
	};
	for (step *const *next = broker.on_demand ? on_demand : at_once; *next; next++) {
		int r = (*next)(&broker);

		if (r < 0)
			child_exit(channel, r, &err);
	}
	close(channel);
	serve(&broker);
	_exit(0);
}
