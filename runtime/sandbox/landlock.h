/* Refuses the host's Unix sockets, whenever they were made, as ANNOTATION_SOCKETS asks. */
#pragma once

#include "runtime/sandbox/child.h"

/* Whether this kernel can: Landlock is on, with ABI 9 or later. */
bool landlock_refuses_sockets(void);

/* In the launcher: sets RULESET to one that holds the config's grants, or to -1 if it asks for none. */
int landlock_begin(const struct oci_config *config, int *ruleset, struct err *err);

/* Completes and enforces child->ruleset. It needs CAP_SYS_ADMIN, and no mount can follow. */
int step_landlock(struct child *child);
