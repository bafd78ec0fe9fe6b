/* The host paths that a volume must not hand to the command, and what keeps them from it. */
#pragma once

#include "runtime/hostfs/resolve.h"
#include "runtime/survey/survey.h"
#include "spec/request/image_facts.h"

struct resolved resolve_from_cwd(const struct surveyor *surveyor, const char *path);

struct guarded {
	const char *what; /* for messages */
	bool audit_log;
	enum protection how;
	struct resolved found;
};

struct guarded_list VEC_OF(struct guarded);

struct guarded_list volume_guards_list(const struct surveyor *surveyor);

/* Fills in VOLUME's protections, or refuses a source that lies in a hidden place. */
int volume_guards_apply(const struct surveyor *surveyor, const struct guarded_list *list,
			struct surveyed_volume *volume);
