/* One type for IPv4 and IPv6 addresses, and the classes that the address check tells apart. All is pure. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	ADDRESS_BITS = 128,
	ADDRESS_V4_OFFSET = 96 /* an IPv4 /N is a prefix of 96 + N bits */
};

/* In network order. IPv4 is held as ::ffff:a.b.c.d, so that form is IPv4 everywhere. */
struct address {
	uint8_t bytes[16];
};

struct address address_from_v4(const void *four_bytes);
struct address address_from_v6(const void *sixteen_bytes);
/* Dotted decimal or IPv6, without brackets or a zone. */
bool address_parse(const char *bytes, size_t len, struct address *address);
/* False for another family. PORT may be NULL. */
bool address_from_socket(const struct sockaddr *socket_address, struct address *address, uint16_t *port);
/* As AF_INET or AF_INET6. Returns the length. */
socklen_t address_to_socket(const struct address *address, uint16_t port, struct sockaddr_storage *out);

struct address_text {
	char text[INET6_ADDRSTRLEN];
};

/* Without brackets. */
struct address_text address_format(const struct address *address);

bool address_is_v4(const struct address *address);
bool address_equal(const struct address *a, const struct address *b);
/* ADDRESS with all but its first PREFIX bits cleared. */
struct address address_masked(const struct address *address, unsigned prefix);
bool address_within(const struct address *address, const struct address *base, unsigned prefix);

/* The IPv4 address inside a compatible, translated, NAT64 or 6to4 address; any other is returned as it is. */
struct address address_judged(const struct address *address);

enum address_class {
	ADDRESS_RESERVED, /* unspecified, broadcast, unassigned and the like */
	ADDRESS_LOOPBACK,
	ADDRESS_LINK_LOCAL,
	ADDRESS_METADATA,
	ADDRESS_MULTICAST,
	ADDRESS_PRIVATE,
	ADDRESS_PUBLIC, /* with the documentation ranges and 198.18.0.0/15 */
};

/* The class of address_judged(ADDRESS). */
enum address_class address_classify(const struct address *address);
/* "loopback", "private" and so on. */
const char *address_class_name(enum address_class class);
