#include "tests/fuzz/netns/wire/wire_parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dns_query query;
	struct address address = { 0 };
	uint8_t out[DNS_ANSWER_MAX];

	require_split_agrees(of_dns, data, size);
	if (dns_parse_query(data, size, &query) != PARSE_DONE)
		return 0;
	dns_reverse_address(&query, &address);
	dns_service_host(&query.name, &(struct hostname){ 0 });

	struct dns_answer answer = { query.fault, &address, query.name_ok ? &query.name : NULL };
	size_t len = dns_build_answer(&query, &answer, false, out);

	/* An answer is never taken for a query, so two stubs cannot keep each other busy. */
	if (len < 12 + query.question_len || dns_parse_query(out, len, &query) != PARSE_BAD)
		abort();
	return 0;
}
