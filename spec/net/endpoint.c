#include "spec/net/endpoint.h"

#include <stdio.h>
#include <string.h>

bool port_parse(const char *bytes, size_t len, uint16_t *port)
{
	unsigned value = 0;

	for (size_t at = 0; at < len; at++) {
		if (bytes[at] < '0' || bytes[at] > '9')
			return false;
		value = value * 10 + (unsigned)(bytes[at] - '0');
		if (value > UINT16_MAX)
			return false;
	}
	*port = (uint16_t)value;
	return value > 0;
}

bool endpoint_parse_host(const char *bytes, size_t len, struct endpoint *endpoint)
{
	endpoint->named = hostname_parse(bytes, len, &endpoint->name);
	if (endpoint->named)
		return true;
	if (len > 2 && bytes[0] == '[' && bytes[len - 1] == ']')
		return memchr(bytes, ':', len) && address_parse(bytes + 1, len - 2, &endpoint->address);
	return address_parse(bytes, len, &endpoint->address);
}

bool endpoint_parse(const char *bytes, size_t len, struct endpoint *endpoint)
{
	*endpoint = (struct endpoint){ 0 };
	if (len == 0)
		return false;

	const char *end = bytes + len, *from = bytes[0] == '[' ? memchr(bytes, ']', len) : bytes;
	const char *colon = from ? memchr(from, ':', (size_t)(end - from)) : NULL;

	if (colon && !port_parse(colon + 1, (size_t)(end - colon - 1), &endpoint->port))
		return false;
	return endpoint_parse_host(bytes, colon ? (size_t)(colon - bytes) : len, endpoint);
}

bool endpoint_same_host(const struct endpoint *a, const struct endpoint *b)
{
	if (a->named != b->named)
		return false;
	return a->named ? hostname_equal(&a->name, &b->name) : address_equal(&a->address, &b->address);
}

struct endpoint_text endpoint_format_host(const struct endpoint *endpoint)
{
	struct endpoint_text out;

	snprintf(out.text, sizeof(out.text), "%s",
		 endpoint->named ? endpoint->name.text : address_format(&endpoint->address).text);
	return out;
}

struct endpoint_text endpoint_format(const struct endpoint *endpoint)
{
	struct endpoint_text out;
	bool brackets = !endpoint->named && !address_is_v4(&endpoint->address);
	char port[8] = "";

	if (endpoint->port)
		snprintf(port, sizeof(port), ":%u", endpoint->port);
	snprintf(out.text, sizeof(out.text), brackets ? "[%s]%s" : "%s%s",
		 endpoint_format_host(endpoint).text, port);
	return out;
}
