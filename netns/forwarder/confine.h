/* Takes the forwarder's files, capabilities and all but a few system calls. */
#pragma once

#include "base/err.h"

int confine(struct err *err);
