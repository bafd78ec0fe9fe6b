/* What the converters share. Each value goes through the policy's own decoder, under the source's line
 * number. */
#pragma once

#include "spec/convert/convert.h"
#include "spec/policy/decode.h"

struct converter {
	struct arena *arena;
	struct conversion *conversion;
	struct policy *policy;
	struct decoder decoder;
};

typedef int format_converter(struct converter *converter, const struct doc *root);

format_converter convert_reyn, convert_bakers, convert_hermes, convert_srt, convert_claude;

/* The member KEY, or NULL if it is absent or null. */
const struct doc *convert_get(const struct doc *map, const char *key);
/* As convert_get, for a member that must be a map. */
int convert_section(struct converter *converter, const struct doc *map, const char *key,
		    const struct doc **section);
/* These leave their result alone, or empty, if NODE is NULL. */
int convert_bool(struct converter *converter, const struct doc *node, bool *value);
int convert_choice(struct converter *converter, const struct doc *node, const char *const *choices,
		   unsigned *index);
int convert_items(struct converter *converter, const struct doc *node, struct doc_items *items);
/* As convert_items, for items that must be scalars. Their text is trimmed. */
int convert_texts(struct converter *converter, const struct doc *node, struct doc_items *items);

/* Merges NODE, unless it is NULL, under the dotted policy KEY. */
int convert_put(struct converter *converter, const char *key, const struct doc *node);
/* Merges TEXT as if it stood on the line of AT, which may be NULL. */
int convert_put_text(struct converter *converter, const char *key, const struct doc *at, const char *text);

void convert_note(struct converter *converter, const struct doc *at, const char *format, ...) printf_like(3);
int convert_refuse(struct converter *converter, const struct doc *at, const char *cause, const char *remedy);

/* The first member of MAP whose key is not in the space-separated KNOWN, from FROM on; or NULL. */
const struct doc *convert_unknown(struct converter *converter, const struct doc *from, const char *known);
/* Notes each such member. */
void convert_note_unknown(struct converter *converter, const struct doc *map, const char *known);

/* Host patterns into network.allow or network.deny. */
int convert_host(struct converter *converter, const char *key, const struct doc *item);
int convert_hosts(struct converter *converter, const char *key, const struct doc *list);
int convert_open_network(struct converter *converter, const struct doc *at);
/* "git push", or a list of words, into trusted_commands. */
int convert_commands(struct converter *converter, const struct doc *list);
/* A list of names, or a map by name, into mcp_servers. */
int convert_servers(struct converter *converter, const struct doc *servers);

/* Appends the path TEXT, which stands on the line of AT, unless no rule could apply to it. */
int convert_path(struct converter *converter, const struct doc *at, const char *text,
		 struct doc_items *paths);
/* Merges the paths under MAP's MEMBER under the policy's KEY. */
int convert_put_paths(struct converter *converter, const char *key, const struct doc *map,
		      const char *member);
/* The paths under MAP's member KEY. */
int convert_path_list(struct converter *converter, const struct doc *map, const char *key,
		      struct doc_items *paths);

/* The item of RULES, paths or patterns, that is PATH or lies above it; or NULL. */
const struct doc *convert_covering(struct converter *converter, const struct doc_items *rules,
				   const char *path);

/*
 * The source lets WINNERS beat PATHS at any depth, whereas here the most specific rule wins. So this merges
 * under KEY only those of PATHS that no winner covers.
 */
int convert_paths(struct converter *converter, const char *key, const struct doc_items *paths,
		  const struct doc_items *winners);

/* For a source that may read all but what it denies. It comes after those denials. */
int convert_readable_host(struct converter *converter);

/* Write grants that DENIALS beat. With WORKSPACE false, the workspace is writable only if a grant covers it.
 */
int convert_writes(struct converter *converter, const struct doc_items *grants,
		   const struct doc_items *denials, bool workspace);

struct path_lists {
	struct doc_items writable, unwritable, unreadable;
};

/* Claude Code's `permissions`: hosts go into the policy, paths into PATHS, and the rest is noted. */
int convert_permissions(struct converter *converter, const struct doc *permissions, struct path_lists *paths);
