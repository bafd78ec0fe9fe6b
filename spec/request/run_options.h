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

enum restart_policy {
	RESTART_NO,
	RESTART_ON_FAILURE,
	RESTART_ALWAYS,
	RESTART_UNLESS_STOPPED
};

/* A zero is what the image says, or else the default. */
struct health_check {
	struct strlist test; /* NONE, or CMD and the words, or CMD-SHELL and a script */
	uint64_t interval_ms, timeout_ms, start_period_ms, retries;
	const char *on_failure; /* kill, restart or stop; else nothing is done */
	bool manual;		/* only `healthcheck run` runs it */
};

struct podman_options {
	bool remove, detach, interactive, tty, init;
	bool host_network, no_network;
	bool remove_image;
	const char *name, *cidfile, *rootfs, *workdir, *hostname;
	struct strlist env;	  /* -e, as typed: NAME=VALUE, NAME or PREFIX* */
	struct strlist env_files; /* --env-file */
	struct strlist add_hosts; /* NAME:ADDRESS */
	struct pairlist labels, annotations;

	struct volumes volumes;	     /* -v, --mount, --tmpfs and --device */
	struct strlist volumes_from; /* CONTAINER[:ro|rw] */
	struct strlist host_users;
	const char *user;
	bool keep_id, read_only;
	bool may_keep_id;    /* keep_id follows if `user` turns out to have our uid */
	bool rootfs_overlay; /* --rootfs DIR:O */
	bool own_rootfs;     /* that folder is a build's, among hedgerow's own files */
	bool has_entrypoint;
	struct strlist entrypoint;
	struct strlist cap_add, cap_drop; /* as CAP_NAME, or ALL */
	VEC(struct oci_rlimit) ulimits;
	enum pull_policy pull;

	bool has_userns, replace, no_sig_proxy;
	bool env_settled;  /* `env` holds all that `env_files` may give, so these are only protected */
	unsigned attached; /* bit N: descriptor N; none means all */
	int stop_signal, preserve_fds, restart_limit;
	struct opt_int stop_timeout, umask, oom_score_adj;
	enum restart_policy restart;
	struct health_check health;
	uint64_t log_size; /* or 0 */
	const char *zone, *log_driver, *image_volume, *pidfile, *supervisor_pidfile;
	const char *authfile, *cert_dir, *tls_verify, *platform; /* for a pull */

	/* --security-opt */
	bool new_privileges, no_seccomp;
	const char *apparmor_profile;
	struct strlist mask, unmask;
};
