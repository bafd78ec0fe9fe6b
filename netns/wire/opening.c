#include "netns/wire/opening.h"

#include "base/vec.h"
#include "netns/wire/http_text.h"
#include "netns/wire/tls.h"

#define HTTP2_PREFACE "PRI * HTTP/2.0\r\n"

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

/*
 * Servers may disregard a record's version. Other protocols can start with this byte too, so with an odd
 * version it takes a whole hello to count as TLS.
 */
static enum parse sniff_odd_tls(const uint8_t *bytes, size_t len)
{
	struct tls_hello hello;

	return len > 5 && bytes[5] != 1 ? PARSE_BAD : tls_parse_hello(bytes, len, &hello);
}

/* RFC 9112 lets a server take any of these for the space in a request line. */
static bool is_gap(char byte)
{
	return byte != '\n' && isspace((unsigned char)byte);
}

static struct bytes skip_space(struct bytes text)
{
	while (text.len > 0 && isspace((unsigned char)text.data[0]))
		text = http_skip(text, 1);
	return text;
}

/* The first line as a lenient server would read it, as far as it has come. */
struct first_line {
	struct bytes method, rest;
	bool whole;
};

static struct first_line first_line_of(struct bytes text)
{
	struct first_line line;

	text = skip_space(text);
	line.method = (struct bytes){ text.data, http_token_len(text) };
	text = http_skip(text, line.method.len);

	size_t left = text.len;

	line.rest = http_cut(&text, '\n');
	line.whole = line.rest.len < left;
	return line;
}

static bool has_url(const struct first_line *line)
{
	struct bytes target = skip_space(line->rest);

	return http_starts(target, "http://") || http_starts(target, "https://");
}

static bool has_common_method(const struct first_line *line)
{
	static const char *const common[] = { "GET",   "HEAD",	  "POST",    "PUT",   "PATCH",
					      "TRACE", "OPTIONS", "CONNECT", "DELETE" };
	size_t len = line->method.len;

	array_each(method, common)
		if (len > 0 && strncmp(*method, line->method.data, len) == 0 &&
		    (line->rest.len == 0 || !(*method)[len]))
			return true;
	return false;
}

/* Any token is a method, so it is the version that tells. HTTP/0.9 has none, but its URL can name a host. */
static enum parse sniff_http(struct bytes text, const struct first_line *line)
{
	size_t preface = strlen(HTTP2_PREFACE);

	if (memcmp(text.data, HTTP2_PREFACE, text.len < preface ? text.len : preface) == 0)
		return text.len < preface ? PARSE_MORE : PARSE_BAD;
	if (line->rest.len > 0 && !is_gap(line->rest.data[0]))
		return PARSE_BAD;
	if (http_is(line->method, "GET") && has_url(line))
		return PARSE_DONE;
	for (struct bytes rest = line->rest; rest.len > 0; rest = http_skip(rest, 1))
		if (is_gap(rest.data[0]) && http_starts(http_skip(rest, 1), "HTTP/"))
			return PARSE_DONE;
	return line->whole ? PARSE_BAD : PARSE_MORE;
}

/* For a first line that is past the limit, and has shown no version. */
static bool resembles_request(struct bytes text, const struct first_line *line)
{
	return line->method.data != text.data || has_common_method(line) || has_url(line) ||
	       http_starts(skip_space(line->rest), "/");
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

	struct bytes text = { bytes, len };
	struct first_line line = first_line_of(text);
	enum parse tls = sniff_tls(bytes, len), http = sniff_http(text, &line);

	opening->likely = tls == PARSE_MORE || has_common_method(&line);
	if (tls == PARSE_BAD && len > 1 && text.data[1] != 3)
		tls = sniff_odd_tls(bytes, len);
	if (tls == PARSE_DONE)
		return read_tls(bytes, len, opening);
	if (http == PARSE_DONE)
		return read_http(bytes, len, opening);
	if (http_starts(text, HTTP2_PREFACE))
		opening->kind = OPENING_HTTP2;
	if (tls == PARSE_BAD && http == PARSE_BAD)
		return PARSE_DONE;
	if (len < OPENING_MAX)
		return PARSE_MORE;
	return resembles_request(text, &line) ? PARSE_BAD : PARSE_DONE;
}
