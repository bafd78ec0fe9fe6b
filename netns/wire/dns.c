#include "netns/wire/dns.h"

#include <stdio.h>

#include "base/text.h"
#include "netns/wire/writer.h"

enum {
	HEADER_LEN = 12,
	NAME_WIRE_MAX = 255,
	CLASS_IN = 1,
	POINTER = 0xc000,
	POINTERS_MAX = NAME_WIRE_MAX / 2, /* in one name */
	FLAG_RESPONSE = 0x8000,
	FLAG_OPCODE = 0x7800,
	FLAG_AUTHORITATIVE = 0x0400,
	FLAG_TRUNCATED = 0x0200,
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

bool dns_is_fetched(uint16_t type)
{
	return type == DNS_TYPE_CNAME || type == DNS_TYPE_MX || type == DNS_TYPE_TXT || type == DNS_TYPE_SRV;
}

/* What follows TEXT's first label, if that is an underscore and one of WORDS; or NULL. */
static const char *after_label(const char *text, const char *words)
{
	char word[HOSTNAME_LABEL_MAX + 2];
	size_t len = strcspn(text, ".");

	if (*text != '_' || !text[len])
		return NULL;
	snprintf(word, sizeof(word), " %.*s ", (int)len - 1, text + 1);
	return strstr(words, word) ? text + len + 1 : NULL;
}

bool dns_service_host(const struct hostname *name, struct hostname *host)
{
	static const char services[] =
		" amqp amqps autodiscover caldav caldavs carddav carddavs couchbase couchbases etcd-client"
		" etcd-client-ssl etcd-server etcd-server-ssl gc git grpc grpclb http https imap imaps "
		"kerberos"
		" kpasswd ldap ldaps matrix matrix-fed minecraft mongodb mysql mysqlx nats pop3 pop3s "
		"postgresql"
		" redis sip sips smtp ssh submission submissions xmpp-client xmpp-server ";
	const char *rest = after_label(name->text, services);

	rest = rest ? after_label(rest, " tcp tls udp ") : NULL;
	rest = rest ?: after_label(name->text, " acme-challenge dmarc grpc_config kerberos mta-sts ");
	return rest && hostname_parse(rest, strlen(rest), host);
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

/* The answers of a message. */
struct records {
	struct writer writer;
	uint16_t type;
	uint32_t count;
	bool truncated;
};

static void put_record(struct records *records, uint32_t ttl, const void *data, size_t len)
{
	struct writer writer = records->writer;

	put_uint(&writer, POINTER | HEADER_LEN, 2);
	put_uint(&writer, records->type, 2);
	put_uint(&writer, CLASS_IN, 2);
	put_uint(&writer, ttl, 4);
	put_uint(&writer, (uint32_t)len, 2);
	put_bytes(&writer, data, len);
	records->truncated |= writer.overrun;
	if (records->truncated)
		return;
	records->writer = writer;
	records->count++;
}

/* Reads a name of MESSAGE, and writes it without compression. */
static bool expand_name(struct reader message, struct reader *reader, struct writer *out)
{
	struct reader elsewhere;
	size_t start = out->len;

	for (int pointers = 0; pointers <= POINTERS_MAX;) {
		uint32_t len = read_uint(reader, 1);

		if (len >= POINTER >> 8) {
			uint32_t offset = (len << 8 | read_uint(reader, 1)) - POINTER;

			elsewhere = reader->overrun ? *reader : message;
			reader = &elsewhere;
			read_part(reader, offset);
			pointers++;
			continue;
		}
		put_uint(out, len, 1);
		struct reader label = read_part(reader, len);

		put_bytes(out, label.at, label.left);
		if (len > HOSTNAME_LABEL_MAX || label.overrun || out->overrun ||
		    out->len - start > NAME_WIRE_MAX)
			return false;
		if (len == 0)
			return true;
	}
	return false;
}

static bool skip_name(struct reader message, struct reader *reader)
{
	uint8_t name[NAME_WIRE_MAX];
	struct writer unused = writer_of(name, sizeof(name));

	return expand_name(message, reader, &unused);
}

static bool copy_text(struct records *records, uint32_t ttl, struct reader data)
{
	put_record(records, ttl, data.at, data.left);
	while (data.left > 0)
		read_counted(&data, 1);
	return !data.overrun;
}

/* These types hold some numbers and then a name. */
static bool copy_target(struct records *records, uint32_t ttl, struct reader data, struct reader message)
{
	struct reader numbers = read_part(&data, records->type == DNS_TYPE_SRV	? 6
						 : records->type == DNS_TYPE_MX ? 2
										: 0);
	uint8_t bytes[6 + NAME_WIRE_MAX];
	struct writer whole = writer_of(bytes, sizeof(bytes));

	put_bytes(&whole, numbers.at, numbers.left);
	if (!expand_name(message, &data, &whole) || data.left > 0)
		return false;
	put_record(records, ttl, bytes, whole.len);
	return true;
}

static bool copy_record(struct records *records, struct reader *reader, struct reader message)
{
	if (!skip_name(message, reader))
		return false;
	uint32_t type = read_uint(reader, 2), class = read_uint(reader, 2), ttl = read_uint(reader, 4);
	struct reader data = read_counted(reader, 2);

	if (data.overrun || type != records->type || class != CLASS_IN)
		return !data.overrun;
	return type == DNS_TYPE_TXT ? copy_text(records, ttl, data)
				    : copy_target(records, ttl, data, message);
}

static bool copy_fetched(struct records *records, struct reader message)
{
	struct reader reader = message;

	read_part(&reader, 4);
	uint32_t questions = read_uint(&reader, 2), answers = read_uint(&reader, 2);

	read_part(&reader, 4);
	bool valid = questions == 1 && skip_name(message, &reader) && !read_part(&reader, 4).overrun;

	while (valid && answers--)
		valid = copy_record(records, &reader, message);
	return valid;
}

static enum dns_code put_records(struct records *records, const struct dns_answer *answer)
{
	uint8_t bytes[NAME_WIRE_MAX];
	struct writer data = writer_of(bytes, sizeof(bytes));
	struct records none = *records;

	put_record_data(&data, records->type, answer);
	if (data.len > 0)
		put_record(records, answer->ttl, bytes, data.len);
	if (!answer->fetched.left || !dns_is_fetched(records->type) || copy_fetched(records, answer->fetched))
		return DNS_OK;
	*records = none;
	return DNS_SERVFAIL;
}

size_t dns_build_answer(const struct dns_query *query, const struct dns_answer *answer, bool stream,
			uint8_t out[DNS_ANSWER_MAX])
{
	size_t front = stream ? 2 : 0, head_len = HEADER_LEN + query->question_len;
	size_t room = (stream ? DNS_MESSAGE_MAX : DNS_DATAGRAM_MAX) - head_len;
	struct writer head = writer_of(out, front + head_len);
	struct records records = { writer_of(out + head.size, room), query->type };
	enum dns_code code = answer->code || query->fault ? answer->code : put_records(&records, answer);
	uint32_t flags = (query->flags & (FLAG_OPCODE | FLAG_RECURSION_DESIRED)) | FLAG_RESPONSE |
			 FLAG_AUTHORITATIVE | FLAG_RECURSION_AVAILABLE |
			 (records.truncated ? FLAG_TRUNCATED : 0);

	put_uint(&head, (uint32_t)(head_len + records.writer.len), front);
	put_uint(&head, query->id, 2);
	put_uint(&head, flags | code, 2);
	put_uint(&head, query->question_len > 0, 2);
	put_uint(&head, records.count, 2);
	put_uint(&head, 0, 4);
	put_bytes(&head, query->question, query->question_len);
	return head.len + records.writer.len;
}
