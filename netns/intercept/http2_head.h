/* Between HTTP/2's lists of fields and the neutral heads. nghttp2 has checked the lists' form. */
#pragma once

#include "netns/intercept/message.h"

/* END: no body follows. The request is a copy; the response points into FIELDS. */
struct request http2_request_of(struct arena *arena, const struct fields *fields, bool end);
struct response http2_response_of(const struct fields *fields, bool end);

struct fields http2_fields_of_request(struct arena *arena, const struct request *request);
struct fields http2_fields_of_response(struct arena *arena, const struct response *response);
