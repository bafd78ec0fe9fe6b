#include "runtime/launch/renewer.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "netns/intercept/launch.h"
#include "runtime/trust/inputs.h"
#include "spec/secrets/stand_in.h"

enum {
	COMMAND_MS = 120000, /* time for a person to unlock a key ring */
	OUTPUT_MAX = CREDENTIAL_VALUE_MAX + 8,
};

struct host_commands VEC_OF(struct host_command);

static pid_t start(const struct host_command *command, int output, struct err *err)
{
	pid_t pid = child_fork(
		&(struct child_options){ "a credential's command", CHILD_NULL_STDIO, CHILD_KEEP(output) },
		NULL, err);

	if (pid != 0)
		return pid;
	process_reset_signals();
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && dup2(output, STDOUT_FILENO) >= 0 && chdir("/") == 0)
		execve(command->argv.items[0], (char **)command->argv.items, (char **)command->env.items);
	_exit(EXIT_CANNOT_EXECUTE);
}

/* Until the command exits, for a daemon that it starts may keep the pipe. Returns why it must be killed, or
 * NULL. */
static const char *collect(pid_t pid, int output, char *text, size_t *len)
{
	auto_fd int pidfd = process_open(pid);
	struct pollfd watch[] = { { output, POLLIN }, { pidfd, POLLIN } };
	uint64_t deadline = now_ms() + COMMAND_MS, now;

	while (*len < OUTPUT_MAX && pidfd >= 0 && (now = now_ms()) < deadline) {
		if (poll(watch, 2, (int)(deadline - now)) <= 0)
			continue;
		if (!watch[0].revents)
			return NULL;
		ssize_t got = read(output, text + *len, OUTPUT_MAX - *len);

		*len += got > 0 ? (size_t)got : 0;
		watch[0].fd = got > 0 ? output : -1;
	}
	return *len == OUTPUT_MAX ? "printed more than 16 KiB" : "did not end within two minutes";
}

static const char *judge(struct arena *arena, int status, char *text, size_t len, const char **value)
{
	if (status != 0)
		return arena_printf(arena, "ended with status %d", status);
	if (strlen(text) != len)
		return "printed a NUL byte";
	*value = text_trim((char *)(text_after(text, "\xef\xbb\xbf") ?: text));
	const char *fault = **value ? credential_value_fault(*value, true) : "is empty";

	return fault ? arena_printf(arena, "printed a value that %s", fault) : NULL;
}

int host_command_run(struct arena *arena, const struct host_command *command, const char **value,
		     struct err *err)
{
	char *text = arena_alloc(arena, OUTPUT_MAX + 1);
	size_t len = 0;
	int ends[2];

	vec_each(file, &command->files)
		if (access(*file, F_OK) == 0)
			TRY(input_check(*file, err));
	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_set(err, errno, "create a pipe");
	auto_fd int output = ends[0];
	pid_t pid = start(command, ends[1], err);

	close(ends[1]);
	TRY(pid);
	const char *fault = collect(pid, output, text, &len);

	if (fault)
		kill(pid, SIGKILL);
	int status = process_wait(pid);

	if (!(fault = fault ?: judge(arena, status, text, len, value)))
		return 0;
	err_msg(err, EINVAL, "the command of the credential %s, %s, %s", command->name,
		command->argv.items[0], fault);
	return err_remedy(err, "run it yourself to see why; it must print just the token");
}

static int answer(int channel, const struct host_command *command)
{
	auto_arena struct arena arena = { 0 };
	struct err err = { 0 };
	const char *value = "";

	if (host_command_run(&arena, command, &value, &err) < 0)
		return msg_send_err(channel, &err);
	auto_fd int file = file_in_memory((struct bytes){ value, strlen(value) });

	return file < 0 ? file : msg_send_fds(channel, RENEW_VALUE, NULL, 0, &file, 1);
}

static _Noreturn void serve(int channel, const struct host_commands *commands)
{
	prctl(PR_SET_DUMPABLE, 0);
	environ =
		(char **)commands->items[0].env.items; /* it leads to the records of what runs have written */
	for (;;) {
		auto_msg struct msg msg = { 0 };
		size_t number;

		if (msg_receive(channel, &msg) < 0 || msg.type != RENEW_ASK || msg.len != sizeof(number))
			_exit(0);
		memcpy(&number, msg.body, sizeof(number));
		if (number >= commands->len || answer(channel, &commands->items[number]) < 0)
			_exit(0);
	}
}

int renewer_start(const struct intercept_facts *facts, int *channel, struct err *err)
{
	struct host_commands commands = { 0 };
	struct arena *arena = NULL;

	vec_each(stand_in, &facts->stand_ins) {
		const struct host_command *command = &stand_in->command;

		if (!stand_in_is_renewed(stand_in))
			continue;
		arena = arena ?: arena_withheld();
		vec_push(arena, &commands,
			 { arena_strdup(arena, command->name), strlist_copy(arena, &command->argv),
			   strlist_copy(arena, &command->env), strlist_copy(arena, &command->files) });
	}
	if (!arena)
		return 0;
	pid_t pid =
		child_fork(&(struct child_options){ RENEWER, CHILD_OWN_SESSION | CHILD_NULL_STDIO,
						    .title = "hedgerow-renewer", .needs = commands.items },
			   channel, err);

	if (pid == 0)
		serve(*channel, &commands);
	return pid < 0 ? pid : 0;
}
