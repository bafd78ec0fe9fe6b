/*
 * Tools drop all of the user's rules over one value that they do not accept, or let a later rule outrank
 * them. So of what a command has done to such files, only what the policy knows to be harmless lasts.
 */
#pragma once

#include "spec/doc/doc.h"
#include "spec/settings/carry.h"

/* Joins CARRY's expressions. The caller frees the result with regfree. */
int harmless_compile(struct arena *arena, const struct carry *carry, regex_t *harmless, struct err *err);

/* In these, a HARMLESS that is NULL stands for every change. PATH is "" for the root. */
const char *harmless_path(struct arena *arena, const regex_t *harmless, const char *path, const char *key);
/* SIGN is "=" for a value, and "+=" for a list's new item. */
bool harmless_value(const regex_t *harmless, const char *path, const char *sign, const struct doc *value);
bool harmless_line(const regex_t *harmless, const char *line);
