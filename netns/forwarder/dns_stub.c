/* The sandbox's resolver, by UDP and TCP. It answers for our own names, and inquiry.c for hosts'. */
#include <arpa/inet.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "netns/forwarder/inquiry.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "spec/net/synthetic_range.h"

enum {
	TTL_SECONDS = 5,
	QUERIES_PER_TURN = 16,
	EARLY_QUERIES_MAX = 4096, /* more than a socket holds */
	CALLS_MAX = 4096,
};

/* A query, and where its answer goes. */
struct dns_call {
	struct inquiry inquiry;
	struct connection *connection; /* by TCP, until the client leaves */
	int fd;			       /* by UDP; or -1 */
	struct sockaddr_in client;
	struct in_addr resolver;
};

union packet_info {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(struct in_pktinfo))];
};

static struct watch udp;
static size_t call_count;

static void send_datagram(struct dns_call *call, struct iovec part)
{
	union packet_info control = { .space = { 0 } };

	control.header = (struct cmsghdr){ CMSG_LEN(sizeof(struct in_pktinfo)), IPPROTO_IP, IP_PKTINFO };
	((struct in_pktinfo *)CMSG_DATA(&control.header))->ipi_spec_dst = call->resolver;
	sendmsg(call->fd,
		&(struct msghdr){ &call->client, sizeof(call->client), &part, 1, &control, sizeof(control) },
		0);
	if (call->fd != udp.fd)
		close(call->fd);
}

static void on_answer(struct inquiry *inquiry, const struct dns_answer *answer)
{
	static uint8_t out[DNS_ANSWER_MAX];
	auto_free struct dns_call *call = container_of(inquiry, struct dns_call, inquiry);
	size_t len = dns_build_answer(&inquiry->query, answer, call->fd < 0, out);

	call_count--;
	if (call->fd >= 0)
		send_datagram(call, (struct iovec){ out, len });
	if (!call->connection)
		return;
	struct end *client = &call->connection->relay.client;

	call->connection->dns_call = NULL;
	client->broken |= !end_say(client, out, len);
	loop_requeue(&client->watch);
}

/* False if it is a host's name. RECORD is room for what ANSWER points to. */
static bool answer_own(const struct dns_query *query, struct dns_answer *answer, struct endpoint *record)
{
	bool page = streq(query->name.text, GATEWAY_NAME);
	struct address address;

	answer->code = query->fault ?: DNS_NXDOMAIN;
	if (!query->fault && !query->name_ok)
		report_bad_name(query->spelled, query->spelled_len);
	if (!query->name_ok)
		return true;
	if (dns_reverse_address(query, &address) && (*record = synthetic_target(&address, 0)).named) {
		*answer = (struct dns_answer){ .name = &record->name, .ttl = TTL_SECONDS };
	} else if (page || streq(query->name.text, "localhost")) {
		record->address =
			address_from_v4(&(in_addr_t){ inet_addr(page ? GATEWAY_ADDRESS : "127.0.0.1") });
		*answer = (struct dns_answer){ .address = &record->address, .ttl = TTL_SECONDS };
	}
	/* Programs look addresses up in passing, and no rule would help them. */
	return answer->code == DNS_OK || text_ends_with(query->name.text, ".in-addr.arpa") ||
	       text_ends_with(query->name.text, ".ip6.arpa");
}

/* Takes CALL. */
static void take_call(struct dns_call *call)
{
	struct address resolver = address_from_v4(&call->resolver);
	struct dns_answer answer = { 0 };
	struct endpoint record;

	call_count++;
	call->inquiry.done = on_answer;
	if (call->fd >= 0 && call->resolver.s_addr != inet_addr(GATEWAY_ADDRESS)) {
		/* An unconnected socket hears no ICMP, so it gets an answer that says no. */
		report_refusal(AUDIT_CONNECT, &(struct question){ .address = &resolver, .port = 53 },
			       "DNS is answered only at " GATEWAY_ADDRESS, "");
		on_answer(&call->inquiry, &(struct dns_answer){ .code = DNS_REFUSED });
	} else if (answer_own(&call->inquiry.query, &answer, &record)) {
		on_answer(&call->inquiry, &answer);
	} else if (call_count > CALLS_MAX) {
		report_limit("the limit is %d unanswered DNS queries", CALLS_MAX);
		on_answer(&call->inquiry, &(struct dns_answer){ .code = DNS_SERVFAIL });
	} else {
		inquiry_start(&call->inquiry);
	}
}

/* The tripwire is closed before its last answer, so each of its queries has a copy of it. */
static bool serve_datagram(int fd)
{
	union packet_info control;
	struct sockaddr_in client;
	struct iovec part = { peeked, DNS_QUERY_MAX };
	struct msghdr message = { &client, sizeof(client), &part, 1, &control, sizeof(control) };
	ssize_t got = recvmsg(fd, &message, 0);
	auto_free struct dns_call *call = got >= 0 ? calloc(1, sizeof(*call)) : NULL;

	if (!call || !CMSG_FIRSTHDR(&message) ||
	    dns_parse_query(peeked, (size_t)got, &call->inquiry.query) != PARSE_DONE)
		return got >= 0;
	call->fd = fd == udp.fd ? fd : dup(fd);
	call->client = client;
	call->resolver = ((struct in_pktinfo *)CMSG_DATA(&control.header))->ipi_addr;
	take_call(ptr_take(call));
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

int dns_stub_serve(struct connection *connection)
{
	struct end *client = &connection->relay.client;

	if (client->broken || connection->dns_call)
		return client->broken ? -1 : 0;
	ssize_t got = end_peek(client, peeked, DNS_QUERY_MAX + 2);
	auto_free struct dns_call *call = got > 0 ? calloc(1, sizeof(*call)) : NULL;
	size_t used;

	if (!call)
		return got == -EAGAIN ? 0 : -1;
	enum parse result = dns_parse_stream(peeked, (size_t)got, &call->inquiry.query, &used);

	if (result != PARSE_DONE || !end_skip(client, used))
		return result == PARSE_MORE && !client->closing ? 0 : -1;
	call->fd = -1;
	call->connection = connection;
	connection->dns_call = call;
	take_call(ptr_take(call));
	return 1;
}

void dns_stub_cancel(struct connection *connection)
{
	if (connection->dns_call)
		connection->dns_call->connection = NULL;
}
