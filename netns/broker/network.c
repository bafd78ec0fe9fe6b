#include "netns/broker/network.h"

#include <string.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "netns/audit/file.h"
#include "netns/broker/internal.h"

bool network_wanted(const struct network_options *options)
{
	const struct net_config *config = options->config;

	return config &&
	       (config->allow.len || config->publish.len || config->learn || config->ask || options->always);
}

int network_begin(struct network *network, const struct network_options *options, struct err *err)
{
	auto_fd int interceptor = options->interceptor ? fd_take(options->interceptor) : -1;
	auto_fd int ssh_agent = options->ssh_agent ? fd_take(options->ssh_agent) : -1;
	auto_fd int audit = -1;

	*network = (struct network){ .pid = -1, .channel = -1 };
	if (options->audit_log)
		TRY(audit = audit_file_open(options->audit_log, err));
	if (!network_wanted(options) && !options->on_demand)
		return 0;
	const struct child_options child = { "the network's process", CHILD_OWN_SESSION | CHILD_NULL_STDIO,
					     CHILD_KEEP(audit, ssh_agent, interceptor) };

	TRY(network->pid = child_fork(&child, &network->channel, err));
	if (network->pid == 0)
		broker_main(options, network->channel, audit, ssh_agent, interceptor);
	return 0;
}

int network_attach(struct network *network, pid_t pid, int pidfd, struct err *err)
{
	if (network->channel < 0)
		return 0;
	auto_fd int namespace = process_namespace(pid, "net", err);

	TRY(namespace);
	int r = msg_send_fds(network->channel, NETWORK_ATTACH, NULL, 0, (int[]){ pidfd, namespace }, 2);

	/* A network that has already failed left its cause on the channel, for network_ready. */
	return r < 0 && r != -EPIPE ? err_set(err, -r, "hand the sandbox to its network") : 0;
}

int network_control(const struct network *network, int listener, struct err *err)
{
	int r = network->channel < 0
			? 0
			: msg_send_fds(network->channel, NETWORK_CONTROL, NULL, 0, &listener, listener >= 0);

	return r < 0 && r != -EPIPE ? err_set(err, -r, "hand the network its control socket") : 0;
}

int network_ready(struct network *network, struct err *err)
{
	static struct arena arena;

	arena_free(&arena);
	while (network->channel >= 0) {
		auto_msg struct msg msg = { 0 };

		TRY(msg_next(network->channel, "the network", &msg, err));
		if (msg.type != NETWORK_CHOSEN)
			return msg.type == NETWORK_READY ? 0 : err_set(err, EPROTO, "start the network");
		memcpy(vec_add(&arena, &network->chosen), msg.body, sizeof(struct published_port));
	}
	return 0;
}

void network_finish(struct network *network)
{
	if (network->channel >= 0)
		msg_send(network->channel, NETWORK_FINISH, NULL, 0);
}
