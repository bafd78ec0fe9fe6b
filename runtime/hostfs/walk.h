/* One walk of the host's folders for any number of patterns. It follows no link. */
#pragma once

#include "spec/paths/pattern.h"
#include "spec/paths/view.h"

struct walk_match {
	const void *owner; /* the pattern's */
	const char *path;  /* good until the callback returns */
	enum path_kind kind;
	bool unread; /* not a match, but a folder that cannot be read and may hold some */
	bool detour; /* not a match, but a link in place of a folder that the pattern names */
};

typedef int walk_found(void *context, const struct walk_match *match);

/* ROOT is the patterns' state at "/". Only folders that can hold a match are read. FOUND's error ends it. */
int walk_patterns(const struct pattern_state *root, walk_found *found, void *context);
