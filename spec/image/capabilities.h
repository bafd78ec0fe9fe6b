/* podman's capability sets, and the changes that --cap-add and --cap-drop make to them. */
#pragma once

#include "spec/oci/config.h"

/* Appends each of the comma-separated names in TEXT, as CAP_NAME or ALL. Case and the prefix are free. */
int capabilities_parse(struct arena *arena, const char *text, struct strlist *names, struct err *err);

/* Root holds the defaults and ADD, less DROP. Another user holds only ADD, within that same bound. */
int capabilities_choose(struct arena *arena, const struct strlist *add, const struct strlist *drop, bool root,
			struct oci_capabilities *sets, struct err *err);
