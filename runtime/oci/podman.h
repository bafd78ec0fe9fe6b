/* podman 4 copies an image's annotations into the config, where they look like the user's own. */
#pragma once

#include "spec/oci/bundle.h"

/* Whether podman or CRI-O wrote the config. An image can change this mark, but not remove it. */
bool podman_wrote(const struct oci_config *config);

/* Fails if container ID's image, as podman's store has it, carries a hedgerow.* annotation. */
int podman_check_image(const struct bundle *bundle, const char *id, struct err *err);
