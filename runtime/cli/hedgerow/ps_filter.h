/* ps --filter. */
#pragma once

#include "runtime/container/store.h"

/* Drops from STATES what FILTERS rule out. As in podman, one value of each key must match, but every label.
 */
int ps_filter(struct arena *arena, const struct pairlist *filters, struct states *states, struct err *err);
