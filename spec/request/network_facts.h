/* What compile_network needs to know of the host. A file that is absent or not needed is NULL. */
#pragma once

struct network_facts {
	const char *hostname;
	const char *nsswitch;		 /* on the host's files */
	const char *resolv_conf, *hosts; /* with --network=host */
};
