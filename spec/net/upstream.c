#include "spec/net/upstream.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

enum {
	DEFAULT_PORT = 80
};

static const char host_bytes[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

/* Cuts ":PORT" and any brackets off *TEXT. *PORT is kept if there is none. */
static bool split_port(char **text, uint64_t *port)
{
	char *colon = strrchr(*text, ':'), *bracket = strchr(*text, ']');

	if (**text == '[' && bracket && (!bracket[1] || bracket + 1 == colon)) {
		*bracket = '\0';
		++*text;
		colon = colon > bracket ? colon : NULL;
	} else if (colon != strchr(*text, ':')) {
		colon = NULL;
	}
	if (!colon)
		return true;
	*colon = '\0';
	return parse_uint(colon + 1, UINT16_MAX, port) && *port;
}

static bool decode_login(const char *text, char *out, size_t size)
{
	size_t len = 0;

	for (; *text && len + 2 < size; text++) {
		if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
			out[len++] = (char)strtoul((char[]){ text[1], text[2], '\0' }, NULL, 16);
			text += 2;
		} else {
			out[len++] = *text;
		}
	}
	if (!memchr(out, ':', len))
		out[len++] = ':';
	out[len] = '\0';
	return !*text && strlen(out) == len;
}

/* Returns what is wrong, or NULL. */
static const char *parse_url(char *url, struct upstream *upstream)
{
	uint64_t port = DEFAULT_PORT;
	struct in6_addr bytes;

	if (strncasecmp(url, "http://", 7) == 0)
		url += 7;
	else if (strstr(url, "://"))
		return "only http:// proxies are supported";
	char *at = strrchr(url, '@'), *host = at ? at + 1 : url;

	if (at) {
		*at = '\0';
		if (!decode_login(url, upstream->login, sizeof(upstream->login)))
			return "its login is too long, or holds a NUL";
	}
	if (text_ends_with(host, "/"))
		host[strlen(host) - 1] = '\0';
	if (!split_port(&host, &port))
		return "its port is not a number from 1 to 65535";
	if (!*host || strlen(host) >= sizeof(upstream->host) ||
	    (host[strspn(host, host_bytes)] && inet_pton(AF_INET6, host, &bytes) != 1))
		return "its host is neither a name nor an address";
	snprintf(upstream->host, sizeof(upstream->host), "%s", host);
	upstream->port = (uint16_t)port;
	return NULL;
}

int upstream_parse(const char *url, struct upstream *upstream, struct err *err)
{
	char copy[2048];

	*upstream = (struct upstream){ 0 };
	bool fits = (size_t)snprintf(copy, sizeof(copy), "%s", url) < sizeof(copy);
	const char *fault = fits ? parse_url(text_trim(copy), upstream) : "it is too long";

	if (!fault)
		return 0;
	err_msg(err, EINVAL, "cannot use the proxy's URL: %s", fault);
	return err_remedy(err, "write http://[USER:PASSWORD@]HOST:PORT");
}

struct upstream_text upstream_format(const struct upstream *upstream)
{
	bool six = strchr(upstream->host, ':');
	struct upstream_text out;

	snprintf(out.text, sizeof(out.text), "http://%s%s%s:%u", six ? "[" : "", upstream->host,
		 six ? "]" : "", upstream->port);
	return out;
}

static bool range_covers(char *item, int family, const uint8_t *address)
{
	uint64_t bits = family == AF_INET ? 32 : 128;
	char *slash = strchr(item, '/');
	uint8_t base[16];

	if (slash)
		*slash = '\0';
	if (inet_pton(family, item, base) != 1 || (slash && !parse_uint(slash + 1, bits, &bits)))
		return false;
	for (unsigned bit = 0; bit < bits; bit++)
		if ((base[bit / 8] ^ address[bit / 8]) & 0x80 >> bit % 8)
			return false;
	return true;
}

static bool domain_covers(const char *item, const char *host)
{
	item += strspn(item, "*.");
	size_t len = strlen(item) - text_ends_with(item, "."), host_len = strlen(host);

	return len && len <= host_len && strncasecmp(host + host_len - len, item, len) == 0 &&
	       (len == host_len || host[host_len - len - 1] == '.');
}

static bool item_covers(char *item, const char *host, uint16_t port)
{
	int family = strchr(host, ':') ? AF_INET6 : AF_INET;
	uint64_t only = port;
	uint8_t address[16];

	if (!split_port(&item, &only) || only != port)
		return false;
	if (streq(item, "*"))
		return true;
	return inet_pton(family, host, address) == 1 ? range_covers(item, family, address)
						     : domain_covers(item, host);
}

bool upstream_bypassed(const char *no_proxy, const char *host, uint16_t port)
{
	static const char separators[] = ", \t\r\n";

	while (no_proxy && *(no_proxy += strspn(no_proxy, separators))) {
		size_t len = strcspn(no_proxy, separators);
		char item[280];

		snprintf(item, sizeof(item), "%.*s", (int)len, no_proxy);
		if (len < sizeof(item) && item_covers(item, host, port))
			return true;
		no_proxy += len;
	}
	return false;
}
