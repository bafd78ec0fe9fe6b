/* What ssh's settings say of host keys. Pure. Which blocks apply to which host is not worked out. */
#pragma once

#include "base/vec.h"

struct ssh_config {
	struct strlist includes, known_files, revoked_files; /* as written */
	struct strlist names; /* for each host of a block: "HOST[:PORT]", or "HOST[:PORT] ALIAS" */
};

/* Adds to CONFIG. */
void ssh_config_parse(struct arena *arena, const char *text, struct ssh_config *config);
