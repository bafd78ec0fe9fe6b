#include "netns/wire/git_push.h"

#include <stdlib.h>

#include "base/text.h"

#define HEX "0123456789abcdef"
#define FLUSH "0000"

enum {
	LENGTH_SIZE = 4,
	PACKET_MAX = 65520,
	BAND_MAX = 995, /* the older side-band's packets hold no more */
	REF_MAX = 4096,
};

/* The length of the SHA-1 or SHA-256 id at TEXT, or 0. */
static size_t id_len(const char *text)
{
	size_t len = strspn(text, HEX);

	return len == 40 || len == 64 ? len : 0;
}

static bool add_command(struct arena *arena, struct git_push *push, const char *line)
{
	size_t len = id_len(line);

	if (!len || line[len] != ' ' || id_len(line + len + 1) != len || line[2 * len + 1] != ' ')
		return false;
	const char *ref = line + 2 * len + 2;

	vec_push(arena, &push->commands, { ref, strspn(line + len + 1, "0") == len });
	return *ref && strlen(ref) <= REF_MAX && !strchr(ref, ' ');
}

static bool read_first(struct arena *arena, struct git_push *push, const char *line, const char *abilities)
{
	const char *shallow = text_after(line, "shallow ");

	if (shallow)
		return !abilities && id_len(shallow) && !shallow[id_len(shallow)];
	if (abilities) {
		push->has_options = strstr(abilities, "push-options");
		push->wants_report = strstr(abilities, "report-status");
		push->has_bands = strstr(abilities, "side-band");
	}
	push->stage = streq(line, "push-cert") ? PUSH_CERT_HEAD : PUSH_COMMANDS;
	return push->stage == PUSH_CERT_HEAD || add_command(arena, push, line);
}

static bool read_cert_head(struct arena *arena, struct git_push *push, const char *line)
{
	static const char *const fields[] = { "certificate version ", "pusher ", "pushee ", "nonce " };
	const char *option = text_after(line, "push-option ");

	if (option)
		vec_push(arena, &push->options, option);
	array_each(field, fields)
		if (text_after(line, *field))
			return true;
	if (!*line)
		push->stage = PUSH_CERT_COMMANDS;
	return option || !*line;
}

/* git takes all up to the last signature for commands. So no line after the first one may look like any. */
static bool read_signature(struct git_push *push, const char *line)
{
	const char *space = strchr(line, ' ');

	if (streq(line, "push-cert-end"))
		push->stage = PUSH_CERT_END;
	return !space || text_after(line, "-----END ") || (space > line && space[-1] == ':');
}

static bool read_line(struct arena *arena, struct git_push *push, const char *line)
{
	switch (push->stage) {
	case PUSH_CERT_HEAD:
		return read_cert_head(arena, push, line);
	case PUSH_CERT_COMMANDS:
		if (!text_after(line, "-----BEGIN "))
			return add_command(arena, push, line);
		push->stage = PUSH_CERT_SIGNATURE;
		return push->commands.len > 0;
	case PUSH_CERT_SIGNATURE:
		return read_signature(push, line);
	case PUSH_OPTIONS:
		vec_push(arena, &push->options, line);
		return true;
	default:
		return push->stage == PUSH_COMMANDS && add_command(arena, push, line);
	}
}

/* A server joins a certificate's packets and splits them at line ends, so each must be exactly one line. */
static bool read_packet(struct arena *arena, struct git_push *push, struct reader packet)
{
	bool ends_line = packet.left > 0 && packet.at[packet.left - 1] == '\n';
	size_t len = packet.left - ends_line;
	const char *line = arena_copy(arena, packet.at, len);
	const char *abilities = strlen(line) < len ? line + strlen(line) + 1 : NULL;

	if (memchr(line, '\n', len) || strchr(line, '\r'))
		return false;
	if (push->stage == PUSH_SHALLOW)
		return read_first(arena, push, line, abilities);
	return !abilities && (ends_line || push->stage == PUSH_COMMANDS || push->stage == PUSH_OPTIONS) &&
	       read_line(arena, push, line);
}

static bool read_flush(struct git_push *push)
{
	if (push->stage >= PUSH_CERT_HEAD && push->stage <= PUSH_CERT_SIGNATURE)
		return false;
	push->stage = push->has_options && push->stage != PUSH_OPTIONS ? PUSH_OPTIONS : PUSH_PACK;
	return true;
}

enum parse git_push_parse(struct arena *arena, struct bytes bytes, struct git_push *push)
{
	while (push->stage != PUSH_PACK) {
		struct reader reader = reader_of(bytes.data + push->len, bytes.len - push->len);
		struct reader head = read_part(&reader, LENGTH_SIZE);
		char digits[LENGTH_SIZE + 1] = "";

		if (head.overrun)
			return PARSE_MORE;
		size_t size = strtoul(memcpy(digits, head.at, LENGTH_SIZE), NULL, 16);

		if (strspn(digits, HEX) < LENGTH_SIZE || (size && size <= LENGTH_SIZE) || size > PACKET_MAX ||
		    push->len + (size ?: LENGTH_SIZE) > GIT_PUSH_MAX)
			return PARSE_BAD;
		struct reader packet = read_part(&reader, size ? size - LENGTH_SIZE : 0);

		if (packet.overrun)
			return PARSE_MORE;
		if (!(size ? read_packet(arena, push, packet) : read_flush(push)))
			return PARSE_BAD;
		push->len += LENGTH_SIZE + packet.left;
	}
	return PARSE_DONE;
}

static const char *packet_of(struct arena *arena, const char *text)
{
	return arena_printf(arena, "%04zx%s", strlen(text) + LENGTH_SIZE, text);
}

static void add_band(struct arena *arena, struct strlist *packets, char band, const char *text)
{
	for (size_t at = 0, len = strlen(text); at < len; at += BAND_MAX)
		vec_push(arena, packets,
			 packet_of(arena, arena_printf(arena, "%c%.*s", band, BAND_MAX, text + at)));
}

struct bytes git_push_refusal(struct arena *arena, const struct git_push *push, const char *reason,
			      const char *message)
{
	struct strlist report = { 0 }, bands = { 0 };

	vec_push(arena, &report, packet_of(arena, "unpack ok\n"));
	vec_each(command, &push->commands)
		vec_push(arena, &report,
			 packet_of(arena, arena_printf(arena, "ng %s %s\n", command->ref, reason)));
	vec_push(arena, &report, FLUSH);
	const char *text = strlist_join(arena, &report, "");

	if (push->has_bands) {
		add_band(arena, &bands, 2, arena_printf(arena, "%s\n", message));
		add_band(arena, &bands, 1, text);
		vec_push(arena, &bands, FLUSH);
		text = strlist_join(arena, &bands, "");
	}
	return (struct bytes){ text, strlen(text) };
}
