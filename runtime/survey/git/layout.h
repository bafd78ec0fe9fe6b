/* Finding the parts of a repository, as the sandbox will see them. */
#pragma once

#include "runtime/survey/git/git.h"

const char *layout_below(struct git_survey *git, const char *folder, const char *name);
bool layout_is_writable(const struct git_survey *git, const char *path);
/* The link-free path of what PATH leads to, if that is of KIND; or NULL. */
const char *layout_find(struct git_survey *git, const char *path, enum path_kind kind);
bool layout_is_plain_folder(struct git_survey *git, const char *path);
/* The shared folder of the linked worktree whose own git folder is DIR; or NULL. */
const char *layout_common_dir(struct git_survey *git, const char *dir);
/* The checkout that DIR says it belongs to, or NULL. */
const char *layout_named_checkout(struct git_survey *git, const char *dir);
