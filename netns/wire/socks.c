#include "netns/wire/socks.h"

#include "netns/wire/writer.h"

enum {
	LOGIN_VERSION = 1,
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
	greeting->acceptable = memchr(methods.at, SOCKS_NO_LOGIN, methods.left);
	greeting->choice[0] = SOCKS_VERSION;
	greeting->choice[1] = greeting->acceptable ? SOCKS_NO_LOGIN : SOCKS_NO_METHOD;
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

static void put_word(struct writer *writer, const char *bytes, size_t len)
{
	writer->overrun |= len > UINT8_MAX;
	put_uint(writer, (uint32_t)len, 1);
	put_bytes(writer, bytes, len);
}

static void put_request(struct writer *writer, const struct endpoint *target)
{
	size_t skip = address_is_v4(&target->address) ? ADDRESS_V4_OFFSET / 8 : 0;

	put_uint(writer, COMMAND_CONNECT << 8, 2);
	put_uint(writer, target->named ? TYPE_NAME : skip ? TYPE_V4 : TYPE_V6, 1);
	if (target->named)
		put_word(writer, target->name.text, target->name.len);
	else
		put_bytes(writer, target->address.bytes + skip, sizeof(target->address.bytes) - skip);
	put_uint(writer, target->port, 2);
}

size_t socks_build_turn(enum socks_turn turn, const char *login, const struct endpoint *target,
			uint8_t out[SOCKS_LOGIN_MAX])
{
	struct writer writer = writer_of(out, SOCKS_LOGIN_MAX);
	size_t user = strcspn(login, ":");
	const char *password = login + user + (login[user] == ':');

	put_uint(&writer, turn == SOCKS_LOGIN ? LOGIN_VERSION : SOCKS_VERSION, 1);
	if (turn == SOCKS_GREETING) {
		put_word(&writer, (const char[]){ SOCKS_NO_LOGIN, SOCKS_PASSWORD }, *login ? 2 : 1);
	} else if (turn == SOCKS_LOGIN) {
		put_word(&writer, login, user);
		put_word(&writer, password, strlen(password));
	} else {
		put_request(&writer, target);
	}
	return writer_finish(&writer);
}

/* Servers differ in the version that they put before a login's answer, and in what follows a failure. */
enum parse socks_parse_answer(enum socks_turn turn, const void *bytes, size_t len,
			      struct socks_answer *answer)
{
	struct reader reader = reader_of(bytes, len);

	if (read_uint(&reader, 1) != SOCKS_VERSION && turn != SOCKS_LOGIN && !reader.overrun)
		return PARSE_BAD;
	answer->value = read_uint(&reader, 1);
	if (turn == SOCKS_REQUEST && answer->value == SOCKS_OK) {
		uint32_t type = read_uint(&reader, 2) & UINT8_MAX;

		if (!reader.overrun && type != TYPE_V4 && type != TYPE_NAME && type != TYPE_V6)
			return PARSE_BAD;
		read_part(&reader, (type == TYPE_NAME ? read_uint(&reader, 1)
				    : type == TYPE_V4 ? 4
						      : 16) +
					   2);
	}
	answer->len = len - reader.left;
	return reader.overrun ? PARSE_MORE : PARSE_DONE;
}
