#include "netns/wire/http_flow.h"

#include "netns/wire/http_text.h"

bool http_flow_is_ambiguous(const struct http_head *head)
{
	return head->ambiguity || (head->bare_lf && (head->chunked || head->length));
}

enum flow_stop http_flow_read_requests(struct http_flow *flow, struct bytes *in, struct http_head *head)
{
	if (flow->opaque)
		*in = http_skip(*in, in->len);
	while (in->len > 0 && http_body_goes_on(&flow->request))
		http_body_read(&flow->request, in);
	if (flow->request.state == BODY_BAD)
		return FLOW_BAD_BODY;
	if (in->len > 0 && flow->awaited && !flow->lost)
		return FLOW_WAIT;
	while (in->len > 0 && (in->data[0] == '\r' || in->data[0] == '\n'))
		*in = http_skip(*in, 1);

	enum parse result = in->len > 0 ? http_parse_request(in->data, in->len, head) : PARSE_MORE;

	if (result == PARSE_MORE)
		return FLOW_MORE;
	return result == PARSE_DONE && !http_flow_is_ambiguous(head) ? FLOW_HEAD : FLOW_BAD_HEAD;
}

/* Methods have a letter case, so a server may or may not take "head" for HEAD. */
void http_flow_admit(struct http_flow *flow, const struct http_head *head)
{
	bool is_head = http_is(head->method, "HEAD");

	flow->request = http_body_of(head, false);
	flow->unanswered++;
	if (is_head)
		flow->awaited = AWAITS_HEAD;
	else if (head->form == HTTP_CONNECT)
		flow->awaited = AWAITS_CONNECT;
	else
		flow->awaited = head->upgrade.len ? AWAITS_UPGRADE : AWAITS_NOTHING;
	if (is_head || head->form == HTTP_CONNECT)
		flow->lost |= memcmp(head->method.data, is_head ? "HEAD" : "CONNECT", head->method.len) != 0;
}

static void take_response(struct http_flow *flow, const struct http_head *head)
{
	enum http_awaited awaited = flow->unanswered == 1 ? flow->awaited : AWAITS_NOTHING;

	if (head->status == 101) {
		flow->opaque =
			awaited == AWAITS_UPGRADE && !(flow->bars_http2 && http_starts(head->upgrade, "h2"));
		flow->lost = !flow->opaque;
	} else if (head->status >= 200) {
		flow->opaque = awaited == AWAITS_CONNECT && head->status < 300;
		flow->response = http_body_of(head, awaited == AWAITS_HEAD);
		if (--flow->unanswered == 0)
			flow->awaited = AWAITS_NOTHING;
	}
}

void http_flow_read_responses(struct http_flow *flow, struct bytes *in)
{
	struct http_head head;

	while (in->len > 0 && !flow->lost && !flow->opaque) {
		if (http_body_goes_on(&flow->response)) {
			http_body_read(&flow->response, in);
		} else {
			enum parse result =
				flow->unanswered ? http_parse_response(in->data, in->len, &head) : PARSE_BAD;

			if (result == PARSE_MORE)
				return;
			if (result == PARSE_BAD) {
				flow->lost = true;
				break;
			}
			*in = http_skip(*in, head.len);
			take_response(flow, &head);
		}
		flow->lost |= flow->response.state == BODY_BAD;
	}
	*in = http_skip(*in, in->len);
}
