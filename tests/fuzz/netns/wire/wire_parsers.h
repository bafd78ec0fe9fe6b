/* Each stream parser behind one signature, and the property that they share. For unit tests and fuzz targets.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "netns/wire/dns.h"
#include "netns/wire/opening.h"
#include "netns/wire/socks.h"
#include "netns/wire/tls.h"

/* With PARSE_DONE, `text` sums up what was read. */
struct outcome {
	enum parse result;
	char text[700];
};

typedef struct outcome wire_parser(const void *bytes, size_t len);

#define OUTCOME(parsed, ...)                                                       \
	({                                                                         \
		struct outcome outcome = { parsed, "" };                           \
		if (outcome.result == PARSE_DONE)                                  \
			snprintf(outcome.text, sizeof(outcome.text), __VA_ARGS__); \
		outcome;                                                           \
	})

static inline struct outcome of_dns(const void *bytes, size_t len)
{
	struct dns_query query;
	size_t used;

	return OUTCOME(dns_parse_stream(bytes, len, &query, &used), "%zu fault %d type %d %s", used,
		       query.fault, query.type, query.name_ok ? query.name.text : "-");
}

static inline struct outcome of_tls(const void *bytes, size_t len)
{
	struct tls_hello hello;

	return OUTCOME(tls_parse_hello(bytes, len, &hello), "%s",
		       hello.has_name ? endpoint_format(&hello.server).text : "-");
}

static inline struct outcome of_request(const void *bytes, size_t len)
{
	struct http_head head;

	return OUTCOME(http_parse_request(bytes, len, &head), "%zu %s %s", head.len,
		       head.form == HTTP_ORIGIN ? "-" : endpoint_format(&head.target).text,
		       head.has_host ? endpoint_format(&head.host).text : "-");
}

static inline struct outcome of_status(const void *bytes, size_t len)
{
	struct http_head head;

	return OUTCOME(http_parse_final_response(bytes, len, &head), "%zu %u", head.len, head.status);
}

static inline struct outcome of_opening(const void *bytes, size_t len)
{
	static const char *const kinds[] = { "other", "tls", "http", "http2" };
	struct opening opening;

	return OUTCOME(opening_parse(bytes, len, &opening), "%s %s %s", kinds[opening.kind],
		       opening.host_count > 0 ? endpoint_format(&opening.hosts[0]).text : "-",
		       opening.host_count > 1 ? endpoint_format(&opening.hosts[1]).text : "-");
}

static inline struct outcome of_greeting(const void *bytes, size_t len)
{
	struct socks_greeting greeting;

	return OUTCOME(socks_parse_greeting(bytes, len, &greeting), "%zu %d", greeting.len,
		       greeting.choice[1]);
}

static inline struct outcome of_socks(const void *bytes, size_t len)
{
	struct socks_request request;

	return OUTCOME(socks_parse_request(bytes, len, &request), "%zu fault %d %s", request.len,
		       request.fault, request.fault ? "-" : endpoint_format(&request.target).text);
}

static inline struct outcome of_socks_answer(const void *bytes, size_t len)
{
	struct socks_answer answer;

	return OUTCOME(socks_parse_answer(SOCKS_REQUEST, bytes, len, &answer), "%zu %u", answer.len,
		       answer.value);
}

/*
 * Whether what the stub makes of a resolver's MESSAGE is well-formed, which it is if it passes a second time
 * unchanged. The message is copied for ASan's sake.
 */
static inline bool fetched_is_stable(uint16_t type, bool stream, const void *message, size_t len)
{
	static uint8_t once[DNS_ANSWER_MAX], twice[DNS_ANSWER_MAX];
	struct dns_query query = { .type = type,
				   .question = { 1, 'a', 0, 0, (uint8_t)type, 0, 1 },
				   .question_len = 7 };
	size_t front = stream ? 2 : 0;
	void *copy = malloc(len ? len : 1);

	if (!copy)
		return false;
	struct dns_answer answer = { .fetched = reader_of(memcpy(copy, message, len), len) };
	size_t size = dns_build_answer(&query, &answer, stream, once);

	free(copy);
	answer.fetched = reader_of(once + front, size - front);
	return size <= (stream ? DNS_ANSWER_MAX : DNS_DATAGRAM_MAX) &&
	       dns_build_answer(&query, &answer, stream, twice) == size &&
	       (twice[front + 3] & 15) == DNS_OK &&
	       memcmp(once + front + 4, twice + front + 4, size - front - 4) == 0;
}

/* Whether the first CUT bytes give PARSE_MORE, or what all the bytes give. They are copied for ASan's sake.
 */
static inline bool split_agrees(wire_parser *parser, const void *bytes, size_t len, size_t cut)
{
	void *start = malloc(cut ? cut : 1);

	if (!start)
		return false;

	struct outcome whole = parser(bytes, len), part = parser(memcpy(start, bytes, cut), cut);

	free(start);
	return part.result == PARSE_MORE ||
	       (part.result == whole.result && strcmp(part.text, whole.text) == 0);
}

/* For a fuzz target: the input's last byte chooses the cut. */
static inline void require_split_agrees(wire_parser *parser, const uint8_t *data, size_t size)
{
	if (size > 0 && !split_agrees(parser, data, size, size * data[size - 1] / 256))
		abort();
}
