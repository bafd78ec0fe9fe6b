#include "netns/intercept/scrub.h"

#include <ctype.h>
#include <string.h>

#include "netns/intercept/sieve.h"
#include "netns/wire/base64.h"
#include "spec/secrets/spellings.h"

enum {
	NEEDLE_MIN = 6, /* anything shorter turns up by chance, and overwriting it would corrupt downloads */
	/* Were one matching byte held back, a stream that pauses after it would stall. */
	HARMLESS_BYTES = 2,
	WRAP_WIDTH_MIN = 60, /* encoders wrap at 60, 64 or 76 */
};

_Static_assert(MARK_LEN <= HARMLESS_BYTES + 1, "the sieve's time tells no more than what is held back");

static void add_needle(struct arena *arena, struct needles *needles, const char *text, const char *cover)
{
	struct needle needle = { .text = text, .len = strlen(text) };
	char *filled = arena_alloc(arena, needle.len + 1);
	size_t cover_len = strlen(cover);

	vec_each(other, needles)
		if (strcmp(other->text, text) == 0)
			return;
	if (needle.len < NEEDLE_MIN)
		return;
	for (size_t at = 0; at < needle.len; at++)
		filled[at] = cover[at % cover_len];
	while (needle.harmless < needle.len - NEEDLE_MIN && filled[needle.harmless] == text[needle.harmless])
		needle.harmless++;
	if (needle.harmless < HARMLESS_BYTES)
		needle.harmless = HARMLESS_BYTES;
	needle.cover = filled;
	vec_push(arena, needles, needle);
}

/* The end of a Basic login whose password is VALUE, after a user's name of USER_LEN bytes, modulo three. */
static const char *basic_end(struct arena *arena, size_t user_len, const char *value)
{
	const char *login = arena_printf(arena, "%.*s:%s", (int)user_len, "uu", value);
	size_t size = 2 * strlen(login) + 4;
	struct writer writer = writer_of(arena_alloc(arena, size + 1), size);

	put_base64(&writer, login, strlen(login));
	return (const char *)writer.bytes + (user_len * 8 + 8) / 6;
}

/* git-lfs sends back the login that a server echoes, so there even the shared digits must be the stand-in's.
 */
void needles_add(struct arena *arena, struct needles *needles, const char *value, const char *stand_in)
{
	if (strlen(value) < NEEDLE_MIN)
		return;
	for (size_t user_len = 0; user_len < 3 && strlen(value) == strlen(stand_in); user_len++)
		add_needle(arena, needles, basic_end(arena, user_len, value),
			   basic_end(arena, user_len, stand_in));
	struct pairlist spellings = spellings_of(arena, value, stand_in);

	vec_each(spelling, &spellings)
		add_needle(arena, needles, spelling->key, spelling->value);
}

/* A client can have guesses echoed, so past a harmless start the time must not tell how much matches. */
static bool starts_with(const char *at, const char *end, const struct needle *needle)
{
	uint64_t differs = 0, ours, theirs;
	size_t done = 0;

	if ((size_t)(end - at) < needle->len || memcmp(at, needle->text, needle->harmless + 1) != 0)
		return false;
	for (; done + sizeof(ours) <= needle->len; done += sizeof(ours)) {
		memcpy(&ours, needle->text + done, sizeof(ours));
		memcpy(&theirs, at + done, sizeof(theirs));
		differs |= ours ^ theirs;
	}
	for (; done < needle->len; done++)
		differs |= (uint8_t)(at[done] ^ needle->text[done]);
	return differs == 0;
}

static void scrub_group(const struct needle *group, size_t count, struct bytes bytes)
{
	const char *end = bytes.data + bytes.len;
	struct sieve sieve = { 0 };

	for (unsigned index = 0; index < count; index++)
		sieve_add(&sieve, index, group[index].text);
	for (const char *at = bytes.data; (at = sieve_find(&sieve, at, end));) {
		const struct needle *longest = NULL;

		for (unsigned marks = sieve_test(&sieve, at); marks; marks &= marks - 1) {
			const struct needle *needle = &group[__builtin_ctz(marks)];

			if ((!longest || needle->len > longest->len) && starts_with(at, end, needle))
				longest = needle;
		}
		at = longest ? mempcpy((char *)at, longest->cover, longest->len) : at + 1;
	}
}

static bool may_be_in(const struct needle *needle, char byte)
{
	return byte &&
	       (isalnum((unsigned char)byte) || strchr("-._~+/=%\\", byte) || strchr(needle->text, byte));
}

/*
 * The longest end of the window that may be a start of the needle. The client sees what is held back, in the
 * sizes of chunks and records. Were all the bytes compared, it could have the server echo guesses, and learn
 * the value byte by byte. So past the first few, any byte that a value might hold counts as a match.
 */
static size_t open_match(const struct needle *needle, struct bytes window)
{
	const char *end = window.data + window.len;
	size_t len = 0, compared = needle->harmless + 1;

	while (len < window.len && len < needle->len - 1 && may_be_in(needle, *(end - len - 1)))
		len++;
	while (len > 0 && (*(end - len) != needle->text[0] ||
			   memcmp(end - len, needle->text, len < compared ? len : compared) != 0))
		len--;
	return len;
}

/* How much of a window's end must be kept, and how much of that must wait. */
struct open_end {
	size_t keep, hold;
};

static void note_open(struct open_end *open, const struct needle *needle, size_t matched, size_t len)
{
	open->keep = len > open->keep ? len : open->keep;
	open->hold = matched > needle->harmless && len > open->hold ? len : open->hold;
}

static bool is_base64(char byte)
{
	static const bool digits[256] = { ['0' ... '9'] = 1, ['A' ... 'Z'] = 1, ['a' ... 'z'] = 1, ['+'] = 1,
					  ['/'] = 1,	     ['-'] = 1,		['_'] = 1 };

	return digits[(unsigned char)byte];
}

/* The length of the line break at AT, as it is or in a JSON string, or of its start at END. */
static size_t break_len(const char *at, const char *end)
{
	static const char *const breaks[] = { "\n", "\r\n", "\\n", "\\r\\n" };

	for (size_t kind = 0; at < end && !is_base64(*at) && kind < ARRAY_LEN(breaks); kind++) {
		size_t len = strnlen(breaks[kind], (size_t)(end - at));

		if (memcmp(at, breaks[kind], len) == 0)
			return len;
	}
	return 0;
}

/* Across line breaks, and comparing as open_match does. Returns how many bytes match up to END, or 0. */
static size_t follow(const struct needle *needle, const char *at, const char *end)
{
	size_t len = 0;

	for (; len < needle->len && at < end; len++, at += 1 + break_len(at + 1, end))
		if (len <= needle->harmless ? *at != needle->text[len] : !may_be_in(needle, *at))
			return 0;
	return len;
}

/* For a whole length that `follow` found. As in starts_with, the time does not tell how much matches. */
static void cover_if_equal(const struct needle *needle, char *start, const char *end)
{
	const char *at = start;
	unsigned differs = 0;

	for (size_t len = 0; len < needle->len; at += 1 + break_len(at + 1, end))
		differs |= (uint8_t)(*at ^ needle->text[len++]);
	for (size_t len = 0; !differs && len < needle->len; start += 1 + break_len(start + 1, end))
		*start = needle->cover[len++];
}

/* For what starts on one LINE of base64. The bytes go on to END. */
static void cover_from_line(const struct needle *needle, struct bytes line, const char *end,
			    struct open_end *open)
{
	const char *stop = line.data + line.len;

	for (char *at = (char *)stop - (line.len < needle->len ? line.len : needle->len);
	     (at = memchr(at, needle->text[0], (size_t)(stop - at))); at++) {
		size_t matched = follow(needle, at, end);

		if (matched && matched < needle->len)
			note_open(open, needle, matched, (size_t)(end - at));
		else if (matched)
			cover_if_equal(needle, at, end);
	}
}

/* BEFORE digits precede BYTES. Looking back from where a line would end passes over most other bytes unread.
 */
static void cover_wrapped(const struct needles *needles, struct bytes bytes, size_t before,
			  struct open_end *open)
{
	const char *end = bytes.data + bytes.len;

	for (size_t line = 0, at; (at = line + WRAP_WIDTH_MIN - before) < bytes.len; before = 0) {
		size_t first = at;

		while (first > line && is_base64(bytes.data[first - 1]))
			first--;
		if (first > line) {
			line = first;
			continue;
		}
		while (at < bytes.len && is_base64(bytes.data[at]))
			at++;
		if (break_len(bytes.data + at, end))
			vec_each(needle, needles)
				cover_from_line(needle, (struct bytes){ bytes.data + line, at - line }, end,
						open);
		line = at + 1;
	}
}

static struct open_end cover(const struct needles *needles, struct bytes bytes, size_t before)
{
	struct open_end open = { 0 };

	for (size_t at = 0; bytes.len >= NEEDLE_MIN && at < needles->len; at += SIEVE_MARKS)
		scrub_group(needles->items + at,
			    needles->len - at < SIEVE_MARKS ? needles->len - at : SIEVE_MARKS, bytes);
	cover_wrapped(needles, bytes, before, &open);
	return open;
}

void scrub_whole(const struct needles *needles, struct bytes bytes)
{
	if (needles)
		cover(needles, bytes, 0);
}

/* How many digits end the stream after the bytes that are GONE, up to a line's worth. */
static size_t count_digits(struct bytes gone, size_t before)
{
	size_t count = 0;

	while (count < gone.len && count < WRAP_WIDTH_MIN && is_base64(gone.data[gone.len - count - 1]))
		count++;
	count += count == gone.len ? before : 0;
	return count < WRAP_WIDTH_MIN ? count : WRAP_WIDTH_MIN;
}

struct bytes scrub(struct scrubber *scrubber, struct bytes bytes, bool end)
{
	struct buffer *window = &scrubber->window;

	if (!scrubber->needles)
		return bytes;
	if (window->len > 0) {
		buffer_add(window, bytes);
		bytes = buffer_bytes(window);
	}

	struct open_end open = cover(scrubber->needles, bytes, scrubber->digits);

	vec_each(needle, scrubber->needles) {
		size_t len = open_match(needle, bytes);

		note_open(&open, needle, len, len);
	}

	size_t keep = end ? 0 : open.keep, hold = end ? 0 : open.hold;
	size_t upto = bytes.len - hold > scrubber->sent ? bytes.len - hold : scrubber->sent;
	struct bytes ready = { bytes.data + scrubber->sent, upto - scrubber->sent };

	scrubber->sent = upto - (bytes.len - keep);
	scrubber->digits = count_digits((struct bytes){ bytes.data, bytes.len - keep }, scrubber->digits);
	if (window->len > 0)
		buffer_drop(window, window->len - keep);
	else
		buffer_add(window, (struct bytes){ bytes.data + bytes.len - keep, keep });
	return ready;
}
