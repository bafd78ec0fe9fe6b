/* The public half of an ssh key whose .pub file is missing. OpenSSH's format has it in the clear, at its
 * head. */
#include <resolv.h>

#include "base/text.h"
#include "spec/settings/judge.h"

#define MAGIC "openssh-key-v1"

bool filter_wants_public_keys(struct filter *filter)
{
	return filter->host->had_agent ||
	       filter->host->variable(filter->host, "SSH_AUTH_SOCK") == SETTINGS_ENTERS;
}

/* A length of four bytes, and then that many. Empty if there are fewer. */
static struct bytes take_string(struct bytes *rest)
{
	uint32_t len = 0;

	if (rest->len < sizeof(len))
		return (struct bytes){ "", 0 };
	memcpy(&len, rest->data, sizeof(len));
	len = ntohl(len);
	struct bytes string = { rest->data + sizeof(len), len <= rest->len - sizeof(len) ? len : 0 };

	*rest = (struct bytes){ string.data + string.len, rest->len - sizeof(len) - string.len };
	return string;
}

static struct bytes public_blob(struct arena *arena, const char *body)
{
	char *raw = arena_alloc(arena, strlen(body) + 1);
	int len = b64_pton(arena_copy(arena, body, strcspn(body, "-")), (unsigned char *)raw, strlen(body));

	if (len < (int)sizeof(MAGIC) || !streq(raw, MAGIC))
		return (struct bytes){ "", 0 };
	struct bytes rest = { raw + sizeof(MAGIC), (size_t)len - sizeof(MAGIC) };

	/* The cipher, the key derivation and its options; then the count of keys, 1. */
	for (int skipped = 0; skipped < 3; skipped++)
		take_string(&rest);
	if (rest.len < 4 || memcmp(rest.data, "\0\0\0\1", 4) != 0)
		return (struct bytes){ "", 0 };
	rest = (struct bytes){ rest.data + 4, rest.len - 4 };
	return take_string(&rest);
}

void filter_key(struct filter *filter)
{
	static const char head[] = "-----BEGIN OPENSSH PRIVATE KEY-----";
	const char *start = strstr(filter->whole.data, head);
	struct bytes blob = public_blob(filter->arena, start ? start + strlen(head) : ""), rest = blob;
	struct bytes type = take_string(&rest);
	char *text = arena_alloc(filter->arena, 2 * blob.len + 8);

	if (type.len && strspn(type.data, LETTERS_AND_DIGITS "-@.") >= type.len &&
	    b64_ntop((const unsigned char *)blob.data, blob.len, text, 2 * blob.len + 8) > 0) {
		fprintf(filter->out, "%.*s %s\n", (int)type.len, type.data, text);
	} else if (!strstr(filter->whole.data, "PRIVATE KEY")) {
		filter_public_keys(filter);
	} else {
		filter_fail(filter, "this private key has no .pub file");
		err_remedy(filter->err, "make one with 'ssh-keygen -y -f KEY > KEY.pub'");
	}
}
