/* The connection: its settings and limits, and what the peer sends. */
#include "netns/intercept/http2_library.h"
#include "netns/wire/http.h"

enum {
	FIELD_OVERHEAD = 32, /* as SETTINGS_MAX_HEADER_LIST_SIZE counts */
	RESETS_AT_ONCE = 1000,
	RESETS_A_SECOND = 100,
	CONTINUATIONS_MAX = 8,
	UNSENT_FRAMES_MAX = 4096,
};

static struct http2_stream *stream_of(const struct http2_link *link, int32_t id)
{
	return nghttp2_session_get_stream_user_data(link->session, id);
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *user)
{
	struct http2_link *link = user;

	arena_free(&link->scratch);
	link->fields = (struct fields){ 0 };
	link->fields_size = 0;
	if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
		return 0;

	struct http2_stream *stream = link->events->opened(link);

	if (!stream)
		return nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
	*stream = (struct http2_stream){ frame->hd.stream_id, true };
	return nghttp2_session_set_stream_user_data(session, stream->id, stream);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
		     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags, void *user)
{
	struct http2_link *link = user;

	link->fields_size += name_len + value_len + FIELD_OVERHEAD;
	if (link->fields_size <= HTTP_HEAD_MAX)
		fields_add(&link->scratch, &link->fields, (struct bytes){ (const char *)name, name_len },
			   (struct bytes){ (const char *)value, value_len });
	return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *user)
{
	struct http2_link *link = user;
	struct http2_stream *stream = stream_of(link, frame->hd.stream_id);
	bool end = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;

	link->settled |= frame->hd.type == NGHTTP2_SETTINGS;
	link->going_away |= frame->hd.type == NGHTTP2_GOAWAY;
	if (stream && frame->hd.type == NGHTTP2_HEADERS)
		link->events->head(link, stream, link->fields_size <= HTTP_HEAD_MAX ? &link->fields : NULL,
				   end);
	else if (stream && frame->hd.type == NGHTTP2_DATA && end)
		link->events->end(link, stream);
	return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data, size_t len,
		   void *user)
{
	struct http2_link *link = user;
	struct http2_stream *stream = stream_of(link, id);

	if (stream) {
		stream->owed += len;
		link->events->data(link, stream, (struct bytes){ (const char *)data, len });
	}
	return nghttp2_session_consume_connection(session, len);
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t code, void *user)
{
	struct http2_stream *stream = stream_of(user, id);

	if (stream) {
		stream->open = false;
		stream->code = code;
		nghttp2_session_set_stream_user_data(session, id, NULL);
	}
	return 0;
}

static int on_invalid(nghttp2_session *session, const nghttp2_frame *frame, int error, void *user)
{
	struct http2_link *link = user;

	if (error != NGHTTP2_ERR_STREAM_CLOSED && error != NGHTTP2_ERR_REFUSED_STREAM)
		link->events->fault(link, nghttp2_strerror(error));
	return 0;
}

static void give_up(struct http2_link *link, const char *what)
{
	if (!link->broken)
		link->events->fault(link, what);
	link->broken = true;
}

static int on_sent(nghttp2_session *session, const nghttp2_frame *frame, void *user)
{
	struct http2_stream *stream = stream_of(user, frame->hd.stream_id);

	if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code)
		give_up(user, frame->goaway.error_code == NGHTTP2_INTERNAL_ERROR
				      ? "more than 1,000 resets at once, or 100 a second"
				      : nghttp2_http2_strerror(frame->goaway.error_code));
	if (stream && frame->hd.type <= NGHTTP2_HEADERS && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
		stream->ended = true;
	return 0;
}

/* nghttp2 closes the stream of a request that it cannot send, but would leave an answer's open. */
static int on_unsent(nghttp2_session *session, const nghttp2_frame *frame, int error, void *user)
{
	if (error != NGHTTP2_ERR_FRAME_SIZE_ERROR || !nghttp2_session_check_server_session(session))
		return 0;
	return nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
}

static nghttp2_session_callbacks *new_callbacks(void)
{
	nghttp2_session_callbacks *callbacks;

	must(nghttp2_session_callbacks_new(&callbacks));
	nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
	nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
	nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
	nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
	nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
	nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, on_invalid);
	nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_sent);
	nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, on_unsent);
	nghttp2_session_callbacks_set_send_data_callback(callbacks, http2_write_data);
	return callbacks;
}

void http2_link_open(struct http2_link *link, bool serving, struct buffer *out)
{
	const nghttp2_settings_entry settings[] = {
		{ serving ? NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS : NGHTTP2_SETTINGS_ENABLE_PUSH,
		  serving ? HTTP2_STREAMS_MAX : 0 },
		{ NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_START },
		{ NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, HTTP_HEAD_MAX },
	};
	nghttp2_session_callbacks *callbacks = new_callbacks();
	nghttp2_option *option;

	link->out = out;
	link->limit = HTTP2_STREAMS_MAX;
	must(nghttp2_option_new(&option));
	nghttp2_option_set_no_auto_window_update(option, 1);
	nghttp2_option_set_no_closed_streams(option, 1);
	nghttp2_option_set_max_send_header_block_length(option, 2 * (size_t)HTTP_HEAD_MAX);
	nghttp2_option_set_stream_reset_rate_limit(option, RESETS_AT_ONCE, RESETS_A_SECOND);
	nghttp2_option_set_max_continuations(option, CONTINUATIONS_MAX);
	must((serving ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&link->session, callbacks,
										   link, option));
	nghttp2_option_del(option);
	nghttp2_session_callbacks_del(callbacks);
	must(nghttp2_submit_settings(link->session, 0, settings, sizeof(settings) / sizeof(*settings)));
	must(nghttp2_session_set_local_window_size(link->session, 0, 0, 1 << 30));
}

void http2_link_close(struct http2_link *link)
{
	nghttp2_session_del(link->session);
	arena_free(&link->scratch);
}

void http2_link_read(struct http2_link *link, struct buffer *in)
{
	ssize_t result =
		link->broken || in->len == 0
			? 0
			: nghttp2_session_mem_recv(link->session, (const uint8_t *)in->data, in->len);

	buffer_drop(in, in->len);
	if (result >= 0 && nghttp2_session_get_outbound_queue_size(link->session) > UNSENT_FRAMES_MAX)
		result = NGHTTP2_ERR_FLOODED;
	if (result >= 0)
		return;
	give_up(link, nghttp2_strerror((int)result));
	nghttp2_session_terminate_session(link->session, NGHTTP2_PROTOCOL_ERROR);
}

void http2_link_write(struct http2_link *link)
{
	const uint8_t *bytes;
	ssize_t len = 0;

	while (link->out->len < WRITE_SIZE && (len = nghttp2_session_mem_send(link->session, &bytes)) > 0)
		buffer_add(link->out, (struct bytes){ (const char *)bytes, (size_t)len });
	if (len < 0)
		give_up(link, nghttp2_strerror((int)len));
}

void http2_link_follow_limit(struct http2_link *link, const struct http2_link *other)
{
	nghttp2_settings_entry limit = { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, HTTP2_STREAMS_MAX };
	uint32_t theirs =
		nghttp2_session_get_remote_settings(other->session, (nghttp2_settings_id)limit.settings_id);

	if (other->settled && theirs < limit.value)
		limit.value = theirs;
	if (limit.value != link->limit)
		must(nghttp2_submit_settings(link->session, 0, &limit, 1));
	link->limit = limit.value;
}

void http2_link_dismiss(struct http2_link *link)
{
	if (!link->dismissed)
		must(nghttp2_submit_goaway(link->session, 0,
					   nghttp2_session_get_last_proc_stream_id(link->session),
					   NGHTTP2_NO_ERROR, NULL, 0));
	link->dismissed = true;
}
