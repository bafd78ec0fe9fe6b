#include "spec/net/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/vec.h"

#define V4(a, b, c, d, bits) { { [10] = 0xff, 0xff, a, b, c, d } }, (ADDRESS_V4_OFFSET + (bits))
#define V6(bits, ...) { { __VA_ARGS__ } }, bits

static const struct address v4_base = { { [10] = 0xff, 0xff } };

static const struct {
	struct address base;
	unsigned prefix, v4_at;
} embeddings[] = {
	{ V6(96, 0), 12 },			/* compatible */
	{ V6(96, [8] = 0xff, 0xff), 12 },	/* translated */
	{ V6(96, 0x00, 0x64, 0xff, 0x9b), 12 }, /* NAT64 */
	{ V6(16, 0x20, 0x02), 2 },		/* 6to4 */
};

/* The first match counts. */
static const struct {
	struct address base;
	unsigned prefix;
	enum address_class class;
} classes[] = {
	{ V4(169, 254, 169, 254, 32), ADDRESS_METADATA },
	{ V4(100, 100, 100, 200, 32), ADDRESS_METADATA },		  /* Alibaba */
	{ V4(168, 63, 129, 16, 32), ADDRESS_METADATA },			  /* Azure */
	{ V4(192, 0, 0, 192, 32), ADDRESS_METADATA },			  /* Oracle */
	{ V6(64, 0xfd, 0x00, 0x0e, 0xc2), ADDRESS_METADATA },		  /* AWS */
	{ V6(64, 0xfd, 0x20, 0x00, 0xce), ADDRESS_METADATA },		  /* Google */
	{ V6(64, 0xfd, 0x00, 0x00, 0xc1), ADDRESS_METADATA },		  /* Oracle */
	{ V6(120, 0xfd, 0x00, 0x00, 0x42), ADDRESS_METADATA },		  /* Scaleway */
	{ V6(64, 0xfd, 0x00, 0xa9, 0xfe, 0xa9, 0xfe), ADDRESS_METADATA }, /* Akamai */
	{ V4(0, 0, 0, 0, 8), ADDRESS_RESERVED }, /* Linux connects 0.0.0.0 to loopback */
	{ V4(127, 0, 0, 0, 8), ADDRESS_LOOPBACK },
	{ V4(169, 254, 0, 0, 16), ADDRESS_LINK_LOCAL },
	{ V4(192, 0, 0, 0, 24), ADDRESS_RESERVED },
	{ V4(224, 0, 0, 0, 4), ADDRESS_MULTICAST },
	{ V4(240, 0, 0, 0, 4), ADDRESS_RESERVED },
	{ V4(10, 0, 0, 0, 8), ADDRESS_PRIVATE },
	{ V4(100, 64, 0, 0, 10), ADDRESS_PRIVATE },
	{ V4(172, 16, 0, 0, 12), ADDRESS_PRIVATE },
	{ V4(192, 168, 0, 0, 16), ADDRESS_PRIVATE },
	{ V4(0, 0, 0, 0, 0), ADDRESS_PUBLIC },
	{ V6(128, [15] = 1), ADDRESS_LOOPBACK },
	{ V6(10, 0xfe, 0x80), ADDRESS_LINK_LOCAL },
	{ V6(8, 0xff), ADDRESS_MULTICAST },
	{ V6(7, 0xfc), ADDRESS_PRIVATE },
	{ V6(10, 0xfe, 0xc0), ADDRESS_PRIVATE },  /* site-local */
	{ V6(32, 0x20, 0x01), ADDRESS_RESERVED }, /* Teredo, which holds two IPv4 addresses */
	{ V6(3, 0x20), ADDRESS_PUBLIC },
};

struct address address_from_v4(const void *four_bytes)
{
	struct address address = v4_base;

	memcpy(address.bytes + 12, four_bytes, 4);
	return address;
}

struct address address_from_v6(const void *sixteen_bytes)
{
	struct address address;

	memcpy(address.bytes, sixteen_bytes, sizeof(address.bytes));
	return address;
}

bool address_parse(const char *bytes, size_t len, struct address *address)
{
	char text[INET6_ADDRSTRLEN] = "";
	uint8_t raw[16];

	if (len == 0 || len >= sizeof(text) || memchr(bytes, 0, len))
		return false;
	memcpy(text, bytes, len);
	if (inet_pton(AF_INET, text, raw) == 1)
		*address = address_from_v4(raw);
	else if (inet_pton(AF_INET6, text, raw) == 1)
		*address = address_from_v6(raw);
	else
		return false;
	return true;
}

bool address_from_socket(const struct sockaddr *socket_address, struct address *address, uint16_t *port)
{
	const struct sockaddr_in *v4 = (const struct sockaddr_in *)socket_address;
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)socket_address;
	bool is_v4 = socket_address->sa_family == AF_INET;

	if (!is_v4 && socket_address->sa_family != AF_INET6)
		return false;
	*address = is_v4 ? address_from_v4(&v4->sin_addr) : address_from_v6(&v6->sin6_addr);
	if (port)
		*port = ntohs(is_v4 ? v4->sin_port : v6->sin6_port);
	return true;
}

socklen_t address_to_socket(const struct address *address, uint16_t port, struct sockaddr_storage *out)
{
	struct sockaddr_in *v4 = (struct sockaddr_in *)out;
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)out;

	if (address_is_v4(address)) {
		*v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
		memcpy(&v4->sin_addr, address->bytes + 12, 4);
		return sizeof(*v4);
	}
	*v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
	memcpy(&v6->sin6_addr, address->bytes, sizeof(address->bytes));
	return sizeof(*v6);
}

struct address_text address_format(const struct address *address)
{
	struct address_text out = { "" };

	if (address_is_v4(address))
		inet_ntop(AF_INET, address->bytes + 12, out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, address->bytes, out.text, sizeof(out.text));
	return out;
}

bool address_is_v4(const struct address *address)
{
	return address_within(address, &v4_base, ADDRESS_V4_OFFSET);
}

bool address_equal(const struct address *a, const struct address *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct address address_masked(const struct address *address, unsigned prefix)
{
	struct address masked = { { 0 } };

	memcpy(masked.bytes, address->bytes, prefix / 8);
	if (prefix % 8)
		masked.bytes[prefix / 8] = address->bytes[prefix / 8] & (uint8_t)(0xff00 >> prefix % 8);
	return masked;
}

bool address_within(const struct address *address, const struct address *base, unsigned prefix)
{
	struct address masked = address_masked(address, prefix);

	return address_equal(&masked, base);
}

struct address address_judged(const struct address *address)
{
	static const struct address unspecified;

	/* :: and ::1 lie in the compatible range, but have meanings of their own. */
	if (address_within(address, &unspecified, ADDRESS_BITS - 1))
		return *address;
	array_each(form, embeddings)
		if (address_within(address, &form->base, form->prefix))
			return address_from_v4(address->bytes + form->v4_at);
	return *address;
}

enum address_class address_classify(const struct address *address)
{
	struct address judged = address_judged(address);

	array_each(range, classes)
		if (address_within(&judged, &range->base, range->prefix))
			return range->class;
	return ADDRESS_RESERVED;
}

const char *address_class_name(enum address_class class)
{
	static const char *const names[] = {
		[ADDRESS_RESERVED] = "reserved",     [ADDRESS_LOOPBACK] = "loopback",
		[ADDRESS_LINK_LOCAL] = "link-local", [ADDRESS_METADATA] = "cloud metadata",
		[ADDRESS_MULTICAST] = "multicast",   [ADDRESS_PRIVATE] = "private",
		[ADDRESS_PUBLIC] = "public",
	};

	return names[class];
}
