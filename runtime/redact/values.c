/*
 * An Aho-Corasick automaton, so that no input costs more than a few steps a byte. At its root a sieve of each
 * pattern's first four bytes passes over ordinary text. The automaton does not see the carriage returns that
 * a terminal adds, nor the line breaks in wrapped base64.
 */
#include "base/text.h"
#include "runtime/redact/redact.h"
#include "runtime/redact/scan.h"
#include "spec/secrets/spellings.h"

enum {
	/* A longer spelling is matched in pieces, which bounds what is held back. */
	PIECE_MAX = 256,
	RETURNS_MAX = 2,     /* a terminal turns a file's CR LF into CR CR LF */
	WRAP_WIDTH_MIN = 60, /* encoders wrap at 60, 64 or 76 */
	/* The sieve has a pattern's first STRIDE words, so one look in STRIDE bytes finds it. */
	STRIDE = 4,
	LEAP = STRIDE * SIEVE_BLOCK,
	LEAP_READS = LEAP + 3,
};

/* Nodes are named by index; 0 is the root, and so also stands for none. */
struct node {
	uint32_t child, sibling, fallback;
	uint16_t depth;
	uint16_t match; /* the length of the longest pattern that ends here */
	unsigned char byte;
	bool telling; /* the path to here is too much of some pattern to show */
};

struct values {
	VEC(struct node) nodes;
	uint32_t first[256]; /* the root's children */
	struct sieve sieve;
	bool short_patterns; /* some pattern has fewer than STRIDE words */
	bool early_breaks;   /* some pattern has a line break among its first four bytes */

	uint32_t node;
	unsigned returns; /* carriage returns just passed over */
	uint64_t next, hidden_from, hidden_to;
	uint64_t steps, offsets[PIECE_MAX]; /* where each of the last bytes that the automaton saw stands */
};

static uint32_t child_of(const struct values *values, uint32_t node, unsigned char byte)
{
	if (!node)
		return values->first[byte];
	uint32_t child = values->nodes.items[node].child;

	while (child && values->nodes.items[child].byte != byte)
		child = values->nodes.items[child].sibling;
	return child;
}

static uint32_t follow(const struct values *values, uint32_t node, unsigned char byte)
{
	for (;; node = values->nodes.items[node].fallback) {
		uint32_t child = child_of(values, node, byte);

		if (child || !node)
			return child;
	}
}

static uint32_t add_child(struct arena *arena, struct values *values, uint32_t parent, unsigned char byte)
{
	uint32_t child = (uint32_t)values->nodes.len;
	struct node above = values->nodes.items[parent];

	vec_push(arena, &values->nodes, { .sibling = above.child, .depth = above.depth + 1, .byte = byte });
	values->nodes.items[parent].child = child;
	if (!parent)
		values->first[byte] = child;
	return child;
}

static inline uint32_t first_two(const void *bytes)
{
	return sieve_word(bytes) & sieve_word("\xff\xff\0");
}

static void add_piece(struct arena *arena, struct values *values, const char *piece, size_t len)
{
	uint32_t node = 0;

	for (size_t at = 0; at < STRIDE && at + 4 <= len; at++)
		sieve_add(&values->sieve, sieve_word(piece + at));
	values->short_patterns |= len < STRIDE + 3;
	sieve_add(&values->sieve, first_two(piece));
	values->early_breaks |= memchr(piece, '\n', 4) != NULL;
	for (size_t i = 0; i < len; i++) {
		uint32_t child = child_of(values, node, (unsigned char)piece[i]);

		node = child ? child : add_child(arena, values, node, (unsigned char)piece[i]);
		values->nodes.items[node].telling |= i >= GLIMPSE_MAX || i >= len / 3;
	}
	values->nodes.items[node].match = (uint16_t)len;
}

static const char *without_returns(struct arena *scratch, const char *text)
{
	char *result = arena_alloc(scratch, strlen(text) + 1), *out = result;

	for (; *text; text++)
		if (*text != '\r')
			*out++ = *text;
	return result;
}

static void add_spelling(struct arena *scratch, struct values *values, const char *spelling)
{
	const char *text = without_returns(scratch, spelling);
	size_t len = strlen(text);

	if (len < REDACT_SECRET_MIN)
		return;
	size_t piece = len < PIECE_MAX ? len : PIECE_MAX;

	/* Pieces overlap, so that no byte passed over falls between two of them. */
	for (size_t at = 0; at + piece < len; at += piece - 1)
		add_piece(scratch, values, text + at, piece);
	add_piece(scratch, values, text + len - piece, piece);
}

static void add_value(struct arena *scratch, struct values *values, const char *value)
{
	struct pairlist spellings = spellings_of(scratch, value, "");

	vec_each(spelling, &spellings)
		add_spelling(scratch, values, spelling->key);
}

static void link_fallbacks(struct arena *scratch, struct values *values)
{
	struct node *nodes = values->nodes.items;
	uint32_t *queue = arena_alloc(scratch, values->nodes.len * sizeof(*queue));

	for (size_t head = 0, tail = 1; head < tail; head++) {
		uint32_t parent = queue[head];

		for (uint32_t child = nodes[parent].child; child; child = nodes[child].sibling) {
			struct node *node = &nodes[child];

			node->fallback = parent ? follow(values, nodes[parent].fallback, node->byte) : 0;
			node->telling |= nodes[node->fallback].telling;
			if (!node->match)
				node->match = nodes[node->fallback].match;
			queue[tail++] = child;
		}
	}
}

struct values *values_new(struct arena *arena, const struct strlist *secrets)
{
	struct values *values = arena_new(arena, struct values);
	auto_arena struct arena scratch = { 0 };

	vec_add(&scratch, &values->nodes);
	vec_each(secret, secrets) {
		/* A file's last line break is no part of its secret, and a shell drops it. */
		const char *value = text_trim(arena_strdup(&scratch, *secret));

		if (strlen(value) >= REDACT_SECRET_MIN)
			add_value(&scratch, values, value);
		if (strchr(value, '\r'))
			add_value(&scratch, values, without_returns(&scratch, value));
	}
	link_fallbacks(&scratch, values);
	values->nodes.items =
		(void *)arena_copy(arena, values->nodes.items, values->nodes.len * sizeof(struct node));
	return values;
}

/* Not zero if any of eight bytes is a space or a control character. */
static inline uint64_t blanks_in(const unsigned char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return (word - 0x2121212121212121ULL) & ~word & 0x8080808080808080ULL;
}

/* Whether a wrapped line may end within the next 36 bytes. */
static inline bool may_wrap(const struct window *window, const unsigned char *here)
{
	return here - window->bytes < 24 ||
	       !(blanks_in(here - 8) | blanks_in(here - 16) | blanks_in(here - 24));
}

/* Whether it is sure that no pattern starts in the next LEAP bytes, in text without carriage returns. */
static inline bool can_leap(const struct values *values, const struct window *window,
			    const unsigned char *here)
{
	return !may_wrap(window, here) && !sieve_has_any(&values->sieve, here + STRIDE - 1, STRIDE, 0);
}

/* Whether a byte that is passed over may lie within the first four of a pattern that starts in this block. */
static inline bool may_break(const struct values *values, const struct window *window,
			     const unsigned char *block)
{
	if (!values->early_breaks && !may_wrap(window, block))
		return false;
	return blanks_in(block) | blanks_in(block + 3);
}

/* Reads four bytes. Where a break is among them, the first two decide. */
static inline bool may_start(const struct values *values, const unsigned char *here)
{
	bool breaks_late = (here[2] <= '\r') | (here[3] <= '\r');

	return (int)sieve_has(&values->sieve, sieve_word(here)) |
	       ((here[1] <= '\r') & (values->first[*here] != 0)) |
	       (breaks_late & sieve_has(&values->sieve, first_two(here)));
}

/* The first offset from AT at which a pattern could start. */
static uint64_t skip_ordinary(const struct values *values, const struct window *window, uint64_t at,
			      bool leaps)
{
	const unsigned char *from = window_at(window, at), *end = window_at(window, window->end),
			    *here = from;

	for (;;) {
		while (leaps && end - here >= LEAP_READS && can_leap(values, window, here))
			here += LEAP;
		for (const unsigned char *stop = here + LEAP; here < stop;) {
			if (end - here >= SIEVE_BLOCK_READS && !sieve_has_any(&values->sieve, here, 1, 0) &&
			    !may_break(values, window, here)) {
				here += SIEVE_BLOCK;
				continue;
			}
			for (unsigned i = 0; i < SIEVE_BLOCK; i++, here++)
				if (end - here < 4 || may_start(values, here))
					return at + (uint64_t)(here - from);
		}
	}
}

static bool ends_wrapped_line(const struct window *window, uint64_t at)
{
	if (at - window->start < WRAP_WIDTH_MIN)
		return false;
	const unsigned char *line = window_at(window, at - WRAP_WIDTH_MIN);
	unsigned count = 0;

	if (memchr(line, ' ', WRAP_WIDTH_MIN) || memchr(line, '\n', WRAP_WIDTH_MIN))
		return false;
	/* With no branch, as the classes of random characters cannot be predicted. */
	for (unsigned i = 0; i < WRAP_WIDTH_MIN; i++)
		count += is_alnum(line[i]) | (line[i] == '+') | (line[i] == '/') | (line[i] == '-') |
			 (line[i] == '_');
	return count == WRAP_WIDTH_MIN;
}

static bool passes_over(struct values *values, const struct window *window, uint64_t at)
{
	unsigned char byte = *window_at(window, at);
	unsigned returns = values->returns;

	values->returns = 0;
	if (!values->node)
		return false;
	if (byte == '\r' && returns < RETURNS_MAX &&
	    (values->nodes.items[values->node].depth >= 4 || values->early_breaks ||
	     ends_wrapped_line(window, at - returns))) {
		values->returns = returns + 1;
		return true;
	}
	return byte == '\n' && !follow(values, values->node, byte) && ends_wrapped_line(window, at - returns);
}

static uint64_t offset_back(const struct values *values, unsigned steps)
{
	return values->offsets[(values->steps - steps) % PIECE_MAX];
}

static void step(struct values *values, struct window *window, uint64_t at)
{
	values->node = follow(values, values->node, *window_at(window, at));
	values->offsets[values->steps++ % PIECE_MAX] = at;
	unsigned match = values->nodes.items[values->node].match;

	if (!match)
		return;
	uint64_t from = offset_back(values, match);

	if (from < values->hidden_from || from > values->hidden_to)
		values->hidden_from = values->hidden_to = from;
	window_hide(window, values->hidden_to, at + 1);
	values->hidden_to = at + 1;
}

struct progress values_scan(struct values *values, struct window *window)
{
	bool leaps = !values->short_patterns &&
		     !memchr(window_at(window, values->next), '\r', window->end - values->next);

	for (uint64_t at = values->next; at < window->end; at++) {
		if (!values->node)
			at = skip_ordinary(values, window, at, leaps);
		if (!passes_over(values, window, at))
			step(values, window, at);
		/* Nearly every letter starts some pattern, so the root would otherwise seldom come again. */
		if (values->nodes.items[values->node].depth == 1 && offset_back(values, 1) == at &&
		    window->end - at >= 4 && !may_start(values, window_at(window, at)))
			values->node = 0;
	}
	values->next = window->end;
	if (window->last)
		values->node = 0;
	const struct node *node = &values->nodes.items[values->node];
	uint64_t keep = node->depth ? offset_back(values, node->depth) : window->end;

	/* A whole pattern with nothing longer behind it holds nothing back. */
	while (node->depth && !node->child)
		node = &values->nodes.items[node->fallback];
	return (struct progress){ .keep = keep,
				  .settled = node->depth ? offset_back(values, node->depth) : window->end,
				  .harmless = !node->telling };
}
