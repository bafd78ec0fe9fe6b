#include "netns/gateway/packet.h"

#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <string.h>

#include "netns/gateway/link.h"
#include "netns/wire/reader.h"

enum {
	ICMP_HEADER = 8,
	QUOTED_MAX = 128,
};

/* These return the transport's protocol, or -1. */
static int read_ipv4(struct reader *reader, struct packet *packet)
{
	struct reader part = read_part(reader, sizeof(struct iphdr));
	struct iphdr header;

	if (part.overrun)
		return -1;
	memcpy(&header, part.at, sizeof(header));
	packet->ip_len = (size_t)header.ihl * 4;
	if (header.version != 4 || packet->ip_len < sizeof(header) || ntohs(header.frag_off) & IP_OFFMASK ||
	    header.daddr == INADDR_BROADCAST)
		return -1;
	read_part(reader, packet->ip_len - sizeof(header));
	packet->from.address = address_from_v4(&header.saddr);
	packet->to.address = address_from_v4(&header.daddr);
	return header.protocol;
}

static int read_ipv6(struct reader *reader, struct packet *packet)
{
	struct reader part = read_part(reader, sizeof(struct ip6_hdr));
	struct ip6_hdr header;

	if (part.overrun)
		return -1;
	memcpy(&header, part.at, sizeof(header));
	packet->ip_len = sizeof(header);
	packet->from.address = address_from_v6(&header.ip6_src);
	packet->to.address = address_from_v6(&header.ip6_dst);
	return address_is_v4(&packet->from.address) || address_is_v4(&packet->to.address) ? -1
											  : header.ip6_nxt;
}

static bool read_syn(struct reader *reader, struct packet *packet)
{
	packet->sequence = read_uint(reader, 4);
	read_part(reader, 4);
	packet->tcp_len = (size_t)(read_uint(reader, 1) >> 4) * 4;
	uint32_t flags = read_uint(reader, 1);

	if (packet->tcp_len < sizeof(struct tcphdr))
		return false;
	read_part(reader, packet->tcp_len - 14);
	return (flags & (TH_SYN | TH_ACK | TH_RST)) == TH_SYN;
}

static bool read_transport(struct reader *reader, int protocol, struct packet *packet)
{
	if (protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6) {
		packet->kind = PACKET_PING;
		return read_uint(reader, 1) == (protocol == IPPROTO_ICMP ? ICMP_ECHO : ICMP6_ECHO_REQUEST);
	}
	packet->kind = PACKET_OTHER;
	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)
		return true;
	packet->kind = protocol == IPPROTO_TCP ? PACKET_SYN : PACKET_UDP;
	packet->from.port = (uint16_t)read_uint(reader, 2);
	packet->to.port = (uint16_t)read_uint(reader, 2);
	return protocol == IPPROTO_UDP || read_syn(reader, packet);
}

bool packet_parse(const void *bytes, size_t len, struct packet *packet)
{
	struct reader reader = reader_of(bytes, len);

	*packet = (struct packet){ .bytes = bytes, .len = len };
	int protocol =
		len && packet->bytes[0] >> 4 == 6 ? read_ipv6(&reader, packet) : read_ipv4(&reader, packet);

	return protocol >= 0 && read_transport(&reader, protocol, packet) && !reader.overrun &&
	       address_classify(&packet->to.address) != ADDRESS_MULTICAST;
}

static uint32_t add_words(uint32_t sum, const uint8_t *bytes, size_t len)
{
	for (size_t at = 0; at < len; at++)
		sum += (uint32_t)bytes[at] << (at % 2 ? 0 : 8);
	return sum;
}

/* Writes the checksum of the LEN BYTES, and of what is in SUM, at FIELD among them. */
static void put_checksum(uint8_t *bytes, size_t len, size_t field, uint32_t sum)
{
	bytes[field] = bytes[field + 1] = 0;
	for (sum = add_words(sum, bytes, len); sum >> 16;)
		sum = (sum & 0xffff) + (sum >> 16);
	bytes[field] = (uint8_t)(~sum >> 8);
	bytes[field + 1] = (uint8_t)~sum;
}

static size_t put_ip_header(uint8_t *out, const struct address *from, const struct address *to,
			    uint8_t protocol, size_t len)
{
	struct iphdr four = { .version = 4, .ihl = 5, .ttl = OWN_HOP_LIMIT, .protocol = protocol };
	struct ip6_hdr six = { .ip6_flow = htonl(6u << 28) };

	if (address_is_v4(to)) {
		four.tot_len = htons((uint16_t)(sizeof(four) + len));
		memcpy(&four.saddr, from->bytes + ADDRESS_V4_OFFSET / 8, sizeof(four.saddr));
		memcpy(&four.daddr, to->bytes + ADDRESS_V4_OFFSET / 8, sizeof(four.daddr));
		put_checksum(memcpy(out, &four, sizeof(four)), sizeof(four), offsetof(struct iphdr, check),
			     0);
		return sizeof(four);
	}
	six.ip6_plen = htons((uint16_t)len);
	six.ip6_nxt = protocol;
	six.ip6_hlim = OWN_HOP_LIMIT;
	memcpy(&six.ip6_src, from->bytes, sizeof(six.ip6_src));
	memcpy(&six.ip6_dst, to->bytes, sizeof(six.ip6_dst));
	memcpy(out, &six, sizeof(six));
	return sizeof(six);
}

/* The ::ffff: in front of an IPv4 address adds nothing to a one's complement sum. */
static size_t build(uint8_t *out, const struct address *from, const struct address *to, uint8_t protocol,
		    const void *payload, size_t len)
{
	size_t header = put_ip_header(out, from, to, protocol, len);
	uint32_t pseudo = add_words(add_words(protocol + (uint32_t)len, from->bytes, 16), to->bytes, 16);

	put_checksum(memcpy(out + header, payload, len), len,
		     protocol == IPPROTO_TCP ? offsetof(struct tcphdr, check)
					     : offsetof(struct icmphdr, checksum),
		     protocol == IPPROTO_ICMP ? 0 : pseudo);
	return header + len;
}

size_t packet_build_replay(const struct packet *syn, uint8_t out[PACKET_MAX])
{
	return build(out, &syn->from.address, &syn->to.address, IPPROTO_TCP, syn->bytes + syn->ip_len,
		     syn->tcp_len);
}

static size_t build_reset(const struct packet *syn, uint8_t *out)
{
	struct tcphdr seen, reset = { 0 };

	memcpy(&seen, syn->bytes + syn->ip_len, sizeof(seen));
	reset.th_sport = seen.th_dport;
	reset.th_dport = seen.th_sport;
	reset.th_ack = htonl(syn->sequence + 1);
	reset.th_off = sizeof(reset) / 4;
	reset.th_flags = TH_RST | TH_ACK;
	return build(out, &syn->to.address, &syn->from.address, IPPROTO_TCP, &reset, sizeof(reset));
}

static uint8_t unreachable(int code, bool four)
{
	if (code == ECONNREFUSED)
		return four ? ICMP_PORT_UNREACH : ICMP6_DST_UNREACH_NOPORT;
	if (code == ENETUNREACH)
		return four ? ICMP_NET_UNREACH : ICMP6_DST_UNREACH_NOROUTE;
	return four ? ICMP_HOST_UNREACH : ICMP6_DST_UNREACH_ADDR;
}

size_t packet_build_refusal(const struct packet *packet, int code, uint8_t out[PACKET_MAX])
{
	bool four = address_is_v4(&packet->to.address);
	size_t quoted = packet->len < QUOTED_MAX ? packet->len : QUOTED_MAX;
	uint8_t message[ICMP_HEADER + QUOTED_MAX] = { four ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH,
						      unreachable(code, four) };

	if (packet->kind == PACKET_SYN && code == ECONNREFUSED)
		return build_reset(packet, out);
	memcpy(message + ICMP_HEADER, packet->bytes, quoted);
	return build(out, &packet->to.address, &packet->from.address, four ? IPPROTO_ICMP : IPPROTO_ICMPV6,
		     message, ICMP_HEADER + quoted);
}
