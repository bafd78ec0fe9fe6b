#include <stdio.h>

#include "netns/wire/base64.h"
#include "netns/wire/http.h"
#include "netns/wire/http_text.h"

static void put_field(struct writer *writer, const char *name, const char *value)
{
	put_text(writer, name);
	put_text(writer, ": ");
	put_text(writer, value);
	put_text(writer, "\r\n");
}

/* Each line keeps its own ending, so that the result grows by a bounded amount. Returns whether it upgrades.
 */
static bool put_end_to_end_fields(struct writer *writer, struct bytes headers)
{
	struct reader reader = reader_of(headers.data, headers.len);
	struct bytes line, name, value;
	bool upgrade = false;

	while (http_read_line(&reader, &line) && http_split_field(line, &name, &value)) {
		upgrade = upgrade || (http_is(name, "Upgrade") && value.len > 0);
		if (!http_is(name, "Host") && !http_is(name, "Connection") && !http_is(name, "Keep-Alive") &&
		    !http_starts(name, "Proxy-"))
			put_bytes(writer, line.data, (size_t)((const char *)reader.at - line.data));
	}
	return upgrade;
}

size_t http_build_origin_form(const struct http_head *head, char *out, size_t size)
{
	struct writer writer = writer_of(out, size);
	struct endpoint host = head->target;

	if (host.port == (head->https ? 443 : 80))
		host.port = 0;
	put_bytes(&writer, head->method.data, head->method.len);
	put_text(&writer, http_starts(head->path, "/") ? " " : " /");
	put_bytes(&writer, head->path.data, head->path.len);
	put_text(&writer, " ");
	put_bytes(&writer, head->version.data, head->version.len);
	put_text(&writer, "\r\n");
	put_field(&writer, "Host", endpoint_format(&host).text);
	put_field(&writer, "Connection", put_end_to_end_fields(&writer, head->headers) ? "Upgrade" : "close");
	put_text(&writer, "\r\n");
	return writer_finish(&writer);
}

size_t http_build_connect(const struct endpoint *target, const char *login, char *out, size_t size)
{
	struct writer writer = writer_of(out, size);
	struct endpoint_text authority = endpoint_format(target);

	put_text(&writer, "CONNECT ");
	put_text(&writer, authority.text);
	put_text(&writer, " HTTP/1.1\r\n");
	put_field(&writer, "Host", authority.text);
	if (login) {
		put_text(&writer, "Proxy-Authorization: Basic ");
		put_base64(&writer, login, strlen(login));
		put_text(&writer, "\r\n");
	}
	put_text(&writer, "\r\n");
	return writer_finish(&writer);
}

const char *http_status_phrase(unsigned code)
{
	switch (code) {
	case 100:
		return "Continue";
	case 200:
		return "OK";
	case 400:
		return "Bad Request";
	case 403:
		return "Forbidden";
	case 421:
		return "Misdirected Request";
	case 502:
		return "Bad Gateway";
	case 503:
		return "Service Unavailable";
	case 504:
		return "Gateway Timeout";
	default:
		return "Refused";
	}
}

size_t http_build_refusal(unsigned code, const char *text, char *out, size_t size)
{
	int len = snprintf(
		out, size,
		"HTTP/1.1 %u %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
		"Connection: close\r\n\r\nhedgerow: %s\n",
		code, http_status_phrase(code), strlen("hedgerow: \n") + strlen(text), text);

	return len > 0 && (size_t)len < size ? (size_t)len : 0;
}
