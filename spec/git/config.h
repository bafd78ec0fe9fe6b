/* git's configuration files, read as git reads them. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

enum {
	GIT_CONFIG_MAX = 4 << 20
};

/*
 * Appends each setting to ENTRIES. A key is "section.name" or "section.Subsection.name", lower-cased but for
 * the subsection; a key without a value gets "true". Returns false at the first thing that git would refuse.
 */
bool git_config_parse(struct arena *arena, struct bytes text, struct pairlist *entries);

/* A setting, or with no value a section's header, and where it stands in the text. */
struct git_line {
	struct pair setting; /* a header's key is its section */
	size_t start, end;
};

struct git_lines VEC_OF(struct git_line);

bool git_config_lines(struct arena *arena, struct bytes text, struct git_lines *lines);

/* Each key whose values differ between A and B, sorted. */
struct strlist git_config_differences(struct arena *arena, const struct pairlist *a,
				      const struct pairlist *b);

/* TEXT, which must parse, with the values that FROM has for each of the sorted KEYS. The rest stays. */
struct bytes git_config_take(struct arena *arena, struct bytes text, const struct pairlist *from,
			     const struct strlist *keys);

/* CURRENT with every key that differs between BASE and NEW as NEW has it. No data if one does not parse. */
struct bytes git_config_merge(struct arena *arena, struct bytes base, struct bytes new, struct bytes current);

struct bytes git_config_format(struct arena *arena, const struct pairlist *entries);

/* Whether KEY fits SHAPE, in which a star stands for any subsection. */
bool git_key_is(const char *key, const char *shape);

enum git_risk {
	GIT_HARMLESS,
	GIT_LOCAL_REMOTE, /* a push there runs that repository's hooks */
	GIT_WORK_TREE,	  /* git writes files there */
	GIT_READS_FILE,	  /* it runs nothing, but may put a file's content in a commit or a request */
	GIT_MAY_RUN,	  /* every key that is not known */
};

/* Whether its value is a remote's name, or else a URL. */
bool git_key_names_remote(const char *key);

enum git_risk git_setting_risk(const struct pair *setting);
