/* Our own lines for the user while a command runs. They never tear a full screen or wait for a slow reader.
 */
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "runtime/state/journal.h"
#include "runtime/state/state.h"
#include "runtime/supervise/internal.h"

enum {
	HELD_MAX = 2000
};

static bool can_show(const struct notices *notices)
{
	return !notices->held.len && !terminal_is_full_screen(notices->terminal) &&
	       poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, 0) > 0;
}

void notices_post(struct notices *notices, const char *text)
{
	const struct supervision *supervision = notices->supervision;
	char line[SAY_LINE_MAX];
	size_t len = say_line(line, text);

	line[len] = '\n';
	if (supervision->log)
		supervision->log(supervision->context, STDERR_FILENO, line, len + 1);
	if (can_show(notices)) {
		if (notices->terminal->taken && !notices->terminal->shared && isatty(STDERR_FILENO))
			line[len++] = '\r';
		line[len++] = '\n';
		fd_write_all(STDERR_FILENO, line, len);
	} else if (notices->held.len < HELD_MAX) {
		vec_push(&notices->arena, &notices->held, arena_strdup(&notices->arena, text));
	} else {
		notices->dropped++;
	}
}

static bool needs_alert(const struct notices *notices, const struct event *event, bool silent)
{
	bool answerable =
		streq(event->kind, EVENT_HELD) || (streq(event->kind, EVENT_REFUSED) && *event->rule);

	return streq(event->kind, EVENT_WAITING) ||
	       (answerable && !silent &&
		(terminal_is_full_screen(notices->terminal) || (notices->held.len && isatty(STDERR_FILENO))));
}

/* Only now: once the screen is free again, the question is over. */
static void put_question(struct notices *notices, const char *rule)
{
	if (can_show(notices))
		notices_post(
			notices,
			arena_printf(
				&notices->arena,
				"%s waits %d s for your answer: 'hedgerow watch', or 'hedgerow allow %s'",
				rule, ANSWER_SECONDS, rule));
}

static void note_event(struct notices *notices, const struct event *event, bool silent)
{
	const struct start_options *start = &notices->supervision->start;
	struct err err;

	if (streq(event->kind, EVENT_WAITING) && !silent)
		put_question(notices, event->rule);
	if (!start->record || !start->network.controlled)
		return;
	if (needs_alert(notices, event, silent))
		alerts_raise(&notices->alerts, event);
	if (journal_append(&(struct journal_entry){ state_now(), start->record->id, start->record->workspace,
						    *event },
			   &err) == 0)
		return;
	if (!notices->journal_failed && !silent)
		notices_post(notices, arena_printf(&notices->arena, "watch will miss this: %s", err.cause));
	notices->journal_failed = true;
}

bool notices_receive(struct notices *notices, int channel, bool silent)
{
	auto_msg struct msg msg = { 0 };
	struct err failure = { 0 };
	struct event event;
	int r = msg_next(channel, "a helper", &msg, &failure);

	if (r == 0 && msg.type == MSG_NOTICE && !silent)
		notices_post(notices, msg.body);
	else if (r == 0 && event_unpack(&msg, &event))
		note_event(notices, &event, silent);
	else if (r < 0 && msg.type == MSG_FAILED)
		notices_post(notices, failure.cause);
	return r == 0;
}

void notices_finish(struct notices *notices)
{
	alerts_finish(&notices->alerts);
	vec_each(text, &notices->held)
		say("%s", *text);
	if (notices->dropped)
		say("%zu more messages were left out", notices->dropped);
	arena_free(&notices->arena);
}
