/* The filter for the user's ssh agent. It is confined before it reads a byte from the sandbox. */
#include <poll.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "netns/confine/helper.h"
#include "netns/forwarder/report.h"
#include "netns/ssh_agent/crypto.h"
#include "netns/ssh_agent/internal.h"
#include "netns/ssh_agent/launch.h"

/* Returns the door's channel. */
static int prepare(struct arena *arena, char **argv, struct err *err)
{
	const char *socket;
	auto_fd int door = door_open(arena, argv[1], argv[2], &socket, err);

	TRY(door);
	if (!crypto_prepare())
		return err_msg(err, EIO, "OpenSSL did not start");
	audit_init(SSH_AGENT_FD_AUDIT);
	report_init(SSH_AGENT_FD_LAUNCHER);
	TRY(login_prepare(arena, streq(argv[3], "open"), err));
	TRY(helper_confine(&interceptor_filter, "the ssh agent's filter", err));
	TRY(msg_tell(SSH_AGENT_FD_LAUNCHER, "the launcher", SSH_AGENT_READY, socket, strlen(socket), -1,
		     err));
	return fd_take(&door);
}

static void serve(int door)
{
	struct pollfd watched[] = { { door, POLLIN }, { SSH_AGENT_FD_LAUNCHER, POLLIN } };

	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0 && !watched[1].revents) {
		auto_msg struct msg msg = { 0 };
		int r = msg_receive(door, &msg);

		if (r == 0)
			session_start(*(const struct arrival *)msg.body, fd_take(&msg.fds[0]),
				      fd_take(&msg.fds[1]));
		else if (r != -EMFILE)
			return;
	}
}

int main(int argc, char **argv)
{
	static struct arena arena;
	struct err err;

	if (argc != 4) {
		say(SSH_AGENT_HELPER " is run by hedgerow only");
		return EXIT_HEDGEROW;
	}
	helper_settle();
	int door = prepare(&arena, argv, &err);

	if (door < 0)
		_exit(msg_send_err(SSH_AGENT_FD_LAUNCHER, &err) < 0 ? err_report(&err) : EXIT_HEDGEROW);
	serve(door);
	sessions_finish();
	tell_finish();
	_exit(0);
}
