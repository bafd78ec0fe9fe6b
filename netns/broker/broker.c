/* The network's first process: see netns/wire/protocol.h. */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "netns/broker/internal.h"
#include "netns/confine/privilege.h"
#include "netns/gateway/gateway.h"

struct broker {
	struct arena arena;
	const struct network_options *options;
	struct forwarder_setup forwarder;
	struct control_socket control;
	struct gateway gateway;
	int calls, events; /* to the forwarder */
	bool wants_ipv6, wants_socket_maker;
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
	setup->proxies = arena_new(arena, struct proxies);
	TRY(outside_read_proxies(arena, options->config, setup->proxies, broker->err));
	if (options->control_path)
		TRY(control_socket_open(&broker->control, options->control_path, broker->err));
	TRY(outside_enter(options, broker->err));
	return published_open(&broker->arena, &options->config->publish, options->dial_netns != NULL,
			      &setup->published, broker->err);
}

static int forget_launcher(struct broker *broker)
{
	static const char *const resolver_variables[] = { "LOCALDOMAIN", "RES_OPTIONS", "HOSTALIASES" };
	struct pairlist kept = { 0 };

	array_each(name, resolver_variables) {
		const char *value = getenv(*name);

		if (value)
			vec_push(&broker->arena, &kept, { *name, arena_strdup(&broker->arena, value) });
	}
	child_forget("hedgerow-broker", NULL);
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
	const int channels[] = { setup->launcher, setup->events, setup->audit, setup->ssh_agent,
				 setup->interceptor };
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
	fd_close(&setup->events);
	fd_close(&setup->audit);
	fd_close(&setup->interceptor);
	fd_close(&setup->ssh_agent);
	vec_each(port, &setup->published)
		fd_close(&port->listener);
	return 0;
}

static int create_gateway(struct broker *broker)
{
	return gateway_create(&broker->gateway, broker->err);
}

/* A live rule may come to need either. */
static int read_needs(struct broker *broker)
{
	const struct net_config *config = broker->forwarder.config;
	struct host_rule rule;

	broker->wants_ipv6 = config->learn || broker->options->control_path;
	broker->wants_socket_maker = config->publish.len || broker->options->control_path;
	vec_each(allowed, &config->allow) {
		TRY(host_rule_parse_ascii(allowed->text, &rule, broker->err));
		broker->wants_ipv6 |=
			rule.kind == HOST_ANY || (rule.kind == HOST_RANGE && !address_is_v4(&rule.address));
		broker->wants_socket_maker |= forwarder_rule_is_local(&rule);
	}
	return 0;
}

static int attach(struct broker *broker)
{
	struct gateway *gateway = &broker->gateway;
	auto_msg struct msg sandbox = { 0 };
	auto_fd int socket_maker = -1;
	int r = calls_receive(SERVICE_START, broker->forwarder.launcher, &sandbox);

	if (r < 0)
		return err_set(broker->err, -r, "hear from the launcher");
	if (broker->wants_socket_maker)
		TRY(socket_maker = socket_maker_start(sandbox.fds[1], broker->err));
	TRY(gateway_attach(gateway, sandbox.fds[1], broker->wants_ipv6, broker->err));
	TRY(privilege_drop(0, broker->err));
	const int fds[] = { sandbox.fds[0], gateway->tap, gateway->replay, gateway->dns, socket_maker };

	r = msg_send_fds(broker->calls, CALL_GATEWAY, NULL, 0, fds, ARRAY_LEN(fds) - (socket_maker < 0));
	if (r < 0)
		return err_set(broker->err, -r, "hand the gateway to the forwarder");
	fd_close(&gateway->tap);
	fd_close(&gateway->replay);
	fd_close(&gateway->dns);
	return 0;
}

static int (*const steps[])(struct broker *broker) = {
	leave_launcher,	 face_outside,	  /* as the launcher's user, who may be root and bind low ports */
	leave_root,	 start_forwarder, /* it confines itself while the gateway is built */
	forget_launcher, create_gateway,  read_needs, attach,
};

static void serve(struct broker *broker)
{
	struct pollfd watched[] = {
		{ broker->calls, POLLIN },
		{ broker->events, POLLIN },
		{ broker->control.listener, POLLIN },
	};

	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0) {
		if (watched[0].revents && calls_serve(SERVICE_GATEWAY, broker->calls, &broker->gateway) < 0)
			return;
		if (watched[1].revents &&
		    calls_serve(SERVICE_RESOLVER, broker->events, &broker->forwarder.config->pinned) < 0)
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
			       .audit = audit,
			       .ssh_agent = ssh_agent,
			       .interceptor = interceptor },
		.control.listener = -1,
		.err = &err,
	};
	array_each(step, steps) {
		int r = (*step)(&broker);

		if (r < 0)
			child_exit(channel, r, &err);
	}
	close(channel);
	serve(&broker);
	_exit(0);
}
