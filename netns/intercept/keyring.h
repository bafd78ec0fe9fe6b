/*
 * The secrets that one request may use. Other runs refresh a login's tokens, and a command's value runs out,
 * so each connection has a copy of its own, which is brought up to date before a request is judged.
 */
#pragma once

#include "netns/intercept/internal.h"

/* The zero value is empty. */
struct keyring {
	struct arena arena;
	struct secrets secrets;
	uint64_t stamp;
};

/* Sets destination->secrets, until the next call. It may wait for a credential's command. */
int keyring_update(struct keyring *keyring, struct destination *destination, struct err *err);
void keyring_free(struct keyring *keyring);
