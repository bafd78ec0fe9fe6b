/* Both scanners mark bytes in one window, so neither can spoil the other's match. Each marked run becomes one
 * marker. */
#include "runtime/redact/redact.h"

#include "runtime/redact/scan.h"

struct redactor {
	struct values *values;
	struct shapes *shapes;
	redact_emit *emit;
	void *context;

	uint64_t keep, emitted;
	uint64_t pause_limit; /* how far a pause may emit */
	bool hiding;	      /* the last byte emitted was marked */
	struct window window;
};

static uint64_t lesser(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

struct redactor *redactor_new(struct arena *arena, const struct strlist *secrets, redact_emit *emit,
			      void *context)
{
	struct redactor *redactor = arena_new(arena, struct redactor);

	redactor->values = values_new(arena, secrets);
	redactor->shapes = shapes_new(arena);
	redactor->emit = emit;
	redactor->context = context;
	return redactor;
}

static void emit_to(struct redactor *redactor, uint64_t limit)
{
	const struct window *window = &redactor->window;

	while (redactor->emitted < limit) {
		const unsigned char *marks = window->hidden + (redactor->emitted - window->start);
		const unsigned char *change = memchr(marks, !*marks, limit - redactor->emitted);
		size_t len = change ? (size_t)(change - marks) : limit - redactor->emitted;

		if (!*marks)
			redactor->emit(redactor->context, (const char *)window_at(window, redactor->emitted),
				       len);
		else if (!redactor->hiding)
			redactor->emit(redactor->context, REDACTED, strlen(REDACTED));
		redactor->hiding = *marks;
		redactor->emitted += len;
	}
}

static void scan(struct redactor *redactor)
{
	struct window *window = &redactor->window;
	struct progress values = values_scan(redactor->values, window);
	struct progress shapes = shapes_scan(redactor->shapes, window);

	redactor->keep = lesser(values.keep, shapes.keep);
	redactor->pause_limit = lesser(values.harmless ? window->end : values.settled,
				       shapes.harmless ? window->end : shapes.settled);
	emit_to(redactor, lesser(values.settled, shapes.settled));
}

static void slide(struct window *window, uint64_t start)
{
	size_t drop = start - window->start, rest = window->end - start;

	memmove(window->bytes, window->bytes + drop, rest);
	memmove(window->hidden, window->hidden + drop, rest);
	memset(window->hidden + rest, 0, drop);
	window->start = start;
}

void redactor_feed(struct redactor *redactor, const char *bytes, size_t len)
{
	struct window *window = &redactor->window;

	while (len) {
		if (window->end - window->start == WINDOW_SIZE)
			slide(window, redactor->keep - WINDOW_BEHIND);
		size_t used = window->end - window->start, part = lesser(len, WINDOW_SIZE - used);

		memcpy(window->bytes + used, bytes, part);
		window->end += part;
		bytes += part;
		len -= part;
		scan(redactor);
	}
}

bool redactor_waiting(const struct redactor *redactor)
{
	return redactor->emitted < redactor->pause_limit;
}

void redactor_pause(struct redactor *redactor)
{
	emit_to(redactor, redactor->pause_limit);
}

void redactor_end(struct redactor *redactor)
{
	redactor->window.last = true;
	scan(redactor);
	slide(&redactor->window, redactor->window.end);
	redactor->window.last = redactor->hiding = false;
}

struct collected {
	struct arena *arena;
	VEC(char) text;
};

static void collect(void *context, const char *bytes, size_t len)
{
	struct collected *collected = context;

	for (size_t i = 0; i < len; i++)
		vec_push(collected->arena, &collected->text, bytes[i]);
}

struct strlist redact_texts(struct arena *arena, const struct strlist *secrets, const struct strlist *texts)
{
	if (!texts->len)
		return *texts;
	auto_arena struct arena scratch = { .mapped = true }; /* short texts touch little of a redactor */
	struct collected collected = { &scratch };
	struct redactor *redactor = redactor_new(&scratch, secrets, collect, &collected);
	struct strlist results = { 0 };

	vec_each(text, texts) {
		collected.text.len = 0;
		redactor_feed(redactor, *text, strlen(*text));
		redactor_end(redactor);
		vec_push(arena, &results, arena_copy(arena, collected.text.items, collected.text.len));
	}
	return results;
}
