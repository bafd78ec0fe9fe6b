/* Whose key is this, by ssh's known_hosts? All is pure. */
#pragma once

#include "base/vec.h"
#include "netns/ssh_agent/key.h"

enum known_mark {
	KNOWN_PLAIN,
	KNOWN_AUTHORITY,
	KNOWN_REVOKED
};

struct known_host {
	enum known_mark mark;
	const char *names; /* patterns between commas, or one hashed name */
	struct ssh_key key;
};

struct known_hosts VEC_OF(struct known_host);

/* As ssh does, it passes over the lines that it cannot read. A key without names, as in RevokedHostKeys, is
 * taken only for MARK KNOWN_REVOKED, which then holds for every line. */
void known_hosts_parse(struct arena *arena, const char *text, enum known_mark mark,
		       struct known_hosts *hosts);

/*
 * Adds to VOUCHING the lines that hold KEY, or the authority that certified it for the time NOW. False if
 * either of those keys is revoked, under whatever name.
 */
bool known_hosts_find(struct arena *arena, const struct known_hosts *hosts, const struct ssh_key *key,
		      uint64_t now, struct known_hosts *vouching);

/* Whether that line makes KEY the key of NAME, which is in lower case, at PORT. */
bool known_host_covers(const struct known_host *line, const struct ssh_key *key, const char *name,
		       uint16_t port);
