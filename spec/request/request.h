/* What the user asked for: the merged policy, the flags that are not policy, and the command. */
#pragma once

#include "spec/policy/policy.h"
#include "spec/request/run_options.h"

struct request {
	struct policy policy;		 /* policy.image is set for an IMAGE argument too */
	const struct policy *own_policy; /* as it was before the ceiling; NULL if there is none */
	struct podman_options podman;	 /* podman's flags that have no policy key */
	struct strlist command;		 /* may be empty, for an image's own */
	struct strlist untrusted_env_files, skills;
	struct pairlist flags; /* those that a later start reads again: each name and value */
	const char *audit_log;
	const char *from; /* the open review to go on with, or NULL */
	bool quiet, learn;
	struct path_lesson *paths; /* if set, gets the paths that the command looked for and missed */
	char *image_used;	   /* if set, gets the stored image's id */
};

static inline enum changes_mode request_changes(const struct request *request)
{
	return request->from ? CHANGES_REVIEW : request->policy.filesystem.changes;
}

/* Whether the command's filter lets it make mount namespaces. */
static inline bool request_may_mount(const struct request *request)
{
	return request->policy.nested || request->podman.no_seccomp;
}

/* Whether the root is an image or a --rootfs folder, as opposed to the host's files. */
static inline bool request_has_image(const struct request *request)
{
	return request->policy.image || request->podman.rootfs;
}
