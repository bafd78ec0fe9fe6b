#include "spec/net/upstream.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"
#include "spec/net/percent.h"

enum {
	SOCKS_WORD_MAX = 255
};

static const struct {
	const char *prefix;
	uint16_t port;
} schemes[] = {
	[UPSTREAM_HTTP] = { "http://", 80 },
	[UPSTREAM_HTTPS] = { "https://", 443 },
	[UPSTREAM_SOCKS5H] = { "socks5h://", 1080 },
	[UPSTREAM_SOCKS5] = { "socks5://", 1080 },
};

const char *const upstream_trust_variables[] = { "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS" };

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
		int coded = percent_value(text, strnlen(text, 3));

		out[len++] = (char)(coded < 0 ? *text : coded);
		text += coded < 0 ? 0 : 2;
	}
	if (!memchr(out, ':', len))
		out[len++] = ':';
	out[len] = '\0';
	return !*text && strlen(out) == len;
}

static bool login_fits(const struct upstream *upstream)
{
	size_t user = strcspn(upstream->login, ":");

	return upstream->kind < UPSTREAM_SOCKS5H ||
	       (user <= SOCKS_WORD_MAX && strlen(upstream->login + user) <= SOCKS_WORD_MAX + 1);
}

static bool cut_scheme(char **url, enum upstream_kind *kind)
{
	array_each(scheme, schemes)
		if (strncasecmp(*url, scheme->prefix, strlen(scheme->prefix)) == 0) {
			*url += strlen(scheme->prefix);
			*kind = (enum upstream_kind)(scheme - schemes);
			return true;
		}
	return !strstr(*url, "://");
}

/* Returns what is wrong, or NULL. */
static const char *parse_url(char *url, struct upstream *upstream)
{
	struct in6_addr bytes;

	if (!cut_scheme(&url, &upstream->kind))
		return "its scheme is not supported";
	uint64_t port = schemes[upstream->kind].port;
	char *at = strrchr(url, '@'), *host = at ? at + 1 : url;

	if (at) {
		*at = '\0';
		if (!decode_login(url, upstream->login, sizeof(upstream->login)) || !login_fits(upstream))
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
	return err_remedy(err, "write " UPSTREAM_FORM);
}

struct upstream_text upstream_format(const struct upstream *upstream)
{
	bool six = strchr(upstream->host, ':');
	struct upstream_text out;

	snprintf(out.text, sizeof(out.text), "%s%s%s%s:%u", schemes[upstream->kind].prefix, six ? "[" : "",
		 upstream->host, six ? "]" : "", upstream->port);
	return out;
}

const char *upstream_variable(bool plain, char *(*get)(const char *name))
{
	static const char *const names[][2] = { { "https_proxy", "HTTPS_PROXY" },
						{ "all_proxy", "ALL_PROXY" },
						{ "http_proxy", "HTTP_PROXY" } };

	for (size_t at = 0; at < ARRAY_LEN(names); at++)
		array_each(name, names[plain ? ARRAY_LEN(names) - 1 - at : at]) {
			const char *value = get(*name);

			if (value && *value)
				return *name;
		}
	return NULL;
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
