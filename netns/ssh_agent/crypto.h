/* All that the agent's filter asks of OpenSSL. */
#pragma once

#include "netns/ssh_agent/key.h"

/* Before any other call, so that OpenSSL reads no file. */
bool crypto_prepare(void);

/* SIGNATURE is as on the wire, with its type. */
bool crypto_verify(const struct ssh_key *key, struct reader signature, struct reader data);

/* Whether HASH is that of NAME in a hashed known_hosts. */
bool crypto_name_matches(struct reader salt, struct reader hash, const char *name);

struct fingerprint {
	char text[64];
};

/* As ssh-add -l shows it, but of a whole certificate. */
struct fingerprint crypto_fingerprint(struct reader blob);
