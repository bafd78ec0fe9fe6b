/* The flags that podman's run has too. -p, --memory, --cpus, --pids-limit and --timeout go into the policy.
 */
#pragma once

#include "spec/oci/config.h"
#include "spec/paths/volume.h"

enum pull_policy {
	PULL_MISSING,
	PULL_ALWAYS,
	PULL_NEVER,
	PULL_NEWER
};

struct podman_options {
	bool remove, detach, interactive, tty, init;
	bool host_network, no_network;
	const char *name, *cidfile, *rootfs, *workdir, *hostname;
	struct strlist env;	  /* -e, as typed: NAME=VALUE, NAME or PREFIX* */
	struct strlist env_files; /* --env-file */
	struct strlist add_hosts; /* NAME:ADDRESS */
	struct pairlist labels, annotations;

	struct volumes volumes; /* -v, --mount, --tmpfs and --device */
	const char *user;
	bool keep_id, read_only;
	bool rootfs_overlay; /* --rootfs DIR:O */
	bool has_entrypoint;
	struct strlist entrypoint;
	struct strlist cap_add, cap_drop; /* as CAP_NAME, or ALL */
	VEC(struct oci_rlimit) ulimits;
	enum pull_policy pull;

	/* --security-opt */
	bool new_privileges, no_seccomp;
	const char *apparmor_profile;
	struct strlist mask, unmask;
};
