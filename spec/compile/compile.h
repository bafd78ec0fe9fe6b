/* The pure compiler: a request and facts about the host in, a plan out. */
#pragma once

#include "spec/oci/bundle.h"
#include "spec/request/facts.h"
#include "spec/request/request.h"

/* A generated file that the sandbox sees, read-only, at `path`. */
struct shown_file {
	const char *path;
	mode_t mode;
	struct bytes content;
};

struct plan {
	struct bundle bundle;
	struct net_config network;
	VEC(struct shown_file) shown,
		defaults;	  /* compile_paths mounts them; a volume may cover the defaults */
	struct guard_plan *guard; /* protected paths that a mount cannot protect; or NULL */
	struct strlist secrets;	  /* the values that output redaction replaces */
	struct strlist warnings;  /* lines for the user */
	struct output_policy output;
	int stop_signal; /* 0: SIGTERM */
	bool init;	 /* our pid 1 runs above the command */
};

/* What every step works on. */
struct compiler {
	struct arena *arena;
	const struct request *request;
	const struct facts *facts;
	struct plan *plan;
	struct oci_config *config; /* &plan->bundle.config */
	struct err *err;
};

int compile(struct arena *arena, const struct request *request, const struct facts *facts, struct plan *plan,
	    struct err *err);

/* For the other modes: the command and its environment, in the bundle CUSTOM or, if that is NULL, in none. */
int compile_foreign(struct arena *arena, const struct request *request, const struct facts *facts,
		    const struct bundle *custom, struct plan *plan, struct err *err);

/* The steps, in the order in which they run. */

/* Version, root.path ("rootfs"), args, cwd, user, namespaces, id maps: all as for the host's files. */
int compile_process(struct compiler *compiler);
/* With an image: its overlay, its files in plan->defaults, and its settings over those of compile_process. */
int compile_image(struct compiler *compiler);
/* process.env, plan->secrets, and the warnings about dropped variables. */
int compile_env(struct compiler *compiler);
/* plan->network, the hedgerow.network.* annotations, and the resolver files in plan->shown. */
int compile_network(struct compiler *compiler);
/* Stand-ins for credentials with hosts, and trust in the run's CA. */
int compile_intercept(struct compiler *compiler);
/* git's logins, SSH_AUTH_SOCK, and the files that turn signing on. */
int compile_git(struct compiler *compiler);
/* Every other mount, and plan->guard. */
int compile_paths(struct compiler *compiler);
/* linux.seccomp, the hedgerow.sockets annotations, and the masked and read-only paths of /proc and /sys. */
int compile_confinement(struct compiler *compiler);
/* The mount of the filtered agent's socket, and its grant. */
int compile_ssh_agent(struct compiler *compiler);
/* Cgroup resources and rlimits. */
int compile_limits(struct compiler *compiler);
