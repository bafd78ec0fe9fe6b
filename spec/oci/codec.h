/* config.json to and from the model. Unknown properties are ignored; a known one that we cannot honour is an
 * error. */
#pragma once

#include "spec/doc/doc.h"
#include "spec/oci/config.h"

int oci_config_read(struct arena *arena, const char *path, struct oci_config *config, struct err *err);
struct doc *oci_config_to_doc(struct arena *arena, const struct oci_config *config);
