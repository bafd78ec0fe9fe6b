#include "runtime/supervise/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

enum {
	UNREAD_PATIENCE_MS = 50
};

/* Returns the first of stdio that is a terminal, or -1; and in MASK all that are the same one. */
static int find_on_stdio(unsigned *mask)
{
	struct stat first, about;
	int found = -1;

	for (int fd = 0; fd < 3; fd++) {
		if (!isatty(fd) || fstat(fd, found < 0 ? &first : &about) < 0)
			continue;
		if (found < 0 || about.st_rdev == first.st_rdev)
			*mask |= 1u << fd;
		if (found < 0)
			found = fd;
	}
	return found;
}

/* A description of our own can be non-blocking, so that another reader cannot leave us stuck. */
static int open_outer(int on_stdio)
{
	int fd = on_stdio < 0 || tcgetsid(on_stdio) >= 0 ? open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC)
							 : -1;

	return fd < 0 && on_stdio >= 0 ? fcntl(on_stdio, F_DUPFD_CLOEXEC, 3) : fd;
}

static bool read_settings(struct terminal *terminal)
{
	struct termios *modes = &terminal->settings.modes;

	if (tcgetattr(terminal->outer, modes) < 0)
		return false;
	ioctl(terminal->outer, TIOCGWINSZ, &terminal->settings.size);
	/* As in podman, -t ends lines as a terminal does, even if ours is raw. */
	if (terminal->asked_for)
		modes->c_oflag |= OPOST | ONLCR;
	if (terminal->shared && modes->c_oflag & OPOST)
		modes->c_oflag &= ~(tcflag_t)ONLCR;
	return true;
}

bool terminal_is_foreground(const struct terminal *terminal)
{
	pid_t owner = tcgetpgrp(terminal->outer);

	/* One that is not our controlling terminal has no job control over us. */
	return owner < 0 || owner == getpgrp();
}

void terminal_plan(struct terminal *terminal, enum terminal_use use, bool no_stdin, struct launch *launch)
{
	unsigned mask = 0;

	*terminal = (struct terminal){
		.outer = -1, .output = -1, .master = -1, .feed = { .from = -1, .to = -1 }
	};
	if (use == TERMINAL_NEVER)
		return;
	int on_stdio = find_on_stdio(&mask);

	if (use == TERMINAL_AUTO || on_stdio >= 0)
		terminal->outer = open_outer(on_stdio);
	if (use == TERMINAL_ALWAYS) {
		terminal->mask = 7;
		terminal->asked_for = true;
		terminal->output = STDOUT_FILENO;
		terminal->wanted = mask & 1 && !no_stdin;
		terminal->feed.from = mask & 1 || no_stdin ? -1 : STDIN_FILENO;
	} else if (terminal->outer >= 0) {
		terminal->mask = mask;
		terminal->output = mask & 2 ? STDOUT_FILENO : mask & 4 ? STDERR_FILENO : terminal->outer;
		terminal->wanted = (mask & 3) == 3 && terminal_is_foreground(terminal);
		terminal->shared = launch->background = !terminal->wanted;
	}
	launch->tty = terminal->output >= 0;
	launch->tty_mask = terminal->mask;
	launch->tty_settings = terminal->outer >= 0 && read_settings(terminal) ? &terminal->settings : NULL;
}

int terminal_attach(struct terminal *terminal, int master, struct err *err)
{
	terminal->master = master;
	if (master < 0)
		return 0;
	terminal->feed.ends_by_key = true;
	terminal->feed.to = fcntl(master, F_DUPFD_CLOEXEC, 3);
	if (terminal->feed.to < 0 || fcntl(master, F_SETFL, O_NONBLOCK) < 0)
		return err_set(err, errno, "set up the sandbox's terminal");
	terminal_resize(terminal);
	terminal_take(terminal);
	return 0;
}

void terminal_close(struct terminal *terminal)
{
	terminal_restore(terminal);
	fd_close(&terminal->feed.to);
	fd_close(&terminal->outer);
}

void terminal_take(struct terminal *terminal)
{
	terminal->unread_ignored = false;
	if (!terminal->wanted || !terminal_is_foreground(terminal) ||
	    (!terminal->taken && tcgetattr(terminal->outer, &terminal->saved) < 0))
		return;
	struct termios raw = terminal->saved;

	cfmakeraw(&raw);
	raw.c_cflag = terminal->saved.c_cflag;
	if (terminal->shared)
		raw.c_oflag = terminal->saved.c_oflag;
	terminal->taken = tcsetattr(terminal->outer, TCSANOW, &raw) == 0;
	terminal->feed.from = terminal->outer;
}

void terminal_want(struct terminal *terminal)
{
	struct termios inner;

	/* Modes that we copied in the background were those of the shell's line editor. */
	if (!terminal->wanted && tcgetattr(terminal->master, &inner) == 0 &&
	    inner.c_lflag == terminal->settings.modes.c_lflag && read_settings(terminal))
		tcsetattr(terminal->master, TCSANOW, &terminal->settings.modes);
	terminal->wanted = true;
	terminal_take(terminal);
}

void terminal_restore(struct terminal *terminal)
{
	if (!terminal->taken)
		return;
	if (terminal_is_foreground(terminal))
		tcsetattr(terminal->outer, TCSANOW, &terminal->saved);
	terminal->taken = false;
	terminal->feed.from = -1;
}

void terminal_resize(const struct terminal *terminal)
{
	struct winsize size;

	if (terminal->master >= 0 && ioctl(terminal->outer, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

struct pollfd terminal_interest(const struct terminal *terminal)
{
	if (terminal->shared && !terminal->wanted && terminal->mask & 1 && !terminal->unread_ignored)
		return (struct pollfd){ terminal->outer, POLLIN };
	return feed_interest(&terminal->feed);
}

/* A command that polls before it reads is never stopped. A typed line that nobody else takes is meant for it.
 */
static bool claim_unread_line(struct terminal *terminal)
{
	struct termios modes;
	int waiting = 0;

	poll(NULL, 0, UNREAD_PATIENCE_MS);
	terminal->unread_ignored = !terminal_is_foreground(terminal) ||
				   tcgetattr(terminal->outer, &modes) < 0 || !(modes.c_lflag & ICANON);
	if (terminal->unread_ignored || ioctl(terminal->outer, FIONREAD, &waiting) < 0)
		return false;
	terminal->unread_ignored = poll(&(struct pollfd){ terminal->outer, POLLIN }, 1, 0) > 0;
	if (terminal->unread_ignored)
		terminal_want(terminal);
	return terminal->wanted;
}

bool terminal_step(struct terminal *terminal)
{
	if (terminal->shared && !terminal->wanted)
		return claim_unread_line(terminal);
	size_t fresh = feed_step(&terminal->feed);

	if (fresh && terminal->taken) {
		terminal->saw_interrupt = memchr(terminal->feed.bytes, terminal->saved.c_cc[VINTR], fresh);
		terminal->saw_suspend = memchr(terminal->feed.bytes, terminal->saved.c_cc[VSUSP], fresh);
	}
	return false;
}

void terminal_observe(void *context, const char *bytes, size_t len)
{
	static const char alternate[] = "\033[?1049";
	const size_t prefix = sizeof(alternate) - 1;
	struct terminal *terminal = context;

	for (const char *at = bytes, *end = bytes + len;
	     (at = memmem(at, (size_t)(end - at), alternate, prefix)) && (at += prefix) < end;)
		terminal->alternate_screen = *at == 'h';
}

bool terminal_is_full_screen(const struct terminal *terminal)
{
	struct termios inner;

	return terminal->master >= 0 && isatty(STDERR_FILENO) &&
	       (terminal->alternate_screen ||
		(terminal->taken && tcgetattr(terminal->master, &inner) == 0 && !(inner.c_lflag & ICANON)));
}
