#include "runtime/cli/hedgerow/attach.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "runtime/cli/hedgerow/logs.h"
#include "runtime/container/exec_context.h"
#include "runtime/container/stop.h"

enum {
	CTRL_P = 0x10,
	CTRL_Q = 0x11,
	/* The log is read more often just after a key, whose echo is awaited. */
	ECHO_LOOK_MS = 5,
	ECHO_MS = 200,
	STAYING = -1,
};

struct attachment {
	const struct state *state;
	const struct attach_options *options;
	int watch, dir, signals, owner, input, terminal;
	int status; /* ours, if we leave before the container ends */
	bool raw, held_key, ended;
	struct termios saved;
	uint64_t typed_ms;
	size_t done, len;
	char bytes[1 << 16];
};

static void release(struct attachment *self)
{
	if (self->raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &self->saved);
	fd_close(&self->watch);
	fd_close(&self->dir);
	fd_close(&self->signals);
	fd_close(&self->owner);
	fd_close(&self->input);
	fd_close(&self->terminal);
}

#define auto_attachment __attribute__((cleanup(release)))

static void pass_size(const struct attachment *self)
{
	struct winsize size;

	if (self->terminal >= 0 && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
		ioctl(self->terminal, TIOCSWINSZ, &size);
}

static void on_signal(struct attachment *self)
{
	struct signalfd_siginfo info;

	if (read(self->signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGPIPE)
		return;
	if (info.ssi_signo == SIGWINCH)
		pass_size(self);
	else if (self->options->no_sig_proxy)
		self->status = 128 + (int)info.ssi_signo;
	else
		container_pass_signal(self->state, (int)info.ssi_signo);
}

/* As in podman, the command sees the end. A terminal has a key for that, and stays open for the next attach.
 */
static void end_input(struct attachment *self)
{
	struct err err;

	fd_close(&self->input);
	if (self->terminal < 0 && exec_context_end_input(self->dir, &err) < 0 &&
	    !container_ended(self->state, ECHO_MS))
		self->status = err_report(&err);
}

/* A Ctrl-P waits until the next key shows what it means. */
static void take_keys(struct attachment *self, const char *keys, size_t count)
{
	bool can_leave = self->raw && (!self->options->detach_keys || *self->options->detach_keys);

	self->done = self->len = 0;
	self->typed_ms = now_ms();
	for (size_t at = 0; at < count; at++) {
		if (self->held_key && keys[at] == CTRL_Q) {
			self->status = 0;
			return;
		}
		if (self->held_key)
			self->bytes[self->len++] = CTRL_P;
		self->held_key = can_leave && keys[at] == CTRL_P;
		if (!self->held_key)
			self->bytes[self->len++] = keys[at];
	}
}

static void carry_input(struct attachment *self)
{
	char keys[sizeof(self->bytes) - 1];

	if (self->done == self->len) {
		ssize_t got = read(STDIN_FILENO, keys, sizeof(keys));

		if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
			end_input(self);
		if (got <= 0)
			return;
		take_keys(self, keys, (size_t)got);
	}
	ssize_t wrote = write(self->input, self->bytes + self->done, self->len - self->done);

	if (wrote >= 0)
		self->done += (size_t)wrote;
	else if (errno != EAGAIN && errno != EINTR)
		fd_close(&self->input);
}

static bool wait_once(void *context, int ms)
{
	struct attachment *self = context;
	struct pollfd fds[] = {
		{ self->signals, POLLIN },
		self->done < self->len ? (struct pollfd){ self->input, POLLOUT }
				       : (struct pollfd){ self->input < 0 ? -1 : STDIN_FILENO, POLLIN },
		{ self->owner, POLLIN },
	};

	/* The supervisor may start it again, so the log is read once more and no further. */
	if (self->ended)
		return false;
	self->ended = container_watch_is_over(self->watch);
	if (now_ms() - self->typed_ms < ECHO_MS)
		ms = MIN(ms, ECHO_LOOK_MS);
	poll(fds, ARRAY_LEN(fds), self->ended ? 0 : ms);
	if (fds[0].revents)
		on_signal(self);
	if (fds[1].revents)
		carry_input(self);
	return self->status == STAYING;
}

static int watch_signals(struct attachment *self, struct err *err)
{
	static const int watched[] = {
		SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH, SIGPIPE
	};
	sigset_t signals;

	sigemptyset(&signals);
	array_each(signal, watched)
		sigaddset(&signals, *signal);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	self->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return self->signals < 0 ? err_set(err, errno, "watch for signals") : 0;
}

static int take_input(struct attachment *self, struct err *err)
{
	if (self->state->unconfined) {
		err_msg(err, ENOTSUP, "container %s runs unconfined, and takes no input", self->state->name);
		return err_remedy(err, "use 'hedgerow attach --no-stdin'");
	}
	self->dir = open(self->state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (self->dir < 0)
		return err_set(err, errno, "open container %s", self->state->name);
	TRY(exec_context_fetch_input(self->dir, &self->input, &self->terminal, err));
	if (self->terminal < 0 || tcgetattr(STDIN_FILENO, &self->saved) < 0)
		return 0;
	struct termios raw = self->saved;

	cfmakeraw(&raw);
	self->raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
	pass_size(self);
	return 0;
}

int attach_to(const struct invocation *call, const struct state *state, const struct attach_options *options)
{
	auto_attachment struct attachment self = { state, options, container_watch(state), -1, -1, -1, -1,
						   -1,	  STAYING };

	TRY(container_must_run(state, call->err));
	TRY(watch_signals(&self, call->err));
	self.owner = state_find_process(state, &state->owner);
	if (state->interactive && !options->no_stdin)
		TRY(take_input(&self, call->err));
	TRY(logs_follow(call, state, wait_once, &self));
	if (self.status != STAYING || ferror(stdout))
		return self.status == STAYING ? 0 : self.status;
	return container_wait(state, self.watch, call->err);
}

static int attach(const struct invocation *call)
{
	auto_state struct state state = STATE_INIT;

	TRY(choose_first(call, &state));
	return attach_to(call, &state, call->options);
}

#define AT(member) offsetof(struct attach_options, member)

static const struct flag flags[] = {
	{ "no-stdin", 0, NULL, flag_bool, AT(no_stdin), "pass no input on" },
	{ "sig-proxy", 0, NULL, flag_not, AT(no_sig_proxy), "with =false, pass no signal on" },
	{ "detach-keys", 0, "KEYS", flag_choice, AT(detach_keys),
	  "ctrl-p,ctrl-q (the default), or empty for none", "ctrl-p,ctrl-q|" },
	{ 0 },
};

COMMAND(attach, .name = "attach", .also = "container attach", .usage = "[FLAGS] CONTAINER",
	.summary = "Join a running container's input and output", .flags = { flags, latest_flags },
	.options_size = sizeof(struct attach_options), .max_words = 1, .run = attach);
