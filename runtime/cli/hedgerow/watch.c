#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>

#include "base/cleanup.h"
#include "runtime/cli/command.h"
#include "runtime/cli/format/table.h"
#include "runtime/cli/hedgerow/watch_prompt.h"
#include "runtime/container/store.h"
#include "spec/doc/json.h"

struct options {
	bool json;
};

static const struct flag flags[] = {
	{ "json", 0, NULL, flag_bool, offsetof(struct options, json),
	  "one JSON object to a line, and no keys" },
	{ 0 },
};

struct watcher {
	struct watch_feed feed;
	struct prompt prompt;
	bool json, keys;
	int owner, signals; /* RUN's supervisor, and with keys a signalfd; or -1 */
};

static void print_json(struct arena *arena, const struct journal_entry *entry)
{
	const struct event *event = &entry->event;
	const struct pair members[] = {
		{ "time", state_time_text(arena, entry->time_ns) },
		{ "run", entry->run },
		{ "workspace", entry->workspace },
		{ "event", event->kind },
		{ "target", event->target },
		{ "reason", event->reason },
		{ "rule", event->rule },
	};
	struct doc *root = doc_add(arena, NULL, NULL, DOC_MAP);

	array_each(member, members)
		if (*member->value)
			doc_add_string(arena, root, member->key, table_cell(arena, member->value));
	fputs(json_format(arena, root, false).data, stdout);
}

static void print_line(struct arena *arena, const struct journal_entry *entry)
{
	const struct event *event = &entry->event;
	time_t seconds = (time_t)(entry->time_ns / 1000000000);
	char when[16];

	strftime(when, sizeof(when), "%T", localtime(&seconds));
	const char *line =
		arena_printf(arena, "%s  %s  %-7s  %s", when, entry->run, event->kind, event->target);

	puts(table_cell(arena, *event->reason ? arena_printf(arena, "%s (%s)", line, event->reason) : line));
}

static void print(struct arena *arena, struct watcher *watcher, const struct journal_entries *entries)
{
	if (watcher->keys)
		prompt_hide();
	vec_each(entry, entries) {
		(watcher->json ? print_json : print_line)(arena, entry);
		if (watcher->keys)
			prompt_note(&watcher->prompt, entry);
	}
	if (watcher->keys)
		prompt_show(&watcher->prompt);
	fflush(stdout);
}

static int print_news(struct watcher *watcher, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct journal_entries fresh = { 0 };

	TRY(watch_feed_read(&arena, &watcher->feed, &fresh, err));
	if (fresh.len)
		print(&arena, watcher, &fresh);
	return 0;
}

/* Returns the exit status if we are to end. */
static int on_signal(struct watcher *watcher, struct err *err)
{
	struct signalfd_siginfo info;

	if (read(watcher->signals, &info, sizeof(info)) != sizeof(info))
		return 0;
	if (info.ssi_signo != SIGTSTP)
		return 128 + (int)info.ssi_signo;
	prompt_release(&watcher->prompt);
	raise(SIGSTOP);
	TRY(prompt_take(&watcher->prompt, err));
	watcher->prompt.asking = false;
	prompt_show(&watcher->prompt);
	return 0;
}

/* With keys, what the run has left open can still be answered after its end. */
static int follow(struct watcher *watcher, struct err *err)
{
	while (!watcher->feed.run || watcher->owner >= 0 || watcher->prompt.asking) {
		struct pollfd watched[] = { { watcher->keys ? STDIN_FILENO : -1, POLLIN },
					    { watcher->signals, POLLIN },
					    { watcher->feed.changes, POLLIN },
					    { watcher->owner, POLLIN },
					    { STDOUT_FILENO } };

		if (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) < 0)
			return err_set(err, errno, "wait for events");
		if (watched[4].revents || watched[0].revents & ~POLLIN ||
		    (watched[0].revents && !prompt_read_key(&watcher->prompt)))
			break;
		int status = watched[1].revents ? on_signal(watcher, err) : 0;

		if (status)
			return status;
		TRY(print_news(watcher, err));
		if (watched[3].revents)
			fd_close(&watcher->owner);
	}
	return 0;
}

static int take_keys(struct watcher *watcher, struct err *err)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP };
	sigset_t set;

	sigemptyset(&set);
	array_each(number, numbers)
		sigaddset(&set, *number);
	sigprocmask(SIG_BLOCK, &set, NULL);
	watcher->signals = signalfd(-1, &set, SFD_CLOEXEC);
	return watcher->signals < 0 ? err_set(err, errno, "watch for signals")
				    : prompt_take(&watcher->prompt, err);
}

/* A run that is gone may still be in the log, under its id. */
static int open_run(const struct invocation *call, struct watcher *watcher, struct journal_entries *past)
{
	const char *word = call->arguments.words.items[0];
	struct states states;
	struct state state;
	struct err unknown;

	TRY(container_list(call->arena, &states, call->err));
	int r = container_pick(&states, word, &state, &unknown);

	watcher->feed.run = arena_printf(call->arena, "%.12s", r == 0 ? state.id : word);
	watcher->owner =
		r == 0 && state.status != STATE_STOPPED ? state_find_process(&state, &state.owner) : -1;
	TRY(watch_feed_open(call->arena, &watcher->feed, past, call->err));
	if (r == 0 || (r == -ENOENT && *word && past->len))
		return 0;
	*call->err = unknown;
	return r;
}

static int run(const struct invocation *call)
{
	const struct options *options = call->options;
	auto_free char *cwd = getcwd(NULL, 0);
	struct watcher watcher = { .feed.folder = cwd,
				   .json = options->json,
				   .owner = -1,
				   .signals = -1,
				   .keys = !options->json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) };
	struct journal_entries past = { 0 };

	if (!cwd)
		return err_set(call->err, errno, "find the current folder");
	TRY(call->arguments.words.len ? open_run(call, &watcher, &past)
				      : watch_feed_open(call->arena, &watcher.feed, &past, call->err));
	if (watcher.keys)
		TRY(take_keys(&watcher, call->err));
	print(call->arena, &watcher, &past);
	int r = follow(&watcher, call->err);

	if (watcher.keys)
		prompt_release(&watcher.prompt);
	arena_free(&watcher.prompt.arena);
	return r;
}

COMMAND(watch, .name = "watch", .usage = "[--json] [RUN]",
	.summary = "Show refusals and held changes as they happen, and answer them", .flags = { flags },
	.options_size = sizeof(struct options), .max_words = 1, .run = run);
