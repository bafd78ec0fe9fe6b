/* The policy files of this folder, embedded at build time. */
#pragma once

struct preset {
	const char *name, *text;
};

/* Ends in a zeroed row. */
extern const struct preset presets[];
