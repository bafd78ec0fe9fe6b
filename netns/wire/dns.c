#include "netns/wire/dns.h"

#include "base/text.h"
#include "netns/wire/writer.h"

enum {
	HEADER_LEN = 12,
	NAME_WIRE_MAX = 255,
	CLASS_IN = 1,
	POINTER_TO_QUESTION = 0xc000 | HEADER_LEN,
	FLAG_RESPONSE = 0x8000,
	FLAG_OPCODE = 0x7800,
	FLAG_AUTHORITATIVE = 0x0400,
	FLAG_RECURSION_DESIRED = 0x0100,
	FLAG_RECURSION_AVAILABLE = 0x0080,
};

/* The question comes first, so a compression pointer has nothing to point at and counts as a long label. */
static bool read_name(struct reader *reader, struct dns_query *query)
{
	struct writer spelled = writer_of(query->spelled, NAME_WIRE_MAX - 2);
	bool dot_in_label = false;

	for (struct reader label; (label = read_counted(reader, 1)).left > 0;) {
		if (label.left > HOSTNAME_LABEL_MAX)
			return false;
		if (spelled.len > 0)
			put_text(&spelled, ".");
		put_bytes(&spelled, label.at, label.left);
		dot_in_label = dot_in_label || memchr(label.at, '.', label.left);
	}
	if (reader->overrun || spelled.overrun)
		return false;
	query->spelled_len = spelled.len;
	query->name_ok = !dot_in_label && hostname_parse(query->spelled, spelled.len, &query->name);
	return true;
}

static enum dns_code read_question(struct reader *reader, struct dns_query *query)
{
	const uint8_t *start = reader->at;

	if (!read_name(reader, query))
		return DNS_FORMERR;
	query->type = (uint16_t)read_uint(reader, 2);

	uint32_t class = read_uint(reader, 2);

	if (reader->overrun)
		return DNS_FORMERR;
	query->question_len = (size_t)(reader->at - start);
	memcpy(query->question, start, query->question_len);
	return class == CLASS_IN ? DNS_OK : DNS_NOTIMP;
}

enum parse dns_parse_query(const void *bytes, size_t len, struct dns_query *query)
{
	struct reader reader = reader_of(bytes, len), header = read_part(&reader, HEADER_LEN);

	*query = (struct dns_query){ 0 };
	query->id = (uint16_t)read_uint(&header, 2);
	query->flags = (uint16_t)read_uint(&header, 2);
	if (header.overrun || query->flags & FLAG_RESPONSE)
		return PARSE_BAD;
	if (query->flags & FLAG_OPCODE)
		query->fault = DNS_NOTIMP;
	else
		query->fault = read_uint(&header, 2) == 1 ? read_question(&reader, query) : DNS_FORMERR;
	query->name_ok = query->name_ok && !query->fault;
	return PARSE_DONE;
}

enum parse dns_parse_stream(const void *bytes, size_t len, struct dns_query *query, size_t *used)
{
	struct reader reader = reader_of(bytes, len);
	size_t size = read_uint(&reader, 2);

	if (size > DNS_QUERY_MAX)
		return PARSE_BAD;

	struct reader message = read_part(&reader, size);

	if (message.overrun)
		return PARSE_MORE;
	*used = size + 2;
	return dns_parse_query(message.at, message.left, query);
}

bool dns_reverse_address(const struct dns_query *query, struct address *address)
{
	static const char suffix[] = ".in-addr.arpa";
	struct address backwards;

	if (!query->name_ok || !text_ends_with(query->name.text, suffix) ||
	    !address_parse(query->name.text, query->name.len - strlen(suffix), &backwards))
		return false;

	const uint8_t *part = backwards.bytes + 12;

	*address = address_from_v4((uint8_t[]){ part[3], part[2], part[1], part[0] });
	return true;
}

static void put_name(struct writer *writer, const struct hostname *name)
{
	for (const char *label = name->text; label < name->text + name->len;) {
		size_t len = strcspn(label, ".");

		put_uint(writer, (uint32_t)len, 1);
		put_bytes(writer, label, len);
		label += len + 1;
	}
	put_uint(writer, 0, 1);
}

/* Writes nothing if the answer has no record of the type asked for. */
static void put_record_data(struct writer *writer, uint16_t type, const struct dns_answer *answer)
{
	const struct address *address = answer->address;

	if (type == DNS_TYPE_A && address && address_is_v4(address))
		put_bytes(writer, address->bytes + 12, 4);
	else if (type == DNS_TYPE_AAAA && address && !address_is_v4(address))
		put_bytes(writer, address->bytes, sizeof(address->bytes));
	else if (type == DNS_TYPE_PTR && answer->name)
		put_name(writer, answer->name);
}

static void put_message(struct writer *writer, const struct dns_query *query, const struct dns_answer *answer)
{
	uint8_t data_bytes[NAME_WIRE_MAX];
	struct writer data = writer_of(data_bytes, sizeof(data_bytes));
	uint32_t echoed = query->flags & (FLAG_OPCODE | FLAG_RECURSION_DESIRED);

	if (answer->code == DNS_OK && !query->fault)
		put_record_data(&data, query->type, answer);
	put_uint(writer, query->id, 2);
	put_uint(writer,
		 FLAG_RESPONSE | FLAG_AUTHORITATIVE | FLAG_RECURSION_AVAILABLE | echoed | answer->code, 2);
	put_uint(writer, query->question_len > 0, 2);
	put_uint(writer, data.len > 0, 2);
	put_uint(writer, 0, 4);
	put_bytes(writer, query->question, query->question_len);
	if (data.len == 0)
		return;
	put_uint(writer, POINTER_TO_QUESTION, 2);
	put_uint(writer, query->type, 2);
	put_uint(writer, CLASS_IN, 2);
	put_uint(writer, answer->ttl, 4);
	put_uint(writer, (uint32_t)data.len, 2);
	put_bytes(writer, data_bytes, data.len);
}

size_t dns_build_answer(const struct dns_query *query, const struct dns_answer *answer, bool stream,
			uint8_t out[DNS_ANSWER_MAX])
{
	size_t front = stream ? 2 : 0;
	struct writer length = writer_of(out, front),
		      message = writer_of(out + front, DNS_ANSWER_MAX - front);

	put_message(&message, query, answer);
	put_uint(&length, (uint32_t)message.len, front);
	return front + message.len;
}
