#include "spec/net/publish.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

/* Ends TEXT at its last SEPARATOR and returns what followed, or NULL. */
static char *cut_last(char *text, char separator)
{
	char *found = strrchr(text, separator);

	if (!found)
		return NULL;
	*found = '\0';
	return found + 1;
}

static bool parse_range(char *text, uint16_t *first, uint16_t *count)
{
	const char *end = cut_last(text, '-');
	uint64_t low, high;

	if (!parse_uint(text, UINT16_MAX, &low) || !parse_uint(end ? end : text, UINT16_MAX, &high) || !low ||
	    high < low)
		return false;
	*first = (uint16_t)low;
	*count = (uint16_t)(high - low + 1);
	return true;
}

static bool parse_address(char *text, struct publish *publish)
{
	bool bracketed = text[0] == '[' && text_ends_with(text, "]");
	int family = bracketed ? AF_INET6 : AF_INET;
	struct in6_addr bytes;

	if (bracketed)
		cut_last(text++, ']');
	return inet_pton(family, text, &bytes) == 1 &&
	       inet_ntop(family, &bytes, publish->address, sizeof(publish->address));
}

/* Returns what is wrong, or NULL. */
static const char *parse_parts(char *text, struct publish *publish)
{
	const char *protocol = cut_last(text, '/');
	char *inside = cut_last(text, ':'), *outside = inside ? cut_last(text, ':') : NULL;
	uint16_t host_count;

	if (protocol && strcasecmp(protocol, "tcp") != 0)
		return "only TCP can be published";
	if (outside && !parse_address(text, publish))
		return "the address is neither IPv4 nor IPv6 in brackets";
	if (!parse_range(inside ? inside : text, &publish->port, &publish->count))
		return "ports run from 1 to 65535";
	if (publish->count > PUBLISH_PORTS_MAX)
		return "at most 1024 ports can be published";
	if (!inside || (outside && (!*outside || streq(outside, "0"))))
		return NULL;
	if (!parse_range(outside ? outside : text, &publish->host_port, &host_count))
		return "ports run from 1 to 65535";
	return host_count == publish->count ? NULL : "the two ranges differ in length";
}

int publish_parse(const char *text, struct publish *publish, struct err *err)
{
	char copy[128];

	*publish = (struct publish){ 0 };
	bool fits = (size_t)snprintf(copy, sizeof(copy), "%s", text) < sizeof(copy);
	const char *fault = fits ? parse_parts(text_trim(copy), publish) : "it is too long";

	if (!fault)
		return 0;
	err_msg(err, EINVAL, "cannot publish '%.128s': %s", text, fault);
	return err_remedy(err, "write [ADDRESS:]HOST_PORT:PORT, as in 8080:3000");
}
