/* Adding to a YAML text that a person wrote, and leaving the rest of it, comments included, as it is. */
#pragma once

#include "spec/doc/doc.h"

/*
 * Appends the items of the list VALUE to the list under the dotted KEY, or sets KEY to a scalar VALUE. Maps
 * on the way are created, and null or false gives way. The result is read back, and anything but the intended
 * change is an error, which leaves *TEXT alone. NAME is for messages.
 */
int yaml_edit_add(struct arena *arena, const char *name, struct bytes *text, const char *key,
		  const struct doc *value, struct err *err);

/* Likewise turns the list under the top-level KEY into a map, whose one MEMBER is that list. */
int yaml_edit_nest(struct arena *arena, const char *name, struct bytes *text, const char *key,
		   const char *member, struct err *err);
