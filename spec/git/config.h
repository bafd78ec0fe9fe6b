/* git's configuration files, read as git reads them. */
#pragma once

#include "base/file.h"
#include "spec/paths/view.h"

enum {
	GIT_CONFIG_MAX = 4 << 20
};

/*
 * Appends each setting to ENTRIES. A key is "section.name" or "section.Subsection.name", lower-cased but for
 * the subsection; a key without a value gets "true". Returns false at the first thing that git would refuse.
 */
bool git_config_parse(struct arena *arena, struct bytes text, struct pairlist *entries);

struct bytes git_config_format(struct arena *arena, const struct pairlist *entries);

/* Whether KEY fits SHAPE, in which a star stands for any subsection. */
bool git_key_is(const char *key, const char *shape);

/* Whether the setting, in the git folder DIR, is known not to lead git to anything that VIEW lets be written.
 */
bool git_setting_harmless(const struct pair *setting, const char *dir, const struct view *view);
