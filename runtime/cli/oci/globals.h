/* What hedgerow-oci's commands share: the global flags, and the flags for handing a process over. */
#pragma once

#include "runtime/cli/command.h"
#include "runtime/oci/launch.h"

/* Set before any command runs. */
extern struct oci_runtime oci_runtime;

/* oci_open, for the container that the call's first word names. */
int open_named(const struct invocation *call, unsigned access, struct oci_container *container);

/* The options of create and run, and the first member of exec's. */
struct launch_options {
	struct oci_delivery delivery;
	const char *bundle;
	bool keep;
};

extern const struct flag delivery_flags[], detach_flags[], bundle_flags[];

/* Sets a bool. The value is "json", or the other format that the flag's `data` names. */
int flag_is_json(const struct flag_use *use);

void print_json(struct arena *arena, const struct doc *root);
