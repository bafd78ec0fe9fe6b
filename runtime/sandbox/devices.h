/* Device nodes under the new root. */
#pragma once

#include "base/err.h"

/* An O_PATH descriptor for the host's null device, checked to be that. */
int device_open_null(struct err *err);
