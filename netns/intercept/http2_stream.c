/* One stream: what we send on it, and its window. */
#include "netns/intercept/http2_library.h"

enum {
	/* A stream that keeps moving gets a wider window, out of what its connection has to give. */
	WINDOW_EXTRA_MAX = 3 << 20,
	FRAME_HEAD = 9,
};

static nghttp2_nv *pairs_of(struct arena *arena, const struct fields *fields)
{
	nghttp2_nv *pairs = arena_alloc(arena, fields->len * sizeof(*pairs)), *pair = pairs;

	vec_each(field, fields)
		*pair++ = (nghttp2_nv){ (uint8_t *)field->name.data, (uint8_t *)field->value.data,
					field->name.len, field->value.len,
					field->secret ? NGHTTP2_NV_FLAG_NO_INDEX : 0 };
	return pairs;
}

static ssize_t measure_data(nghttp2_session *session, int32_t id, uint8_t *room, size_t size, uint32_t *flags,
			    nghttp2_data_source *source, void *user)
{
	const struct http2_stream *stream = source->ptr;
	auto_arena struct arena scratch = { 0 };

	*flags = NGHTTP2_DATA_FLAG_NO_COPY;
	if (stream->out.len > size)
		return (ssize_t)size;
	if (!stream->ending)
		return stream->out.len ? (ssize_t)stream->out.len : NGHTTP2_ERR_DEFERRED;
	*flags |= NGHTTP2_DATA_FLAG_EOF;
	if (stream->trailers.len > 0) {
		*flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
		must(nghttp2_submit_trailer(session, id, pairs_of(&scratch, &stream->trailers),
					    stream->trailers.len));
	}
	return (ssize_t)stream->out.len;
}

int http2_write_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *head, size_t len,
		     nghttp2_data_source *source, void *user)
{
	struct http2_link *link = user;
	struct http2_stream *stream = source->ptr;

	buffer_add(link->out, (struct bytes){ (const char *)head, FRAME_HEAD });
	buffer_add(link->out, (struct bytes){ stream->out.data, len });
	buffer_drop(&stream->out, len);
	return link->out->len < WRITE_SIZE ? 0 : NGHTTP2_ERR_PAUSE;
}

void http2_send_head(struct http2_link *link, struct http2_stream *stream, const struct fields *fields,
		     enum http2_head kind)
{
	auto_arena struct arena scratch = { 0 };
	const nghttp2_nv *pairs = pairs_of(&scratch, fields);
	nghttp2_data_provider provider = { { .ptr = stream }, measure_data };
	const nghttp2_data_provider *body = kind == HTTP2_WITH_BODY ? &provider : NULL;

	stream->ending = kind == HTTP2_ALONE;
	if (stream->id == 0) {
		stream->id = link->broken || link->going_away
				     ? -1
				     : nghttp2_submit_request(link->session, NULL, pairs, fields->len, body,
							      stream);
		stream->open = stream->id > 0;
		stream->code = NGHTTP2_REFUSED_STREAM;
		link->going_away |= !stream->open;
	} else if (stream->open) {
		must(kind == HTTP2_INTERIM
			     ? nghttp2_submit_headers(link->session, 0, stream->id, NULL, pairs, fields->len,
						      NULL)
			     : nghttp2_submit_response(link->session, stream->id, pairs, fields->len, body));
	}
}

void http2_send_data(struct http2_link *link, struct http2_stream *stream, struct bytes piece, bool end)
{
	if (!stream->open || stream->ending)
		return;
	buffer_add(&stream->out, piece);
	stream->ending = end;
	must(nghttp2_session_resume_data(link->session, stream->id));
}

void http2_send_reset(struct http2_link *link, struct http2_stream *stream, uint32_t code)
{
	if (stream->open && !stream->reset)
		must(nghttp2_submit_rst_stream(link->session, 0, stream->id, code));
	stream->reset = true;
}

bool http2_is_flushed(const struct http2_link *link, const struct http2_stream *stream)
{
	return nghttp2_session_get_outbound_queue_size(link->session) == 0 &&
	       (stream->out.len == 0 || nghttp2_session_get_remote_window_size(link->session) <= 0 ||
		nghttp2_session_get_stream_remote_window_size(link->session, stream->id) <= 0);
}

void http2_credit(struct http2_link *link, struct http2_stream *stream, size_t waiting)
{
	size_t window = WINDOW_START + stream->extra, share = (WINDOW_EXTRA_MAX - link->extra) / 2;

	if (!stream->open || stream->owed <= waiting)
		return;
	must(nghttp2_session_consume_stream(link->session, stream->id, stream->owed - waiting));
	stream->passed += stream->owed - waiting;
	stream->owed = waiting;
	if (waiting > 0 || stream->passed < window || share < WINDOW_START)
		return;
	share = share < 3 * window ? share : 3 * window;
	stream->passed = 0;
	stream->extra += share;
	link->extra += share;
	must(nghttp2_session_set_local_window_size(link->session, 0, stream->id, (int32_t)(window + share)));
}

void http2_forget(struct http2_link *link, struct http2_stream *stream)
{
	link->extra -= stream->extra;
	buffer_free(&stream->out);
}
