/* Who the user is, and where hedgerow keeps their things. No sandbox sees any of these folders. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

enum user_dir {
	USER_DIR_RUNTIME, /* gone at reboot: $XDG_RUNTIME_DIR/hedgerow, or /tmp/hedgerow-UID; root:
			     /run/hedgerow */
	USER_DIR_DATA,	  /* images, homes, changes: $XDG_DATA_HOME/hedgerow; root: /var/lib/hedgerow */
};

/* Whether we are the machine's root, as opposed to uid 0 of some user namespace. */
bool user_is_real_root(void);

/* $HOME, or the account's home folder, or "/". */
const char *user_home(struct arena *arena);

/* Touches nothing. */
const char *user_dir_path(struct arena *arena, enum user_dir which);

/* Creates the folder if need be, checks that only the user can write to it, and returns a descriptor. */
int user_dir_open(enum user_dir which, struct err *err);
