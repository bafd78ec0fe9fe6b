/*
 * The user's terminal, joined to the sandbox's own.
 *
 * When input and output are both the terminal, we take it at once: raw mode, and every key goes inside. In a
 * pipeline or in the background it may belong to another program, such as a pager. The command then starts in
 * the background of its own terminal, and we take the user's only when the kernel stops the command for using
 * it.
 */
#pragma once

#include "runtime/sandbox/sandbox.h"
#include "runtime/supervise/feed.h"

enum terminal_use {
	TERMINAL_AUTO,	 /* as without a sandbox: whichever of stdio is a terminal is one inside */
	TERMINAL_ALWAYS, /* -t: all three are a new terminal */
	TERMINAL_NEVER,
};

struct terminal {
	bool asked_for; /* by -t */
	int outer;	/* the user's, or -1 */
	int output;	/* where the sandbox's terminal is shown, or -1 if it has none; borrowed */
	int master;	/* borrowed from the sandbox */
	unsigned mask;	/* which of stdio are the sandbox's terminal */
	bool wanted;	/* the command reads the user's terminal */
	bool taken;	/* and that is now in raw mode */
	bool shared;	/* others write to it too, so it keeps turning \n into \r\n */
	bool unread_ignored;
	bool saw_interrupt, saw_suspend; /* those keys went inside */
	_Atomic bool alternate_screen;
	struct termios saved;
	struct tty_settings settings;
	struct feed feed;
};

/* Chooses what the sandbox gets, and says so in LAUNCH. */
void terminal_plan(struct terminal *terminal, enum terminal_use use, bool no_stdin, struct launch *launch);
int terminal_attach(struct terminal *terminal, int master, struct err *err);
void terminal_close(struct terminal *terminal);

bool terminal_is_foreground(const struct terminal *terminal);
/* Takes the user's terminal if the command wants it and we are in its foreground. */
void terminal_take(struct terminal *terminal);
/* The command has turned out to need it. */
void terminal_want(struct terminal *terminal);
void terminal_restore(struct terminal *terminal);
void terminal_resize(const struct terminal *terminal);

/* terminal_step returns true if the command should now have the foreground of its terminal. */
struct pollfd terminal_interest(const struct terminal *terminal);
bool terminal_step(struct terminal *terminal);

/* A pump's observer, for terminal_is_full_screen. */
void terminal_observe(void *terminal, const char *bytes, size_t len);
bool terminal_is_full_screen(const struct terminal *terminal);
