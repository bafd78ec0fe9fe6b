#include "netns/proto/opening.h"

#include "base/vec.h"
#include "netns/proto/http_text.h"
#include "netns/proto/tls.h"

enum {
	METHOD_MAX = 24
};

/* Each sniff gives PARSE_DONE for yes, PARSE_BAD for no, and PARSE_MORE while it cannot tell. */

/* Some servers pass over an alert or an empty record before the hello, so those count as TLS too. */
static enum parse sniff_tls(const uint8_t *bytes, size_t len)
{
	if ((len > 0 && (bytes[0] < 20 || bytes[0] > 22)) || (len > 1 && bytes[1] != 3))
		return PARSE_BAD;
	if (len < 6)
		return PARSE_MORE;

	unsigned size = (unsigned)bytes[3] << 8 | bytes[4];

	return size <= 2 || (bytes[0] == 22 && bytes[5] == 1) ? PARSE_DONE : PARSE_BAD;
}

/* Waiting for the end of any word would stall a client that sends "hello" and waits for an answer. */
static bool may_be_method(struct bytes word, bool whole)
{
	static const char *const common[] = { "GET",   "HEAD",	  "POST",    "PUT",   "PATCH",
					      "TRACE", "OPTIONS", "CONNECT", "DELETE" };
	size_t upper = 0;

	while (upper < word.len && (isupper((unsigned char)word.data[upper]) || word.data[upper] == '-'))
		upper++;
	if (upper == word.len)
		return word.len <= METHOD_MAX && (word.len > 0 || !whole);
	array_each(method, common)
		if (strncasecmp(*method, word.data, word.len) == 0 && (!whole || !(*method)[word.len]))
			return true;
	return false;
}

static enum parse sniff_http(struct bytes text)
{
	while (text.len > 0 && text.data[0] && strchr("\r\n \t", text.data[0]))
		text = http_skip(text, 1);

	struct bytes method = { text.data, http_token_len(text) }, rest = http_skip(text, method.len), line;

	if (!may_be_method(method, rest.len > 0) || (rest.len > 0 && !isblank((unsigned char)rest.data[0])))
		return PARSE_BAD;

	struct reader reader = reader_of(rest.data, rest.len);

	if (!http_read_line(&reader, &line))
		return PARSE_MORE;
	for (; line.len > 0; line = http_skip(line, 1))
		if (isspace((unsigned char)line.data[0]) && http_starts(http_skip(line, 1), "HTTP/"))
			return http_is(line, " HTTP/2.0") && http_is(method, "PRI") ? PARSE_BAD : PARSE_DONE;
	return PARSE_BAD;
}

static void add_host(struct opening *opening, struct endpoint host)
{
	host.port = 0;
	opening->hosts[opening->host_count++] = host;
}

static enum parse read_tls(const void *bytes, size_t len, struct opening *opening)
{
	struct tls_hello hello;
	enum parse result = tls_parse_hello(bytes, len, &hello);

	opening->kind = OPENING_TLS;
	if (result == PARSE_DONE && hello.has_name)
		add_host(opening, hello.server);
	return result;
}

static enum parse read_http(const void *bytes, size_t len, struct opening *opening)
{
	struct http_head head;
	enum parse result = http_parse_request(bytes, len, &head);

	opening->kind = OPENING_HTTP;
	if (result == PARSE_DONE && head.has_host)
		add_host(opening, head.host);
	if (result == PARSE_DONE && head.form != HTTP_ORIGIN)
		add_host(opening, head.target);
	return result;
}

enum parse opening_parse(const void *bytes, size_t len, struct opening *opening)
{
	*opening = (struct opening){ 0 };
	if (len == 0)
		return PARSE_MORE;
	len = len < OPENING_MAX ? len : OPENING_MAX;

	enum parse tls = sniff_tls(bytes, len), http = sniff_http((struct bytes){ bytes, len });

	if (tls == PARSE_DONE)
		return read_tls(bytes, len, opening);
	if (http == PARSE_DONE)
		return read_http(bytes, len, opening);
	if (tls == PARSE_BAD && http == PARSE_BAD)
		return PARSE_DONE;
	return len < OPENING_MAX ? PARSE_MORE : PARSE_BAD;
}
