/* The flags that podman's run has too. -p, --memory, --cpus, --pids-limit and --timeout go into the policy.
 */
#pragma once

#include "base/vec.h"

struct podman_options {
	bool remove, detach, interactive, tty, init;
	bool host_network;
	const char *name, *cidfile, *rootfs, *workdir, *hostname;
	struct strlist env;	  /* -e, as typed: NAME=VALUE, NAME or PREFIX* */
	struct strlist env_files; /* --env-file */
	struct strlist add_hosts; /* NAME:ADDRESS */
	struct pairlist labels, annotations;
};
