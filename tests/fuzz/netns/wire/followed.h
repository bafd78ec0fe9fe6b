/* A connection that http_flow follows, without sockets. For the unit test and the fuzz target. */
#pragma once

#include "netns/wire/http_flow.h"
#include "netns/wire/http_text.h"

struct followed {
	size_t passed;	    /* of the client's bytes */
	size_t requests;    /* that were admitted */
	size_t head_starts; /* the sum of their offsets */
	bool opaque, refused;
};

static inline enum flow_stop follow_client(struct http_flow *flow, struct bytes sent, struct followed *seen)
{
	struct bytes rest = http_skip(sent, seen->passed);
	struct http_head head;
	enum flow_stop stop;

	while ((stop = http_flow_read_requests(flow, &rest, &head)) == FLOW_HEAD) {
		seen->requests++;
		seen->head_starts += sent.len - rest.len;
		http_flow_admit(flow, &head);
		rest = http_skip(rest, head.len);
	}
	seen->passed = sent.len - rest.len;
	seen->refused = stop == FLOW_BAD_HEAD || stop == FLOW_BAD_BODY;
	return stop;
}

/* Each side's bytes arrive STEP at a time. The server's come only while the client has to wait for them. */
static inline struct followed follow(struct bytes client, struct bytes server, size_t step)
{
	struct http_flow flow = { 0 };
	struct followed seen = { 0 };
	size_t sent = 0, answered = 0, taken = 0;

	for (enum flow_stop stop = FLOW_MORE; !seen.refused;) {
		if (stop == FLOW_MORE && sent < client.len) {
			sent = client.len - sent < step ? client.len : sent + step;
		} else if (stop == FLOW_WAIT && answered < server.len) {
			/* No server answers a request that it has not had, so a piece stops at a line's end.
			 */
			struct bytes rest = http_skip(server, answered);
			size_t line = http_cut(&rest, '\n').len + 1;

			answered += line < step ? line : step;
			answered = answered < server.len ? answered : server.len;
			rest = (struct bytes){ server.data + taken, answered - taken };
			http_flow_read_responses(&flow, &rest);
			taken = answered - rest.len;
		} else {
			break;
		}
		stop = follow_client(&flow, (struct bytes){ client.data, sent }, &seen);
	}
	seen.opaque = flow.opaque;
	return seen;
}
