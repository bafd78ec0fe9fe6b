/* Answers the sandbox's queries from the rules alone. No query goes any further. */
#include <arpa/inet.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/wire/dns.h"
#include "spec/net/synthetic_range.h"

enum {
	TTL_SECONDS = 5,
	QUERIES_PER_TURN = 16,
	EARLY_QUERIES_MAX = 4096, /* more than a socket holds */
};

/* An answer, with room for what it points to. */
struct reply {
	struct dns_answer answer;
	struct endpoint record;
};

static struct watch udp;

static enum dns_code answer_reverse(const struct address *address, struct reply *reply)
{
	reply->record = synthetic_target(address, 0);
	reply->answer.name = reply->record.named ? &reply->record.name : NULL;
	return reply->record.named ? DNS_OK : DNS_NXDOMAIN;
}

static enum dns_code answer_name(const struct dns_query *query, struct reply *reply)
{
	struct question question = { .name = &query->name };
	struct decision decision = rules_decide(&question);

	if (!decision.allow && !ask_applies(&question)) {
		report_decision(AUDIT_DNS, &decision, &question);
		return DNS_NXDOMAIN;
	}
	if (query->type != DNS_TYPE_A)
		return DNS_OK;
	int assigned = synthetic_assign(&query->name, &reply->record.address);

	if (assigned < 0) {
		report_limit("every synthetic address is taken; the limit is %d names, or the range's size",
			     SYNTHETIC_MAX);
		return DNS_SERVFAIL;
	}
	if (assigned && decision.allow)
		report_decision(AUDIT_DNS, &decision, &question);
	/* A client that asks again would see a host's new address, were it outside. */
	lookup_forget(&(struct endpoint){ .named = true, .name = query->name });
	reply->answer.address = &reply->record.address;
	return DNS_OK;
}

static enum dns_code answer_query(const struct dns_query *query, struct reply *reply)
{
	struct address address;

	if (query->fault)
		return query->fault;
	if (!query->name_ok) {
		report_bad_name(query->spelled, query->spelled_len);
		return DNS_NXDOMAIN;
	}
	/* Programs look addresses up in passing, and no rule would help them. */
	if (dns_reverse_address(query, &address))
		return answer_reverse(&address, reply);
	if (text_ends_with(query->name.text, ".in-addr.arpa") ||
	    text_ends_with(query->name.text, ".ip6.arpa"))
		return DNS_NXDOMAIN;
	bool page = streq(query->name.text, GATEWAY_NAME);

	if (!page && !streq(query->name.text, "localhost"))
		return answer_name(query, reply);
	reply->record.address =
		address_from_v4(&(in_addr_t){ inet_addr(page ? GATEWAY_ADDRESS : "127.0.0.1") });
	reply->answer.address = &reply->record.address;
	return DNS_OK;
}

static size_t build(const struct dns_query *query, bool stream, uint8_t out[DNS_ANSWER_MAX])
{
	struct reply reply = { .answer.ttl = TTL_SECONDS };

	reply.answer.code = answer_query(query, &reply);
	return dns_build_answer(query, &reply.answer, stream, out);
}

/* An unconnected socket hears no ICMP, so a query to another resolver gets an answer that says no. */
static size_t build_refusal(const struct dns_query *query, struct in_addr resolver,
			    uint8_t out[DNS_ANSWER_MAX])
{
	struct address address = address_from_v4(&resolver);

	report_refusal(AUDIT_CONNECT, &(struct question){ .address = &address, .port = 53 },
		       "DNS is answered only at " GATEWAY_ADDRESS, "");
	return dns_build_answer(query, &(struct dns_answer){ .code = DNS_REFUSED }, false, out);
}

static bool serve_datagram(int fd)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(struct in_pktinfo))];
	} control;
	struct sockaddr_in client;
	struct iovec part = { peeked, DNS_QUERY_MAX };
	struct msghdr message = { &client, sizeof(client), &part, 1, &control, sizeof(control) };
	struct in_pktinfo *addresses = (struct in_pktinfo *)CMSG_DATA(&control.header);
	ssize_t got = recvmsg(fd, &message, 0);
	uint8_t out[DNS_ANSWER_MAX];
	struct dns_query query;

	if (got < 0 || !CMSG_FIRSTHDR(&message) || dns_parse_query(peeked, (size_t)got, &query) != PARSE_DONE)
		return got >= 0;
	bool ours = addresses->ipi_addr.s_addr == inet_addr(GATEWAY_ADDRESS);

	part = (struct iovec){ out, ours ? build(&query, false, out)
					 : build_refusal(&query, addresses->ipi_addr, out) };
	*addresses = (struct in_pktinfo){ .ipi_spec_dst = addresses->ipi_addr };
	sendmsg(fd, &message, 0);
	return true;
}

static void on_datagram(struct watch *watch, uint32_t events)
{
	(void)events;
	for (int count = 0; count < QUERIES_PER_TURN && serve_datagram(watch->fd); count++)
		;
}

int dns_stub_start(int fd)
{
	return loop_add(&udp, fd, EPOLLIN, on_datagram);
}

void dns_stub_catch_up(int fd)
{
	for (int count = 0; fd >= 0 && count < EARLY_QUERIES_MAX && serve_datagram(fd); count++)
		;
	fd_close(&fd);
}

int dns_stub_serve(struct end *client)
{
	ssize_t got = end_peek(client, peeked, DNS_QUERY_MAX + 2);
	uint8_t out[DNS_ANSWER_MAX];
	struct dns_query query;
	size_t used;

	if (got <= 0)
		return got == -EAGAIN ? 0 : -1;
	enum parse result = dns_parse_stream(peeked, (size_t)got, &query, &used);

	if (result != PARSE_DONE)
		return result == PARSE_MORE && !client->closing ? 0 : -1;
	return end_skip(client, used) && end_say(client, out, build(&query, true, out)) ? 1 : -1;
}
