#include "netns/wire/tls.h"

#include "netns/wire/writer.h"

enum {
	RECORD_HANDSHAKE = 22,
	HANDSHAKE_CLIENT_HELLO = 1,
	EXTENSION_SERVER_NAME = 0,
	NAME_TYPE_HOST = 0,
};

/* Servers differ over which of several names counts, so there must be exactly one. */
static bool read_server_name(struct reader extension, struct tls_hello *hello)
{
	struct reader list = read_counted(&extension, 2);
	uint32_t type = read_uint(&list, 1);
	struct reader name = read_counted(&list, 2);

	if (hello->has_name || list.overrun || list.left || extension.left || type != NAME_TYPE_HOST)
		return false;
	hello->has_name = true;
	return endpoint_parse_host((const char *)name.at, name.left, &hello->server);
}

static bool read_hello(struct reader body, struct tls_hello *hello)
{
	read_part(&body, 2 + 32); /* version, random */
	read_counted(&body, 1);	  /* session */
	read_counted(&body, 2);	  /* cipher suites */
	read_counted(&body, 1);	  /* compression */
	if (body.left == 0)
		return !body.overrun;

	struct reader extensions = read_counted(&body, 2);

	while (extensions.left > 0) {
		uint32_t type = read_uint(&extensions, 2);
		struct reader extension = read_counted(&extensions, 2);

		if (type == EXTENSION_SERVER_NAME && !read_server_name(extension, hello))
			return false;
	}
	return !extensions.overrun && body.left == 0;
}

static enum parse read_record(struct reader *wire, struct writer *joined)
{
	if (wire->left > 0 && wire->at[0] != RECORD_HANDSHAKE)
		return PARSE_BAD;
	read_part(wire, 3);

	struct reader fragment = read_counted(wire, 2);

	if (fragment.overrun)
		return PARSE_MORE;
	put_bytes(joined, fragment.at, fragment.left);
	return fragment.left > 0 ? PARSE_DONE : PARSE_BAD;
}

enum parse tls_parse_hello(const void *bytes, size_t len, struct tls_hello *hello)
{
	uint8_t storage[TLS_HELLO_MAX];
	struct reader wire = reader_of(bytes, len < TLS_HELLO_MAX ? len : TLS_HELLO_MAX), body;
	struct writer joined = writer_of(storage, sizeof(storage));

	*hello = (struct tls_hello){ 0 };
	do {
		enum parse result = read_record(&wire, &joined);

		if (result != PARSE_DONE)
			return len < TLS_HELLO_MAX ? result : PARSE_BAD;

		struct reader message = reader_of(storage, joined.len);

		if (read_uint(&message, 1) != HANDSHAKE_CLIENT_HELLO)
			return PARSE_BAD;
		body = read_counted(&message, 3);
	} while (body.overrun);
	return read_hello(body, hello) ? PARSE_DONE : PARSE_BAD;
}
