/* The values of podman's flags that have a grammar of their own. Messages leave naming the flag to the
 * caller. */
#pragma once

#include "spec/request/run_options.h"

typedef int podman_value_parser(struct arena *arena, const char *text, struct podman_options *options,
				struct err *err);

podman_value_parser podman_parse_entrypoint, podman_parse_network, podman_parse_pull, podman_parse_rootfs,
	podman_parse_security, podman_parse_ulimit, podman_parse_userns, podman_parse_attach,
	podman_parse_health, podman_parse_interval, podman_parse_restart, podman_parse_shm,
	podman_parse_umask, podman_parse_hosts, podman_parse_log_option;

/* As --restart spells it. */
const char *restart_policy_name(enum restart_policy policy);
