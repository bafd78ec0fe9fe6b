/* nghttp2, for the two files behind http2_link.h. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <unistd.h>

#include "netns/intercept/http2_link.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* nghttp2 fixes the callbacks' */

enum {
	WINDOW_START = 24 << 10,
	WRITE_SIZE = 60 << 10,
};

static inline void must(int result)
{
	if (result == NGHTTP2_ERR_NOMEM)
		_exit(EXIT_HEDGEROW);
}

int http2_write_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *head, size_t len,
		     nghttp2_data_source *source, void *user);
