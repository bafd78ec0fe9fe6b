#include "netns/wire/http.h"

#include "netns/wire/http_text.h"

static struct reader head_reader(const void *bytes, size_t len)
{
	return reader_of(bytes, len < HTTP_HEAD_MAX ? len : HTTP_HEAD_MAX);
}

static enum parse incomplete(size_t len)
{
	return len < HTTP_HEAD_MAX ? PARSE_MORE : PARSE_BAD;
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

static bool read_headers(struct http_head *head)
{
	struct reader reader = reader_of(head->headers.data, head->headers.len);
	struct bytes line, name, value;

	while (http_read_line(&reader, &line)) {
		if (!http_split_field(line, &name, &value))
			return false;
		if (!http_is(name, "Host"))
			continue;
		if (head->has_host || !endpoint_parse(value.data, value.len, &head->host))
			return false;
		head->has_host = true;
	}
	return true;
}

enum parse http_parse_request(const void *bytes, size_t len, struct http_head *head)
{
	struct reader reader = head_reader(bytes, len);
	struct bytes line;

	*head = (struct http_head){ 0 };
	while (reader.left > 0 && (reader.at[0] == '\r' || reader.at[0] == '\n'))
		read_part(&reader, 1);
	if (reader.left > 0 && !http_is_token_byte((char)reader.at[0]))
		return PARSE_BAD;
	if (!http_read_line(&reader, &line))
		return incomplete(len);
	if (!read_request_line(line, head))
		return PARSE_BAD;
	if (!read_block(&reader, &head->headers))
		return incomplete(len);
	head->len = (size_t)(reader.at - (const uint8_t *)bytes);
	return read_headers(head) ? PARSE_DONE : PARSE_BAD;
}

static bool read_status_line(struct bytes line, unsigned *code)
{
	struct bytes version = http_cut(&line, ' '), digits = http_cut(&line, ' ');
	uint16_t value;

	if (!is_version(version) || digits.len != 3 || !port_parse(digits.data, digits.len, &value))
		return false;
	*code = value;
	return value >= 100;
}

enum parse http_parse_status(const void *bytes, size_t len, struct http_status *status)
{
	struct reader reader = head_reader(bytes, len);
	struct bytes line, headers;

	do {
		if (reader.left > 0 && reader.at[0] != 'H')
			return PARSE_BAD;
		if (!http_read_line(&reader, &line))
			return incomplete(len);
		if (!read_status_line(line, &status->code))
			return PARSE_BAD;
		if (!read_block(&reader, &headers))
			return incomplete(len);
	} while (status->code < 200);
	status->len = (size_t)(reader.at - (const uint8_t *)bytes);
	return PARSE_DONE;
}
