/* ssh's public keys and host certificates, as they are on the wire. All is pure, and points into its input.
 */
#pragma once

#include <string.h>

#include "netns/wire/reader.h"

enum key_family {
	KEY_ED25519,
	KEY_ECDSA,
	KEY_RSA
};

struct key_type {
	const char *name;
	enum key_family family;
	const char *curve;
};

struct ssh_key {
	const struct key_type *type; /* of a certificate: that of the key in it */
	struct reader parts[2];	     /* the point; the curve's name and the point; or e and n */
	bool certified;

	/* The rest is a certificate's. */
	bool for_host; /* and without critical options, of which none is defined for hosts */
	uint64_t valid_from, valid_until;
	struct reader principals, authority, signed_part, signature;
};

/* False for what cannot be a host's key. */
bool ssh_key_parse(struct reader blob, struct ssh_key *key);
/* A certificate counts as the key in it. */
bool ssh_key_same(const struct ssh_key *a, const struct ssh_key *b);
bool ssh_key_has_principal(const struct ssh_key *key, const char *name);

static inline struct reader read_string(struct reader *reader)
{
	return read_counted(reader, 4);
}

static inline bool read_whole(const struct reader *reader)
{
	return !reader->overrun && !reader->left;
}

static inline bool same_bytes(struct reader a, struct reader b)
{
	return a.left == b.left && (!a.left || memcmp(a.at, b.at, a.left) == 0);
}

static inline bool spells(struct reader bytes, const char *text)
{
	return same_bytes(bytes, reader_of(text, strlen(text)));
}
