/* The events that await an answer. One at a time is asked about, on the terminal's last line. */
#pragma once

#include <sys/stat.h>
#include <termios.h>

#include "runtime/cli/hedgerow/watch_feed.h"

struct prompt {
	struct arena arena; /* emptied with the queue */
	struct journal_entries queue;
	bool asking;	     /* about the queue's first */
	uint64_t deaf_until; /* a key before this was meant for something else */
	struct stat seen;    /* the held change, as it was when it was asked about or shown */
	struct termios saved;
};

/* These two take the terminal on stdin and give it back. */
int prompt_take(struct prompt *prompt, struct err *err);
void prompt_release(const struct prompt *prompt);

/* Before other lines are printed, and after. */
void prompt_hide(void);
void prompt_show(struct prompt *prompt);

void prompt_note(struct prompt *prompt, const struct journal_entry *entry);
/* Reads what was typed, and acts on it. False to quit. */
bool prompt_read_key(struct prompt *prompt);
