#include "netns/ssh_agent/key.h"

#include "base/vec.h"

enum {
	CERTIFICATE_OF_HOST = 2
};

static const struct key_type types[] = {
	{ "ssh-ed25519", KEY_ED25519 },
	{ "ecdsa-sha2-nistp256", KEY_ECDSA, "P-256" },
	{ "ecdsa-sha2-nistp384", KEY_ECDSA, "P-384" },
	{ "ecdsa-sha2-nistp521", KEY_ECDSA, "P-521" },
	{ "ssh-rsa", KEY_RSA },
};

static void read_type(struct reader *blob, struct ssh_key *key)
{
	struct reader name = read_string(blob);

	array_each(type, types) {
		struct reader rest = name;

		if (!spells(read_part(&rest, strlen(type->name)), type->name))
			continue;
		key->certified = spells(rest, "-cert-v01@openssh.com");
		key->type = key->certified || !rest.left ? type : NULL;
	}
}

static uint64_t read_long(struct reader *reader)
{
	uint64_t high = read_uint(reader, 4);

	return high << 32 | read_uint(reader, 4);
}

static void read_certificate(struct reader *blob, const uint8_t *start, struct ssh_key *key)
{
	read_long(blob); /* the serial number */
	key->for_host = read_uint(blob, 4) == CERTIFICATE_OF_HOST;
	read_string(blob); /* the label */
	key->principals = read_string(blob);
	key->valid_from = read_long(blob);
	key->valid_until = read_long(blob);
	key->for_host &= !read_string(blob).left;
	read_string(blob); /* extensions */
	read_string(blob); /* reserved */
	key->authority = read_string(blob);
	key->signed_part = reader_of(start, (size_t)(blob->at - start));
	key->signature = read_string(blob);
}

bool ssh_key_parse(struct reader blob, struct ssh_key *key)
{
	const uint8_t *start = blob.at;

	*key = (struct ssh_key){ 0 };
	read_type(&blob, key);
	if (!key->type)
		return false;
	if (key->certified)
		read_string(&blob); /* the nonce */
	key->parts[0] = read_string(&blob);
	if (key->type->family != KEY_ED25519)
		key->parts[1] = read_string(&blob);
	if (key->certified)
		read_certificate(&blob, start, key);
	return read_whole(&blob);
}

bool ssh_key_same(const struct ssh_key *a, const struct ssh_key *b)
{
	return a->type == b->type && same_bytes(a->parts[0], b->parts[0]) &&
	       same_bytes(a->parts[1], b->parts[1]);
}

bool ssh_key_has_principal(const struct ssh_key *key, const char *name)
{
	for (struct reader rest = key->principals; rest.left;)
		if (spells(read_string(&rest), name))
			return true;
	return false;
}
