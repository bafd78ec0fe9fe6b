/* Other tools' settings as a policy. */
#pragma once

#include "spec/policy/policy.h"

struct conversion {
	const char *format; /* reyn, bakers, hermes, srt or claude */
	const char *name;   /* the file's, for messages */
	struct bytes text;
	/* Absolute. They tell which of the file's paths lie within which; `folder` holds the file. */
	const char *home, *workspace, *folder;

	/* The result. */
	struct policy policy;
	struct strlist notes; /* each setting that has no equivalent, or a different one */
};

/* Reads no file. */
int convert(struct arena *arena, struct conversion *conversion, struct err *err);
