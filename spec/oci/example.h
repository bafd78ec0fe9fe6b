/* A config to start from, as `hedgerow-oci spec` writes it. */
#pragma once

#include "spec/oci/config.h"

/* A shell in ./rootfs. With ROOTLESS_AS, a user namespace maps that uid and gid to root. */
struct oci_config oci_example(struct arena *arena, const struct oci_user *rootless_as);
