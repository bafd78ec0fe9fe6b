/* DNS messages, as the stub reads and answers them. */
#pragma once

#include "netns/wire/reader.h"
#include "spec/net/address.h"
#include "spec/net/hostname.h"

enum {
	DNS_TYPE_A = 1,
	DNS_TYPE_CNAME = 5,
	DNS_TYPE_PTR = 12,
	DNS_TYPE_MX = 15,
	DNS_TYPE_TXT = 16,
	DNS_TYPE_AAAA = 28,
	DNS_TYPE_SRV = 33,
	DNS_QUERY_MAX = 1232, /* over TCP, without the length in front */
	DNS_DATAGRAM_MAX = 512,
	DNS_MESSAGE_MAX = 65535,
	DNS_ANSWER_MAX = DNS_MESSAGE_MAX + 2,
};

enum dns_code {
	DNS_OK,
	DNS_FORMERR,
	DNS_SERVFAIL,
	DNS_NXDOMAIN,
	DNS_NOTIMP,
	DNS_REFUSED
};

struct dns_query {
	uint16_t id, flags, type;
	enum dns_code fault; /* if set, answer with it and read nothing below */
	bool name_ok;	     /* `name` is set; otherwise refuse, and log `spelled` with text_escape */
	struct hostname name;
	char spelled[256]; /* the labels as sent, joined by dots */
	size_t spelled_len;
	uint8_t question[259]; /* for the answer to repeat, since clients check its letter case */
	size_t question_len;
};

/* One datagram. PARSE_BAD: too short or not a query, so send nothing back. Never PARSE_MORE. */
enum parse dns_parse_query(const void *bytes, size_t len, struct dns_query *query);
/* The first message of a TCP stream, which takes USED bytes of it. */
enum parse dns_parse_stream(const void *bytes, size_t len, struct dns_query *query, size_t *used);

/* Whether the query is for the name of an IPv4 address, d.c.b.a.in-addr.arpa. */
bool dns_reverse_address(const struct dns_query *query, struct address *address);

/* Whether records of TYPE are fetched from the host's resolver. */
bool dns_is_fetched(uint16_t type);

/*
 * The host that NAME belongs to, if NAME is that of a well-known service, as in _mongodb._tcp.HOST. With any
 * other labels in front, a query would carry words of the sandbox's choice out.
 */
bool dns_service_host(const struct hostname *name, struct hostname *host);

/* A record is sent only if it is of the type asked for. A negative answer has no SOA, so it is not cached. */
struct dns_answer {
	enum dns_code code;
	const struct address *address; /* A or AAAA; or NULL */
	const struct hostname *name;   /* PTR; or NULL */
	uint32_t ttl;
	struct reader fetched; /* for a type that is fetched, the resolver's whole message */
};

/*
 * Returns the length. With STREAM, the message has its TCP length in front. One that lacks room for a record
 * is marked as truncated. Of a fetched message only the answers of the type asked for are copied, under the
 * name asked for; a malformed one gives SERVFAIL.
 */
size_t dns_build_answer(const struct dns_query *query, const struct dns_answer *answer, bool stream,
			uint8_t out[DNS_ANSWER_MAX]);
