#include "netns/broker/broker.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/text.h"
#include "netns/broker/calls.h"
#include "netns/broker/control_socket.h"
#include "netns/broker/outside.h"
#include "netns/broker/published.h"
#include "netns/broker/resolver.h"
#include "netns/broker/socket_maker.h"
#include "netns/confine/privilege.h"
#include "netns/forwarder/forwarder.h"
#include "netns/gateway/gateway.h"
#include "spec/net/host_rule.h"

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
	const struct forwarder_setup *setup = &broker->forwarder;
	const int keep[] = { setup->launcher, setup->audit, setup->interceptor };
	struct rlimit files;
	int r = setsid() < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ? -errno : 0;

	process_reset_signals();
	/* splice has no MSG_NOSIGNAL, and a full audit log must not end the network. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (r < 0 || (r = fd_close_others(3, keep, ARRAY_LEN(keep))) < 0 || (r = fd_silence_stdio()) < 0)
		return err_set(broker->err, -r, "part the network from the launcher");
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return 0;
}

static int face_outside(struct broker *broker)
{
	const struct network_options *options = broker->options;
	struct forwarder_setup *setup = &broker->forwarder;

	TRY(outside_read_proxies(&broker->arena, options->config, &setup->proxies, broker->err));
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
	process_forget_origin("hedgerow-broker");
	vec_each(variable, &kept)
		setenv(variable->key, variable->value, 1);
	if (chdir("/") < 0)
		return err_set(broker->err, errno, "enter the root folder");
	return privilege_leave_root(broker->err);
}

static int start_forwarder(struct broker *broker)
{
	struct forwarder_setup *setup = &broker->forwarder;
	int calls[2], events[2];

	TRY(msg_channel(calls, broker->err));
	TRY(msg_channel(events, broker->err));
	auto_fd int their_calls = setup->calls = calls[1];
	auto_fd int their_events = setup->events = events[1];
	pid_t pid = fork();

	broker->calls = calls[0];
	broker->events = events[0];
	if (pid < 0)
		return err_set(broker->err, errno, "start the forwarder");
	if (pid == 0) {
		fd_close(&broker->calls);
		fd_close(&broker->events);
		fd_close(&broker->control.listener);
		forwarder_main(setup);
	}
	fd_close(&setup->audit);
	fd_close(&setup->interceptor);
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
	const struct net_config *config = broker->options->config;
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

	TRY(msg_expect(broker->forwarder.launcher, "the launcher", NETWORK_ATTACH, &sandbox, broker->err));
	if (broker->wants_socket_maker)
		TRY(socket_maker = socket_maker_start(sandbox.fds[1], broker->err));
	TRY(gateway_attach(gateway, sandbox.fds[1], broker->wants_ipv6, broker->err));
	TRY(privilege_drop(0, broker->err));
	const int fds[] = { sandbox.fds[0], gateway->tap, gateway->replay, gateway->dns, socket_maker };
	int r = msg_send_fds(broker->calls, CALL_GATEWAY, NULL, 0, fds, ARRAY_LEN(fds) - (socket_maker < 0));

	if (r < 0)
		return err_set(broker->err, -r, "hand the gateway to the forwarder");
	fd_close(&gateway->tap);
	fd_close(&gateway->replay);
	fd_close(&gateway->dns);
	return 0;
}

static int (*const steps[])(struct broker *broker) = {
	leave_launcher,	 face_outside, /* as the launcher's user, who may be root and bind low ports */
	forget_launcher,	       /* before the fork, so that the forwarder never has the secrets */
	start_forwarder,	       /* it confines itself while the gateway is built */
	create_gateway,	 read_needs,   attach,
};

static int act(void *gateway, uint32_t type, const struct address_port *place, int *fd, struct err *err)
{
	return type == CALL_LISTEN ? *fd = gateway_listen(gateway, place, err)
				   : gateway_route(gateway, place, err);
}

static void serve(struct broker *broker)
{
	struct pollfd watched[] = {
		{ broker->calls, POLLIN },
		{ broker->events, POLLIN },
		{ broker->control.listener, POLLIN },
	};

	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0) {
		if (watched[0].revents && calls_answer(broker->calls, act, &broker->gateway) < 0)
			return;
		if (watched[1].revents &&
		    resolver_take_request(broker->events, &broker->options->config->pinned) < 0)
			return;
		if (watched[2].revents)
			control_socket_admit(&broker->control, broker->events);
	}
}

void broker_main(const struct network_options *options, int channel, int audit, int interceptor)
{
	static struct err err;
	static struct broker broker;

	broker = (struct broker){
		.options = options,
		.forwarder = { .config = options->config,
			       .launcher = channel,
			       .audit = audit,
			       .interceptor = interceptor },
		.control.listener = -1,
		.err = &err,
	};
	array_each(step, steps) {
		if ((*step)(&broker) < 0) {
			msg_send_err(channel, &err);
			_exit(EXIT_HEDGEROW);
		}
	}
	close(channel);
	serve(&broker);
	_exit(0);
}
