#include "netns/wire/http.h"

#include "netns/wire/http_text.h"

enum {
	LENGTH_DIGITS_MAX = 19 /* these fit 64 bits */
};

static struct reader head_reader(const void *bytes, size_t len)
{
	return reader_of(bytes, len < HTTP_HEAD_MAX ? len : HTTP_HEAD_MAX);
}

static enum parse incomplete(size_t len)
{
	return len < HTTP_HEAD_MAX ? PARSE_MORE : PARSE_BAD;
}

/* Returns whether something follows them. */
static bool skip_empty_lines(struct reader *reader)
{
	while (reader->left > 0 && (reader->at[0] == '\r' || reader->at[0] == '\n'))
		read_part(reader, 1);
	return reader->left > 0;
}

/* Moves past the next empty line, and gives the lines before it. */
static bool read_block(struct reader *reader, struct bytes *block)
{
	struct bytes line;

	block->data = (const char *)reader->at;
	do {
		if (!http_read_line(reader, &line))
			return false;
	} while (line.len > 0);
	block->len = (size_t)(line.data - block->data);
	return true;
}

static bool is_version(struct bytes text)
{
	return text.len == 8 && memcmp(text.data, "HTTP/1.", 7) == 0 && isdigit((unsigned char)text.data[7]);
}

static bool read_url(struct bytes url, struct http_head *head)
{
	head->form = HTTP_ABSOLUTE;
	head->https = http_starts(url, "https://");
	if (!head->https && !http_starts(url, "http://"))
		return false;
	url = http_skip(url, strlen(head->https ? "https://" : "http://"));

	size_t len = 0;

	while (len < url.len && url.data[len] != '/' && url.data[len] != '?')
		len++;
	head->path = http_skip(url, len);
	if (!endpoint_parse(url.data, len, &head->target))
		return false;
	if (!head->target.port)
		head->target.port = head->https ? 443 : 80;
	return true;
}

static bool read_request_line(struct bytes line, struct http_head *head)
{
	head->method = http_cut(&line, ' ');

	struct bytes target = http_cut(&line, ' ');

	head->version = line;
	if (!head->method.len || http_token_len(head->method) != head->method.len || !target.len ||
	    !is_version(line))
		return false;
	for (size_t at = 0; at < target.len; at++)
		if ((unsigned char)target.data[at] < ' ' || target.data[at] == 0x7f)
			return false;
	if (http_is(head->method, "CONNECT")) {
		head->form = HTTP_CONNECT;
		return endpoint_parse(target.data, target.len, &head->target) && head->target.port;
	}
	head->path = target;
	return target.data[0] == '/' || http_is(target, "*") || read_url(target, head);
}

static void read_length(struct bytes value, struct http_head *head)
{
	uint64_t length = 0;
	size_t at = 0;

	for (; at < value.len && at < LENGTH_DIGITS_MAX && isdigit((unsigned char)value.data[at]); at++)
		length = length * 10 + (uint64_t)(value.data[at] - '0');
	if (at == 0 || at < value.len || (head->has_length && (!head->status || length != head->length)))
		head->ambiguity = "Content-Length is not one number";
	head->has_length = true;
	head->length = length;
}

static void read_coding(struct bytes value, struct http_head *head)
{
	if (!head->status &&
	    (head->coded || !http_is(value, "chunked") || http_is(head->version, "HTTP/1.0")))
		head->ambiguity = "Transfer-Encoding is not plain chunked";
	if (value.len == 0)
		head->ambiguity = "Transfer-Encoding is empty or folded";
	head->coded = true;
	while (value.len > 0)
		head->chunked = http_is(http_trim(http_cut(&value, ',')), "chunked");
}

static bool read_field(struct bytes name, struct bytes value, struct http_head *head)
{
	if (http_is(name, "Content-Length")) {
		read_length(value, head);
	} else if (http_is(name, "Transfer-Encoding")) {
		read_coding(value, head);
	} else if (http_is(name, "Connection")) {
		if (http_is(head->version, "HTTP/1.0") && http_lists(value, "keep-alive"))
			head->closes = false;
		head->closes |= http_lists(value, "close");
	} else if (http_is(name, "Upgrade")) {
		head->upgrade = value;
	} else if (http_is(name, "Host") && !head->status) {
		if (head->has_host || !endpoint_parse(value.data, value.len, &head->host))
			return false;
		head->has_host = true;
	}
	return true;
}

static bool has_bare_lf(const char *bytes, size_t len)
{
	for (const char *at = bytes; (at = memchr(at, '\n', len - (size_t)(at - bytes))); at++)
		if (at == bytes || at[-1] != '\r')
			return true;
	return false;
}

/* Of an answer only Content-Length, Connection, Transfer-Encoding and Upgrade matter, and the rest is long.
 */
static bool is_read(struct bytes line, const struct http_head *head)
{
	return !head->status || http_starts(line, "Content-L") || http_starts(line, "Conn") ||
	       http_starts(line, "Tr") || http_starts(line, "Up");
}

static enum parse read_headers(struct reader *reader, const void *bytes, size_t len, struct http_head *head)
{
	struct bytes line, name, value;

	if (!read_block(reader, &head->headers))
		return incomplete(len);
	head->len = (size_t)(reader->at - (const uint8_t *)bytes);
	head->closes = http_is(head->version, "HTTP/1.0");
	*reader = reader_of(head->headers.data, head->headers.len);
	while (http_read_line(reader, &line))
		if (is_read(line, head) &&
		    (http_split_field(line, &name, &value) ? !read_field(name, value, head) : !head->status))
			return PARSE_BAD;
	head->bare_lf = !head->status && has_bare_lf(bytes, head->len);
	if (head->coded && head->has_length)
		head->ambiguity = "it has both Content-Length and Transfer-Encoding";
	return PARSE_DONE;
}

enum parse http_parse_request(const void *bytes, size_t len, struct http_head *head)
{
	struct reader reader = head_reader(bytes, len);
	struct bytes line;

	*head = (struct http_head){ 0 };
	if (skip_empty_lines(&reader) && !http_is_token_byte((char)reader.at[0]))
		return PARSE_BAD;
	if (!http_read_line(&reader, &line))
		return incomplete(len);
	if (!read_request_line(line, head))
		return PARSE_BAD;
	return read_headers(&reader, bytes, len, head);
}

static bool read_status_line(struct bytes line, struct http_head *head)
{
	head->version = http_cut(&line, ' ');

	struct bytes digits = http_cut(&line, ' ');
	uint16_t value;

	if (!is_version(head->version) || digits.len != 3 || !port_parse(digits.data, digits.len, &value))
		return false;
	head->status = value;
	head->phrase = line;
	return value >= 100;
}

enum parse http_parse_response(const void *bytes, size_t len, struct http_head *head)
{
	struct reader reader = head_reader(bytes, len);
	struct bytes line;

	*head = (struct http_head){ 0 };
	if (!skip_empty_lines(&reader))
		return incomplete(len);
	if (reader.at[0] != 'H')
		return PARSE_BAD;
	if (!http_read_line(&reader, &line))
		return incomplete(len);
	return read_status_line(line, head) ? read_headers(&reader, bytes, len, head) : PARSE_BAD;
}

enum parse http_parse_final_response(const void *bytes, size_t len, struct http_head *head)
{
	size_t passed = 0, within = head_reader(bytes, len).left;
	enum parse result;

	while ((result = http_parse_response((const char *)bytes + passed, within - passed, head)) ==
		       PARSE_DONE &&
	       head->status < 200)
		passed += head->len;
	head->len += passed;
	return result == PARSE_MORE ? incomplete(len) : result;
}
