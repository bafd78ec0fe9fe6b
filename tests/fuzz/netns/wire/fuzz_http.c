#include "tests/fuzz/netns/wire/wire_parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char out[HTTP_HEAD_MAX + HTTP_REWRITE_EXTRA];
	struct http_head head, again;

	require_split_agrees(of_request, data, size);
	require_split_agrees(of_status, data, size);
	if (http_parse_request(data, size, &head) != PARSE_DONE || head.form != HTTP_ABSOLUTE)
		return 0;

	size_t len = http_build_origin_form(&head, out, head.len + HTTP_REWRITE_EXTRA);

	if (len <= HTTP_HEAD_MAX && (http_parse_request(out, len, &again) != PARSE_DONE || again.len != len ||
				     !endpoint_same_host(&again.host, &head.target)))
		abort();
	return 0;
}
