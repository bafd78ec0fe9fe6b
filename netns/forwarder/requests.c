/*
 * The name check for each request of a cleartext HTTP/1 connection. It reads the bytes as the relay copies
 * them, so it costs no system call, and lets long bodies go by splice.
 */
#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/wire/http_flow.h"
#include "netns/wire/http_text.h"

/* What the flow has yet to take. */
struct backlog {
	char *bytes;
	size_t len;
};

struct requests {
	struct screen screen; /* first, so that it leads here */
	struct connection *connection;
	struct http_flow flow;
	struct backlog up, down;
	size_t passed;	       /* so much of the first head has gone ahead */
	struct endpoint other; /* the last host but the target that the audit log was told of */
	unsigned refusal;      /* the status that follows the answers that are due */
	const char *why;
	bool cut;
};

void requests_cancel(struct connection *connection)
{
	auto_free struct requests *requests = ptr_take(connection->requests);

	connection->relay.up.screen = connection->relay.down.screen = NULL;
	if (requests) {
		free(requests->up.bytes);
		free(requests->down.bytes);
	}
}

static bool backlog_add(struct backlog *backlog, struct bytes more)
{
	char *grown = more.len ? realloc(backlog->bytes, backlog->len + more.len) : NULL;

	if (!grown)
		return more.len == 0;
	memcpy(grown + backlog->len, more.data, more.len);
	*backlog = (struct backlog){ grown, backlog->len + more.len };
	return true;
}

/* Empties BACKLOG. The result is good until the next call. */
static struct bytes backlog_join(struct backlog *backlog, struct bytes fresh)
{
	static char joined[HTTP_HEAD_MAX + 2 * COPY_MAX];
	auto_free char *old = ptr_take(backlog->bytes);
	size_t len = backlog->len;

	if (!old)
		return fresh;
	backlog->len = 0;
	memcpy(mempcpy(joined, old, len), fresh.data, fresh.len);
	return (struct bytes){ joined, len + fresh.len };
}

static bool refuse(struct requests *requests, unsigned status, const char *why)
{
	requests->refusal = status;
	requests->why = why;
	return false;
}

static void refuse_malformed(struct requests *requests)
{
	struct question question = question_about(&requests->connection->target);

	refuse(requests, 400, "an HTTP request is malformed, ambiguous or too long");
	report_refusal(AUDIT_CONNECT, &question, requests->why, "");
}

static bool host_passes(struct requests *requests, const struct endpoint *host)
{
	if (endpoint_same_host(host, &requests->connection->target))
		return true;
	if (!name_check_host(requests->connection, *host, !endpoint_same_host(host, &requests->other)))
		return refuse(requests, 403, "it named a refused host");
	requests->other = *host;
	return true;
}

/* HTTP/2 would hide the hosts. With the offer blanked the server stays with HTTP/1, and gRPC makes none. */
static void admit(struct requests *requests, struct http_head *head)
{
	if (requests->flow.bars_http2 && http_lists(head->upgrade, "h2c")) {
		memset((char *)head->upgrade.data, ' ', head->upgrade.len);
		head->upgrade.len = 0;
	}
	http_flow_admit(&requests->flow, head);
}

/* A proxy's client may ask for any server, but this connection leads to one. */
static bool head_passes(struct requests *requests, const struct http_head *head)
{
	struct connection *connection = requests->connection;

	if (http_flow_is_answered(&requests->flow))
		connection->named_count = 0;
	if ((head->has_host && !host_passes(requests, &head->host)) ||
	    (head->form != HTTP_ORIGIN && !host_passes(requests, &head->target)))
		return false;
	if (connection->entrance == ENTRANCE_HTTP && head->form != HTTP_ORIGIN &&
	    (head->target.port != connection->target.port ||
	     !(endpoint_same_host(&head->target, &connection->target) ||
	       search_leads_to(&head->target, &connection->target))))
		return refuse(requests, 421, "another server needs another connection");
	return true;
}

static struct bytes screen_requests(struct requests *requests, struct bytes fresh)
{
	struct bytes all = backlog_join(&requests->up, fresh), rest = all;
	struct http_head head;
	enum flow_stop stop;

	requests->connection->relay.up.paused = false;
	if (requests->refusal)
		return (struct bytes){ all.data };
	while ((stop = http_flow_read_requests(&requests->flow, &rest, &head)) == FLOW_HEAD &&
	       head_passes(requests, &head)) {
		admit(requests, &head);
		rest = http_skip(rest, head.len);
	}
	if (stop == FLOW_BAD_HEAD || stop == FLOW_BAD_BODY)
		refuse_malformed(requests);
	if (stop == FLOW_BAD_BODY || (!requests->refusal && !backlog_add(&requests->up, rest))) {
		requests->cut = requests->connection->relay.up.paused = true;
		return (struct bytes){ all.data };
	}
	/* After a refusal too: were the client's end passed on, the server might close before our answer. */
	requests->connection->relay.up.paused = stop != FLOW_MORE;
	all.len -= rest.len;

	size_t ahead = requests->passed < all.len ? requests->passed : all.len;

	requests->passed -= ahead;
	return http_skip(all, ahead);
}

static struct bytes screen(struct half *half, struct bytes fresh)
{
	struct requests *requests = (struct requests *)half->screen;

	if (half == &requests->connection->relay.up)
		return screen_requests(requests, fresh);

	struct bytes rest = backlog_join(&requests->down, fresh);

	http_flow_read_responses(&requests->flow, &rest);
	requests->flow.lost |= !backlog_add(&requests->down, rest);
	return fresh;
}

bool requests_follow(struct connection *connection, struct bytes passed, struct http_head *first)
{
	struct relay *relay = &connection->relay;
	struct requests *requests = connection->requests = calloc(1, sizeof(*requests));

	if (!requests)
		return false;
	*requests = (struct requests){ { screen }, connection, .passed = passed.len };
	requests->flow.bars_http2 = !name_check_is_by_address(connection);
	requests->flow.lost = relay->down.delivered || relay->down.queued;
	relay->up.screen = relay->down.screen = &requests->screen;
	relay->up.body = &requests->flow.request;
	relay->down.body = &requests->flow.response;
	if (first)
		admit(requests, first);
	return backlog_add(&requests->up, passed);
}

void requests_note_host(struct connection *connection, const struct endpoint *host)
{
	connection->requests->other = *host;
}

static bool resume(struct requests *requests)
{
	struct bytes ready = screen_requests(requests, (struct bytes){ "" });

	requests->cut |= ready.len > 0 && !half_queue(&requests->connection->relay.up, ready.data, ready.len);
	return true;
}

/* Our answer takes the place of all that the server has yet to say. */
static bool answer_refusal(struct requests *requests)
{
	struct half *down = &requests->connection->relay.down;
	char answer[512];

	requests->cut |= !half_queue(
		down, answer, http_build_refusal(requests->refusal, requests->why, answer, sizeof(answer)));
	down->src_eof = true;
	return true;
}

/* Returns whether the relay has more to do. */
static bool settle(struct requests *requests)
{
	struct relay *relay = &requests->connection->relay;
	struct http_flow *flow = &requests->flow;

	flow->lost |= relay->down.src_eof;
	if (requests->refusal && !relay->down.src_eof) {
		requests->cut |= flow->lost;
		return !requests->cut && http_flow_is_answered(flow) && !relay->down.queued &&
		       answer_refusal(requests);
	}
	if (relay->up.paused && (flow->lost || flow->opaque || !flow->awaited))
		return resume(requests);
	if (flow->lost)
		relay->down.screen = NULL;
	if (flow->opaque && requests->up.len == 0)
		requests_cancel(requests->connection);
	return false;
}

enum connection_state requests_relay(struct connection *connection)
{
	struct requests *requests;
	enum relay_state state;

	if (connection->restricted && connection->requests)
		connection->requests->flow.opaque = true; /* the interceptor judges each one */
	do {
		state = relay_pump(&connection->relay);
		requests = connection->requests;
	} while (state == RELAY_OPEN && requests && !requests->cut && settle(requests));
	requests = connection->requests;
	if (requests && requests->cut)
		return outcome_reset(connection, requests->why ?: "out of memory");
	return state == RELAY_OPEN
		       ? STATE_RELAYING
		       : outcome_end(connection, state == RELAY_BROKEN, requests ? requests->why : NULL);
}
