/* Shuts a worker in before it reads a byte of an archive. */
#pragma once

#include "base/err.h"

/* What a worker that writes a layer may touch. */
struct reach {
	int store;	    /* a descriptor; confine replaces it with a read-only one */
	const char *folder; /* relative to the store */
	int writable;	    /* set by confine: that folder */
};

/*
 * For a worker with an id space. Afterwards it has an empty root, no network, no other process in sight, no
 * terminal and no environment. With REACH it keeps the capabilities to own files, and otherwise none.
 */
int confine(struct reach *reach, struct err *err);
