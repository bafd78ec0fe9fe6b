/* The flags of the commands that take a policy. Their options struct starts with a struct request_options. */
#pragma once

#include "runtime/cli/command.h"
#include "spec/request/request.h"

struct request_options {
	struct request request; /* first, so that a table's offsets into it hold */
	/* Policy files and presets load in the order given; flags apply after all of them. */
	VEC(struct flag_use) sources, overrides;
	struct strlist standing; /* the default policy and the project's, if they were loaded */
};

/* The setter of --policy and --preset. */
int flag_source(const struct flag_use *use);
/* A setter for a flag that stands for the dotted policy key in its `data`. */
int flag_policy_key(const struct flag_use *use);

/* The setter of a --platform that can only be this machine's. */
int flag_own_platform(const struct flag_use *use);

/* hedgerow's own: --policy, --preset, --allow and so on. */
extern const struct flag request_flags[];
/* podman's, in podman_flags.c. */
extern const struct flag podman_flags[];

/* Loads the policies, applies the flags and checks the whole. */
int request_finish(struct arena *arena, struct request_options *options, struct err *err);

/* As request_finish, and reads "-- COMMAND..." or "IMAGE [COMMAND...]" from the call's words. */
int request_from_call(const struct invocation *call);
