/* Between the files of this folder. */
#pragma once

#include "base/err.h"
#include "base/file.h"
#include "netns/broker/network.h"
#include "runtime/oci/container.h"
#include "spec/oci/bundle.h"
#include "spec/oci/config.h"

/* hooks.c */

struct hook_call {
	const char *stage;  /* such as "poststop", for messages */
	struct bytes state; /* the hook's stdin */
	const char *cwd;    /* or NULL */
	bool inherit_env;   /* a hook with no `env` gets ours */
};

/* Waits for the hook, or kills it at its timeout. The error quotes the end of its output. */
int hook_run(const struct oci_hook *hook, const struct hook_call *call, struct err *err);

/* Runs them in order, up to the first that fails. */
int hooks_run(const struct oci_hook_list *hooks, const struct hook_call *call, struct err *err);

/* network.c */

/*
 * Fills OPTIONS, and rewrites the container's config so that it has a network namespace of its own and asks
 * the gateway for names. Without the annotations, nothing changes.
 */
int oci_network_plan(struct oci_container *container, struct network_options *options, struct err *err);

/* Fails if a container with host rules has been given another link, as some engines do after create. */
int oci_network_check(const struct oci_container *container, struct err *err);

/* podman.c */

/* Whether podman or CRI-O wrote the config. An image can change this mark, but not remove it. */
bool podman_wrote(const struct oci_config *config);

/* Fails if container ID's image, as podman's store has it, carries a hedgerow.* annotation. */
int podman_check_image(const struct bundle *bundle, const char *id, struct err *err);

/* settings.c */

/* Where the operator wants the container's network decisions; NULL for nowhere. */
int oci_audit_log(const struct oci_container *container, const char **path, struct err *err);

/* sockets.c */

/* These return a descriptor. DIR is the state's folder. */
int start_socket_listen(int dir, struct err *err);
int start_socket_connect(int dir, struct err *err);

/* Sends the pty's MASTER to whoever listens at PATH. */
int console_socket_send(const char *path, int master, struct err *err);
