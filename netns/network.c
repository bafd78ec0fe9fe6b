#include "netns/network.h"

bool network_wanted(const struct network_options *options)
{
	const struct net_config *config = options->config;

	return config && (config->allow.len || config->publish.len || config->learn);
}

int network_begin(struct network *network, const struct network_options *options, struct err *err)
{
	*network = (struct network){ .pid = -1, .channel = -1 };
	return network_wanted(options) ? err_msg(err, ENOSYS, "host rules are not supported yet") : 0;
}

int network_attach(struct network *network, pid_t pid, int pidfd, struct err *err)
{
	(void)network, (void)pid, (void)pidfd, (void)err;
	return 0;
}

int network_ready(struct network *network, struct err *err)
{
	(void)network, (void)err;
	return 0;
}

void network_finish(struct network *network)
{
	(void)network;
}
