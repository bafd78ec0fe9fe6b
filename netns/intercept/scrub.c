#include "netns/intercept/scrub.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "netns/wire/base64.h"

enum {
	NEEDLE_MIN = 6, /* anything shorter turns up by chance, and overwriting it would corrupt downloads */
	/* Were one matching byte held back, a stream that pauses after it would stall. */
	HARMLESS_BYTES = 2,
};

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

/* The digits that the first LEN bytes of TEXT alone decide, when SHIFT other bytes come before them. */
static const char *base64_core(struct arena *arena, const char *text, size_t len, size_t shift)
{
	size_t size = (len + shift) * 2 + 8;
	char *digits = arena_alloc(arena, size);
	struct writer writer = writer_of(digits, size);

	put_base64(&writer, arena_printf(arena, "%*s%s", (int)shift, "", text), shift + len);
	digits[(shift + len) * 4 / 3] = '\0';
	return digits + (shift * 4 + 2) / 3;
}

static const char *escaped(struct arena *arena, const char *text, bool url)
{
	char *out = arena_alloc(arena, strlen(text) * 3 + 1), *at = out;

	for (; *text; text++) {
		if (url && !isalnum((unsigned char)*text) && !strchr("-._~", *text)) {
			at += snprintf(at, 4, "%%%02X", (unsigned char)*text);
			continue;
		}
		if (strchr("\"\\", *text))
			*at++ = '\\';
		*at++ = *text;
	}
	return out;
}

static const char *with_escaped_slashes(struct arena *arena, const char *text)
{
	char *out = arena_alloc(arena, strlen(text) * 2 + 1), *at = out;

	for (; *text; text++) {
		if (*text == '/')
			*at++ = '\\';
		*at++ = *text;
	}
	return out;
}

void needles_add(struct arena *arena, struct needles *needles, const char *value, const char *stand_in)
{
	const char *json = escaped(arena, value, false);
	size_t len = strlen(value);

	if (len < NEEDLE_MIN)
		return;
	add_needle(arena, needles, value, stand_in);
	add_needle(arena, needles, text_lower(arena_strdup(arena, value)), stand_in);
	add_needle(arena, needles, escaped(arena, value, true), stand_in);
	add_needle(arena, needles, json, stand_in);
	add_needle(arena, needles, with_escaped_slashes(arena, json), stand_in);
	for (size_t shift = 0; shift < 3; shift++)
		add_needle(arena, needles, base64_core(arena, value, len, shift),
			   base64_core(arena, stand_in, len, shift));
}

static void overwrite(const struct needle *needle, struct buffer *window)
{
	char *at = window->data, *end = at + window->len;

	while ((at = memmem(at, (size_t)(end - at), needle->text, needle->len)))
		at = mempcpy(at, needle->cover, needle->len);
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
static size_t open_match(const struct needle *needle, const struct buffer *window)
{
	const char *end = window->data + window->len;
	size_t len = 0, compared = needle->harmless + 1;

	while (len < window->len && len < needle->len - 1 && may_be_in(needle, *(end - len - 1)))
		len++;
	while (len > 0 && (*(end - len) != needle->text[0] ||
			   memcmp(end - len, needle->text, len < compared ? len : compared) != 0))
		len--;
	return len;
}

struct bytes scrub(struct scrubber *scrubber, struct bytes bytes, bool end)
{
	struct buffer *window = &scrubber->window;
	size_t keep = 0, hold = 0;

	if (!scrubber->needles)
		return bytes;
	buffer_room(window, bytes.len);
	buffer_add(window, bytes);
	vec_each(needle, scrubber->needles)
		overwrite(needle, window);
	vec_each(needle, scrubber->needles) {
		size_t len = end ? 0 : open_match(needle, window);

		keep = len > keep ? len : keep;
		hold = len > needle->harmless && len > hold ? len : hold;
	}

	size_t upto = window->len - hold > scrubber->sent ? window->len - hold : scrubber->sent;
	struct bytes ready = { window->data + scrubber->sent, upto - scrubber->sent };

	scrubber->sent = upto - (window->len - keep);
	buffer_drop(window, window->len - keep);
	return ready;
}
