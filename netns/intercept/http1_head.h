/* Between HTTP/1's heads and the neutral ones. */
#pragma once

#include "netns/intercept/buffer.h"
#include "netns/intercept/message.h"
#include "netns/wire/http.h"

/* Both copy what they keep. */
struct request http1_request_of(struct arena *arena, const struct http_head *head);
struct response http1_response_of(struct arena *arena, const struct http_head *head);

/* The server gets framing fields of our own making. MINOR is the version's last digit. */
void http1_write_request(const struct request *request, char minor, struct buffer *out);
void http1_write_response(const struct response *response, char minor, bool close, struct buffer *out);
