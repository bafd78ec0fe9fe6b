/* Finds the places in a stream at which to try each shape. */
#include "runtime/redact/scan.h"

enum {
	/* A key whose last line never comes is looked for this long. One of 16384 bits takes 13 KiB. */
	KEY_BYTES_MAX = 16384,
	LEAP = 2 * SIEVE_BLOCK,
	UNSIEVED_MAX = 1024, /* a short text is scanned sooner than the sieve is filled */
};

struct shapes {
	struct sieve sieve; /* three bytes of each prefix, from its first and from its second */
	bool sieved;
	struct shape_index index;

	uint64_t next, key_end;
	/* For each class: how far a secret of that class is marked, and whether it may go on from there. */
	struct tail {
		uint64_t end;
		bool open;
	} tails[CLASS_COUNT];
};

/* These bits hide letter case and the fourth byte. */
#define FOLD sieve_word("\x20\x20\x20\xff")

static void fill_sieve(struct shapes *shapes)
{
	for (unsigned row = 0; shape_table[row].prefix; row++) {
		const char *prefix = shape_table[row].prefix;
		bool open_ended = !prefix[3] || prefix[3] == '?';

		sieve_add(&shapes->sieve, sieve_word(prefix) | FOLD);
		for (unsigned fourth = 0; fourth < 256; fourth++)
			if (open_ended || fourth == (unsigned char)prefix[3])
				sieve_add(&shapes->sieve,
					  sieve_word((char[4]){ prefix[1], prefix[2], (char)fourth }) | FOLD);
	}
	shapes->sieved = true;
}

struct shapes *shapes_new(struct arena *arena)
{
	struct shapes *shapes = arena_new(arena, struct shapes);

	shape_index_fill(&shapes->index);
	return shapes;
}

static void extend_tail(struct tail *tail, enum byte_class kind, struct window *window)
{
	uint64_t from = tail->end;

	while (tail->end < window->end && class_has(kind, *window_at(window, tail->end)))
		tail->end++;
	window_hide(window, from, tail->end);
	tail->open = tail->end == window->end && !window->last;
}

static void accept(struct shapes *shapes, struct window *window, const struct attempt *attempt)
{
	struct tail *tail = &shapes->tails[attempt->tail];

	if (attempt->closes_key && attempt->from >= shapes->key_end)
		return;
	if (attempt->opens_key || attempt->closes_key)
		shapes->key_end = attempt->opens_key ? attempt->at + KEY_BYTES_MAX : 0;
	window_hide(window, attempt->from, attempt->at);
	if (attempt->tail != CLASS_NONE && attempt->at > tail->end) {
		tail->end = attempt->at;
		extend_tail(tail, attempt->tail, window);
	}
}

/* What is found behind an undecided try is only held, and found again later, so that matches act in order. */
static void try_shape(struct shapes *shapes, struct window *window, const struct shape *shape, uint64_t at,
		      struct progress *progress)
{
	struct attempt attempt = { { window->bytes, window->start, window->end, window->last }, at };
	bool found = shape_try(shape, &attempt), firm = progress->keep >= at;

	if (found && !attempt.starved && firm) {
		accept(shapes, window, &attempt);
	} else if (found || attempt.starved) {
		progress->keep = firm ? at : progress->keep;
		progress->settled = attempt.from < progress->settled ? attempt.from : progress->settled;
		progress->harmless &=
			attempt.from == window->end || (!found && window->end <= attempt.harmless_to);
	}
}

static uint64_t skip_ordinary(const struct shapes *shapes, const struct window *window, uint64_t at)
{
	const unsigned char *from = window_at(window, at), *end = window_at(window, window->end),
			    *here = from;

	for (;;) {
		while (shapes->sieved && end - here >= LEAP + 3 &&
		       !sieve_has_any(&shapes->sieve, here + 1, 2, FOLD))
			here += LEAP;
		for (unsigned i = 0; i < LEAP; i++, here++)
			if (end - here < 4 || shape_rows_at(&shapes->index, here, end))
				return at + (uint64_t)(here - from);
	}
}

struct progress shapes_scan(struct shapes *shapes, struct window *window)
{
	struct progress progress = { .keep = window->end, .settled = window->end, .harmless = true };

	if (!shapes->sieved && window->end > UNSIEVED_MAX)
		fill_sieve(shapes);
	for (enum byte_class kind = 0; kind < CLASS_COUNT; kind++)
		if (shapes->tails[kind].open)
			extend_tail(&shapes->tails[kind], kind, window);
	for (uint64_t at = shapes->next; at < window->end; at++) {
		if (at >= shapes->key_end)
			at = skip_ordinary(shapes, window, at);
		else if (at >= shapes->tails[CLASS_BASE64].end)
			try_shape(shapes, window, &shape_key_line, at, &progress);
		for (uint64_t rows = shape_rows_at(&shapes->index, window_at(window, at),
						   window_at(window, window->end));
		     rows; rows &= rows - 1)
			try_shape(shapes, window, &shape_table[__builtin_ctzll(rows)], at, &progress);
	}
	shapes->next = progress.keep;
	if (window->last)
		shapes->key_end = 0;
	return progress;
}
