/* Paths as text. Nothing here looks at the file system. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* PATH made absolute against BASE, without ".", "..", or repeated and trailing slashes. */
char *path_absolute(struct arena *arena, const char *base, const char *path);
/* DIR/NAME, with one slash between them. */
char *path_join(struct arena *arena, const char *dir, const char *name);
/* PATH if it is absolute, else BASE/PATH. Unlike path_absolute it keeps "..", which may follow a link. */
const char *path_from(struct arena *arena, const char *base, const char *path);
/* The folder that holds a clean absolute PATH; "/" holds itself. */
char *path_parent(struct arena *arena, const char *path);
/* Whether PATH is DIR or lies below it. Both are clean and absolute. */
bool path_within(const char *path, const char *dir);
/* PATH, which is within the folder FROM, as it is called once that folder is TO. */
const char *path_move(struct arena *arena, const char *path, const char *from, const char *to);
