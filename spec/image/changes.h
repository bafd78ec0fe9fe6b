/* The config of an imported image. */
#pragma once

#include "spec/image/config.h"

/* Applies one --change: CMD, ENTRYPOINT, ENV, USER, WORKDIR or STOPSIGNAL, then a space or "=" and a value.
 */
int image_config_change(struct arena *arena, struct image_config *config, const char *change,
			struct err *err);

struct bytes image_config_format(struct arena *arena, const struct image_config *config);
