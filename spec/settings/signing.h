/*
 * Runs side by side share one copy of git's settings, and only some of them can sign. So the copy turns each
 * of these off, and then includes a file that turns it on again, and that only a run with a signer has.
 */
#pragma once

#include "base/vec.h"

static const struct signing_switch {
	const char *section, *name, *value;
} signing_switches[] = {
	{ "commit", "gpgsign", "true" },	 { "tag", "gpgsign", "true" },
	{ "tag", "forcesignannotated", "true" }, { "push", "gpgsign", "true" },
	{ "push", "gpgsign", "if-asked" },
};

static inline const char *signing_switch_path(struct arena *arena, bool by_ssh,
					      const struct signing_switch *it)
{
	return arena_printf(arena, "/run/hedgerow-signing/%s/%s.%s-%s", by_ssh ? "ssh" : "gpg", it->section,
			    it->name, it->value);
}

/* Not a variable: a settings_host says that it enters if gpg's agent is granted. */
#define SIGNING_GPG_AGENT "gpg-agent"
