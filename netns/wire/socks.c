#include "netns/wire/socks.h"

#include <string.h>

enum {
	METHOD_NO_LOGIN = 0,
	METHOD_NONE_ACCEPTABLE = 0xff,
	COMMAND_CONNECT = 1,
	TYPE_V4 = 1,
	TYPE_NAME = 3,
	TYPE_V6 = 4,
};

enum parse socks_parse_greeting(const void *bytes, size_t len, struct socks_greeting *greeting)
{
	struct reader reader = reader_of(bytes, len);

	if (read_uint(&reader, 1) != SOCKS_VERSION && !reader.overrun)
		return PARSE_BAD;

	struct reader methods = read_counted(&reader, 1);

	if (methods.overrun)
		return PARSE_MORE;
	greeting->len = len - reader.left;
	greeting->acceptable = memchr(methods.at, METHOD_NO_LOGIN, methods.left);
	greeting->choice[0] = SOCKS_VERSION;
	greeting->choice[1] = greeting->acceptable ? METHOD_NO_LOGIN : METHOD_NONE_ACCEPTABLE;
	return PARSE_DONE;
}

static bool read_host(uint32_t type, struct reader host, struct endpoint *target)
{
	if (type == TYPE_NAME)
		return endpoint_parse_host((const char *)host.at, host.left, target);
	target->address = type == TYPE_V4 ? address_from_v4(host.at) : address_from_v6(host.at);
	return true;
}

enum parse socks_parse_request(const void *bytes, size_t len, struct socks_request *request)
{
	struct reader reader = reader_of(bytes, len);

	*request = (struct socks_request){ 0 };
	if (read_uint(&reader, 1) != SOCKS_VERSION && !reader.overrun)
		return PARSE_BAD;

	uint32_t command = read_uint(&reader, 2) >> 8, type = read_uint(&reader, 1);

	if (!reader.overrun && type != TYPE_V4 && type != TYPE_NAME && type != TYPE_V6) {
		*request =
			(struct socks_request){ .len = len - reader.left, .fault = SOCKS_BAD_ADDRESS_TYPE };
		return PARSE_DONE;
	}

	struct reader host =
		type == TYPE_NAME ? read_counted(&reader, 1) : read_part(&reader, type == TYPE_V4 ? 4 : 16);

	request->target.port = (uint16_t)read_uint(&reader, 2);
	if (reader.overrun)
		return PARSE_MORE;
	request->len = len - reader.left;
	if (command != COMMAND_CONNECT)
		request->fault = SOCKS_BAD_COMMAND;
	else if (!read_host(type, host, &request->target) || request->target.port == 0)
		request->fault = SOCKS_NOT_ALLOWED;
	return PARSE_DONE;
}

void socks_build_reply(enum socks_code code, uint8_t out[SOCKS_REPLY_LEN])
{
	const uint8_t reply[SOCKS_REPLY_LEN] = { SOCKS_VERSION, (uint8_t)code, 0, TYPE_V4 };

	memcpy(out, reply, sizeof(reply));
}
