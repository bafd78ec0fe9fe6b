/*
 * The codec of HTTP/2, which both sides then speak. Each of the client's streams is paired with one to the
 * server, once its request is allowed. A side is credited for its bytes when the other has taken them.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "netns/intercept/http2_head.h"
#include "netns/intercept/http2_link.h"
#include "netns/intercept/inspection.h"

enum {
	PAIRS_MAX = 2 * HTTP2_STREAMS_MAX, /* one may outlast the client's stream */
	JUDGED_MAX = 32 << 20,		   /* a few compressed bytes can make the judge keep many */
	HELD_MAX = 4 << 20,		   /* past this, only the oldest held body grows */
};

struct stream_pair {
	struct inspection inspection;	/* first, so that it leads here */
	struct http2_stream streams[2]; /* by enum toward */
	bool answer_begun;		/* the server's */
	bool made, cut;			/* the client's answer is our own; it breaks off */
	TAILQ_ENTRY(stream_pair) next;
};

struct http2 {
	struct http2_link links[2]; /* by enum toward */
	TAILQ_HEAD(, stream_pair) pairs;
	size_t count;
	char failure[400]; /* why there is no server */
};

static struct http2 *http2_of(const struct http2_link *link)
{
	return ((struct exchange *)link->owner)->state;
}

static enum toward side_of(const struct http2_link *link)
{
	return (enum toward)(link - http2_of(link)->links);
}

static struct stream_pair *pair_of(const struct http2_link *link, struct http2_stream *stream)
{
	return (struct stream_pair *)((char *)(stream - side_of(link)) -
				      offsetof(struct stream_pair, streams));
}

static struct http2_link *link_of(const struct inspection *inspection, enum toward toward)
{
	return &((struct http2 *)inspection->exchange->state)->links[toward];
}

static struct http2_stream *stream_of(struct inspection *inspection, enum toward toward)
{
	return &((struct stream_pair *)inspection)->streams[toward];
}

static void write_request(struct inspection *inspection, const struct request *request)
{
	struct fields fields = http2_fields_of_request(&inspection->trial.arena, request);

	http2_send_head(link_of(inspection, TO_SERVER), stream_of(inspection, TO_SERVER), &fields,
			request->has_body ? HTTP2_WITH_BODY : HTTP2_ALONE);
}

static void write_response(struct inspection *inspection, const struct response *response)
{
	auto_arena struct arena scratch = { 0 };
	struct fields fields = http2_fields_of_response(&scratch, response);
	enum http2_head final = response->has_body ? HTTP2_WITH_BODY : HTTP2_ALONE;

	((struct stream_pair *)inspection)->made = response->made;
	http2_send_head(link_of(inspection, TO_CLIENT), stream_of(inspection, TO_CLIENT), &fields,
			response->status < 200 ? HTTP2_INTERIM : final);
}

static void write_body(struct inspection *inspection, enum toward toward, struct bytes piece)
{
	http2_send_data(link_of(inspection, toward), stream_of(inspection, toward), piece, false);
}

static void write_end(struct inspection *inspection, enum toward toward, const struct fields *trailers)
{
	struct http2_stream *stream = stream_of(inspection, toward);

	for (size_t at = 0; trailers && at < trailers->len; at++)
		fields_add(&inspection->trial.arena, &stream->trailers, trailers->items[at].name,
			   trailers->items[at].value);
	http2_send_data(link_of(inspection, toward), stream, bytes_of(""), true);
}

static void cut(struct inspection *inspection)
{
	((struct stream_pair *)inspection)->cut = true;
}

static struct http2_stream *on_opened(struct http2_link *link)
{
	struct http2 *http2 = http2_of(link);

	if (http2->count == PAIRS_MAX)
		return NULL;

	struct stream_pair *pair = heap_zeroed(sizeof(*pair));

	pair->inspection.exchange = link->owner;
	TAILQ_INSERT_TAIL(&http2->pairs, pair, next);
	http2->count++;
	return &pair->streams[TO_CLIENT];
}

/* Fails the request if its connection has no room to judge more. */
static bool has_room(struct inspection *inspection)
{
	const struct http2 *http2 = inspection->exchange->state;
	const struct stream_pair *pair;
	size_t size = 0;

	TAILQ_FOREACH(pair, &http2->pairs, next)
	size += arena_size(&pair->inspection.trial.arena);
	if (size > JUDGED_MAX)
		inspection_fail(
			inspection, 503,
			"the open requests of one connection take over 32 MiB to judge; send fewer at once");
	return size <= JUDGED_MAX;
}

static void read_request_head(struct inspection *inspection, const struct fields *fields, bool end)
{
	struct trial *trial = &inspection->trial;

	if (!has_room(inspection))
		return;
	if (fields) {
		trial->request = http2_request_of(&trial->arena, fields, end);
		inspect_request(inspection);
	} else {
		verdict_refuse(&trial->verdict, 400, "a head of more than 64 KiB");
		inspection_refuse(inspection);
	}
}

static void read_answer_head(struct stream_pair *pair, struct fields *fields, bool end)
{
	struct response response = http2_response_of(fields, end);

	pair->answer_begun = response.status >= 200;
	inspect_response(&pair->inspection, &response);
}

static void on_head(struct http2_link *link, struct http2_stream *stream, struct fields *fields, bool end)
{
	struct stream_pair *pair = pair_of(link, stream);
	struct inspection *inspection = &pair->inspection;
	bool from_client = side_of(link) == TO_CLIENT, trailers = !from_client && pair->answer_begun;

	if (from_client && inspection->stage == INSPECTION_NEW)
		read_request_head(inspection, fields, end);
	else if (!from_client && !fields)
		inspection_fail(inspection, 502,
				"the server's answer is withheld: a head of more than 64 KiB");
	else if (!from_client && !trailers && inspection->stage == INSPECTION_SENT)
		read_answer_head(pair, fields, end);
	if (end)
		inspect_end(inspection, from_client ? TO_SERVER : TO_CLIENT, trailers ? fields : NULL);
}

static void on_data(struct http2_link *link, struct http2_stream *stream, struct bytes piece)
{
	struct inspection *inspection = &pair_of(link, stream)->inspection;

	if (inspection->stage != INSPECTION_HELD || has_room(inspection))
		inspect_body(inspection, side_of(link) == TO_CLIENT ? TO_SERVER : TO_CLIENT, piece);
}

static void on_end(struct http2_link *link, struct http2_stream *stream)
{
	inspect_end(&pair_of(link, stream)->inspection, side_of(link) == TO_CLIENT ? TO_SERVER : TO_CLIENT,
		    NULL);
}

static void on_fault(struct http2_link *link, const char *what)
{
	auto_arena struct arena scratch = { 0 };
	const char *side = side_of(link) == TO_CLIENT ? "client" : "server";

	exchange_tell(link->owner, INTERCEPT_FAILURE,
		      arena_printf(&scratch, "bad HTTP/2 from the %s: %s", side, what));
}

static void free_pair(struct http2 *http2, struct stream_pair *pair)
{
	TAILQ_REMOVE(&http2->pairs, pair, next);
	http2->count--;
	inspection_free(&pair->inspection);
	http2_forget(&http2->links[TO_CLIENT], &pair->streams[TO_CLIENT]);
	http2_forget(&http2->links[TO_SERVER], &pair->streams[TO_SERVER]);
	free(pair);
}

/* What became of the server's stream becomes of the client's, after the bytes that came before. */
static void follow_server(struct http2 *http2, struct stream_pair *pair)
{
	struct inspection *inspection = &pair->inspection;
	struct http2_stream *client = &pair->streams[TO_CLIENT], *server = &pair->streams[TO_SERVER];
	struct http2_link *link = &http2->links[TO_CLIENT];
	bool closed = server->id &&
		      (!server->open || (http2->links[TO_SERVER].broken && !inspection->exchange->closing));

	if (*http2->failure && server->id) {
		inspection_answer_failure(inspection, 502, http2->failure);
		http2_link_dismiss(link);
	} else if (closed && inspection->call.sent) {
		inspection_fail(inspection, 502, "the token endpoint's answer is withheld: it breaks off");
	}
	if (client->ending) {
		if (closed && client->ended && !pair->made)
			http2_send_reset(link, client, HTTP2_NO_ERROR);
	} else if ((closed || pair->cut) && http2_is_flushed(link, client)) {
		http2_send_reset(link, client,
				 pair->cut || server->open ? HTTP2_INTERNAL_ERROR : server->code);
	}
}

/* A request that the client sent whole still goes on after the answer, and a token endpoint's in any case. */
static void follow_client(struct http2 *http2, struct stream_pair *pair)
{
	struct http2_stream *client = &pair->streams[TO_CLIENT], *server = &pair->streams[TO_SERVER];

	if (pair->made || pair->cut ||
	    (!client->open && !pair->inspection.call.sent && !(client->ending && server->ending)))
		http2_send_reset(&http2->links[TO_SERVER], server, client->code ?: HTTP2_CANCEL);
}

static void credit(struct http2 *http2)
{
	const struct stream_pair *oldest = NULL;
	struct stream_pair *pair;
	size_t held = 0;

	TAILQ_FOREACH(pair, &http2->pairs, next)
	held += pair->inspection.held.len;
	TAILQ_FOREACH(pair, &http2->pairs, next)
	{
		struct http2_stream *client = &pair->streams[TO_CLIENT], *server = &pair->streams[TO_SERVER];

		if (!oldest && pair->inspection.held.len)
			oldest = pair;
		if (held < HELD_MAX || pair == oldest || !pair->inspection.held.len)
			http2_credit(&http2->links[TO_CLIENT], client, server->open ? server->out.len : 0);
		http2_credit(&http2->links[TO_SERVER], server, client->out.len);
	}
}

static void settle_pairs(struct http2 *http2)
{
	struct stream_pair *pair, *after;

	for (pair = TAILQ_FIRST(&http2->pairs); pair; pair = after) {
		after = TAILQ_NEXT(pair, next);
		follow_server(http2, pair);
		follow_client(http2, pair);
		if (!pair->streams[TO_CLIENT].open && !pair->streams[TO_SERVER].open)
			free_pair(http2, pair);
	}
	TAILQ_FOREACH(pair, &http2->pairs, next)
	if (pair->streams[TO_CLIENT].open && !http2->links[TO_CLIENT].broken &&
	    !http2->links[TO_SERVER].broken)
		held_send(&pair->inspection);
}

/* Without a server, the client loses its connection as it would outside, once it has what had arrived. */
static bool owes_client(const struct http2 *http2)
{
	const struct stream_pair *pair;

	TAILQ_FOREACH(pair, &http2->pairs, next)
	{
		const struct http2_stream *client = &pair->streams[TO_CLIENT];

		if (client->open &&
		    (client->ending ? !client->ended : !http2_is_flushed(&http2->links[TO_CLIENT], client)))
			return true;
	}
	return false;
}

static void advance(struct exchange *exchange)
{
	struct http2 *http2 = exchange->state;
	struct http2_link *client = &http2->links[TO_CLIENT], *server = &http2->links[TO_SERVER];

	if (exchange->closing)
		return;
	http2_link_read(server, &exchange->response.in);
	server->broken |= exchange->response.ended;
	http2_link_read(client, &exchange->request.in);
	client->broken |= exchange->request.ended;
	http2_link_follow_limit(client, server);
	http2_link_write(client);
	http2_link_write(server);
	exchange->closing = server->broken && !exchange->caller && !owes_client(http2);
	if (server->going_away || server->broken)
		http2_link_dismiss(client);
	settle_pairs(http2);
	credit(http2);
	http2_link_write(client);
	http2_link_write(server);
	if (*http2->failure)
		buffer_drop(server->out, server->out->len);
	exchange->closing |= client->broken && !exchange->caller && server->out->len == 0;
}

static void fail(struct exchange *exchange, const char *reason)
{
	struct http2 *http2 = exchange->state;

	snprintf(http2->failure, sizeof(http2->failure), "%s", reason);
	advance(exchange);
}

static void free_state(struct exchange *exchange)
{
	struct http2 *http2 = exchange->state;

	array_each(link, http2->links)
		http2_link_close(link);
	for (struct stream_pair *pair = TAILQ_FIRST(&http2->pairs), *after; pair; pair = after) {
		after = TAILQ_NEXT(pair, next);
		free_pair(http2, pair);
	}
	free(http2);
}

void http2_open(struct exchange *exchange)
{
	static const struct codec codec = { advance,	    fail,	free_state, write_request,
					    write_response, write_body, write_end,  cut };
	static const struct http2_events events = { on_opened, on_head, on_data, on_end, on_fault };
	struct http2 *http2 = heap_zeroed(sizeof(*http2));

	exchange->codec = &codec;
	exchange->state = http2;
	TAILQ_INIT(&http2->pairs);
	http2->links[TO_CLIENT] = http2->links[TO_SERVER] = (struct http2_link){ &events, exchange };
	http2_link_open(&http2->links[TO_CLIENT], true, &exchange->response.out);
	http2_link_open(&http2->links[TO_SERVER], false, &exchange->request.out);
	advance(exchange);
}
