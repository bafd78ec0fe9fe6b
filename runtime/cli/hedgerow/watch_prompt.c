#include "runtime/cli/hedgerow/watch_prompt.h"

#include <stdio.h>
#include <unistd.h>

#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/live_rules.h"
#include "runtime/cli/project_policy.h"
#include "spec/net/endpoint.h"

enum {
	DEAF_MS = 500
};

int prompt_take(struct prompt *prompt, struct err *err)
{
	if (tcgetattr(STDIN_FILENO, &prompt->saved) < 0)
		return err_set(err, errno, "read the terminal's modes");
	struct termios keys = prompt->saved;

	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VMIN] = keys.c_cc[VTIME] = 0;
	return tcsetattr(STDIN_FILENO, TCSAFLUSH, &keys) < 0 ? err_set(err, errno, "take the terminal") : 0;
}

void prompt_release(const struct prompt *prompt)
{
	prompt_hide();
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &prompt->saved);
}

void prompt_hide(void)
{
	fputs("\r\033[K", stdout);
	fflush(stdout);
}

static bool is_held(const struct journal_entry *entry)
{
	return streq(entry->event.kind, EVENT_HELD);
}

static const char *subject(const struct journal_entry *entry)
{
	return is_held(entry) ? entry->event.target : entry->event.rule;
}

static void drop(struct prompt *prompt, size_t index)
{
	struct journal_entries *queue = &prompt->queue;

	memmove(queue->items + index, queue->items + index + 1,
		(--queue->len - index) * sizeof(*queue->items));
	prompt->asking &= index > 0;
	if (queue->len)
		return;
	arena_free(&prompt->arena);
	prompt->arena = (struct arena){ 0 };
	*queue = (struct journal_entries){ 0 };
}

void prompt_note(struct prompt *prompt, const struct journal_entry *entry)
{
	bool open = !streq(entry->event.kind, EVENT_ALLOWED) && !streq(entry->event.kind, EVENT_DENIED);
	struct endpoint host;

	/* A key opens one host, and never a pattern. */
	if (!is_held(entry) && !endpoint_parse(subject(entry), strlen(subject(entry)), &host))
		return;
	vec_each(known, &prompt->queue) {
		if (!streq(known->run, entry->run) || !streq(subject(known), subject(entry)))
			continue;
		if (open)
			known->event.kind = arena_strdup(&prompt->arena, entry->event.kind);
		else
			drop(prompt, (size_t)(known - prompt->queue.items));
		return;
	}
	if (!open)
		return;
	struct bytes line = journal_format(&prompt->arena, entry);
	struct journal_entry copy;

	journal_parse(&prompt->arena, &line, &copy);
	vec_push(&prompt->arena, &prompt->queue, copy);
}

/* Returns 1 if the entry's run is live, and 0 if it has ended. */
static int find_run(struct arena *arena, const struct journal_entry *entry, struct state *run,
		    struct err *err)
{
	int r = container_find_live(arena, arena_printf(arena, "%.12s", entry->run), run, err);

	return r == -ENOENT || r == -ESRCH ? 0 : r ?: 1;
}

static bool has_ended(const struct journal_entry *entry)
{
	auto_arena struct arena arena = { 0 };

	return find_run(&arena, entry, &(struct state){ 0 }, &(struct err){ 0 }) == 0;
}

static struct journal_entry *first_waiting(const struct prompt *prompt)
{
	vec_each(entry, &prompt->queue)
		if (streq(entry->event.kind, EVENT_WAITING) && !has_ended(entry))
			return entry;
	return NULL;
}

/* A connection that waits goes first, but takes the place of no question about a live run. */
static void choose(struct prompt *prompt)
{
	struct journal_entries *queue = &prompt->queue;
	struct journal_entry *entry = first_waiting(prompt);
	struct err err = { 0 };
	int r = 0;

	if (entry) {
		struct journal_entry waiting = *entry;

		memmove(queue->items + 1, queue->items, (size_t)(entry - queue->items) * sizeof(waiting));
		*queue->items = waiting;
	}
	while (queue->len && is_held(queue->items) &&
	       !(r = watch_find_held(queue->items, &prompt->seen, &err)))
		drop(prompt, 0);
	if (r < 0)
		err_report(&err);
}

static const char *keys_for(const struct journal_entry *entry)
{
	if (is_held(entry))
		return "[v]iew, [y] apply, [d]iscard";
	return has_ended(entry) ? "for later runs: [a]lways, [n]ever" : "[o]nce, [a]lways, [n]ever";
}

void prompt_show(struct prompt *prompt)
{
	auto_arena struct arena arena = { 0 };
	bool fresh = !prompt->asking || (first_waiting(prompt) && has_ended(prompt->queue.items));

	if (fresh)
		choose(prompt);
	prompt->asking = prompt->queue.len;
	if (prompt->asking)
		printf("%s? %s, [s]kip ", table_cell(&arena, subject(prompt->queue.items)),
		       keys_for(prompt->queue.items));
	else
		fputs("watching; [q]uit ", stdout);
	fflush(stdout);
	if (!fresh)
		return;
	tcflush(STDIN_FILENO, TCIFLUSH);
	prompt->deaf_until = now_ms() + DEAF_MS;
}

/* These two return 1 if the event has its answer. */

static int answer_host(struct arena *arena, const struct journal_entry *entry, char key, struct err *err)
{
	struct strlist rules = { 0 };
	struct state run;
	const char *path;

	if (!strchr("oan", key))
		return 0;
	int live = find_run(arena, entry, &run, err);

	TRY(live);
	if (live)
		TRY(live_rules_send(&run, key != 'n', entry->event.rule, err));
	if (key == 'o')
		return live
			       ?: err_msg(err, ESRCH,
					  "run %s has ended, but 'always' and 'never' hold for the next",
					  entry->run);
	vec_push(arena, &rules, entry->event.rule);
	if (project_policy_save(arena, entry->workspace, key == 'a', &rules, &path, err) < 0)
		return err_prefix(err, "not saved for later runs");
	say("saved in %s", path);
	return 1;
}

static int run_verb(struct arena *arena, struct prompt *prompt, const char *verb, struct err *err)
{
	const struct journal_entry *entry = prompt->queue.items;
	const char *helper;

	TRY(process_helper_path(arena, "hedgerow-changes", &helper, err));
	prompt_release(prompt);
	pid_t pid = process_spawn((const char *[]){ helper, verb, entry->run, entry->event.target, NULL },
				  NULL, (int[]){ 0, 1, 2 }, 3, err);

	if (pid > 0)
		process_wait(pid);
	TRY(prompt_take(prompt, err));
	return pid < 0 ? pid : 0;
}

static int answer_change(struct arena *arena, struct prompt *prompt, char key, struct err *err)
{
	struct stat before = prompt->seen;

	if (!strchr("vyd", key))
		return 0;
	int r = watch_find_held(prompt->queue.items, &prompt->seen, err);

	if (r <= 0)
		return r ?: 1;
	if (key == 'y' && memcmp(&before.st_ctim, &prompt->seen.st_ctim, sizeof(before.st_ctim)) != 0)
		return err_msg(err, ESTALE,
			       "the command has changed it again; view it, or press y once more");
	TRY(run_verb(arena, prompt, key == 'v' ? "patch" : key == 'y' ? "apply" : "discard", err));
	r = watch_find_held(prompt->queue.items, &before, err);
	return r < 0 ? r : !r;
}

bool prompt_read_key(struct prompt *prompt)
{
	auto_arena struct arena arena = { 0 };
	struct err err = { 0 };
	char keys[4096];
	bool single = read(STDIN_FILENO, keys, sizeof(keys)) == 1 && *keys;

	if (single && (*keys == 'q' || (cc_t)*keys == prompt->saved.c_cc[VEOF]))
		return false;
	/* Nor does a key that is held down answer, or pasted text. */
	if (!single || !prompt->asking || now_ms() < prompt->deaf_until) {
		prompt->deaf_until = now_ms() + DEAF_MS;
		return true;
	}
	prompt_hide();
	int r = *keys == 's'		       ? 1
		: is_held(prompt->queue.items) ? answer_change(&arena, prompt, *keys, &err)
					       : answer_host(&arena, prompt->queue.items, *keys, &err);

	if (r < 0) {
		err_report(&err);
		prompt->deaf_until = now_ms() + DEAF_MS;
	} else if (r > 0) {
		drop(prompt, 0);
	}
	prompt_show(prompt);
	return true;
}
