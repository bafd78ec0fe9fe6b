/*
 * The secrets that one request may use. Other runs refresh a login's tokens, and a command's value runs out,
 * so each connection has a copy of its own, which is brought up to date before a request is judged.
 */
#pragma once

#include "netns/intercept/internal.h"

/* Requests under way share it, and each keeps the one that it began with. */
struct keyring {
	struct arena arena;
	struct secrets secrets;
	uint64_t stamp;
	unsigned users;
};

/*
 * Replaces *KEYRING, which may be NULL, if it is out of date, and points destination->secrets into it. It may
 * wait for a credential's command.
 */
int keyring_update(struct keyring **keyring, struct destination *destination, struct err *err);
/* Both take NULL. */
struct keyring *keyring_share(struct keyring *keyring);
void keyring_drop(struct keyring **keyring);
