#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/idmap.h"
#include "base/path.h"
#include "base/text.h"
#include "base/unix.h"
#include "base/user.h"
#include "netns/ssh_agent/internal.h"

static bool is_signer(int client)
{
	auto_arena struct arena arena = { 0 };
	struct ucred peer;
	struct bytes name;
	struct err unread;

	return getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 &&
	       file_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/%d/comm", peer.pid), 64, &name,
			 &unread) == 0 &&
	       streq(name.data, "ssh-keygen\n");
}

static void admit(int listener, int channel, const char *path)
{
	auto_fd int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (client < 0)
		return;
	auto_fd int agent = unix_connect(AT_FDCWD, path, SOCK_STREAM | SOCK_NONBLOCK);
	struct arrival arrival = { agent < 0 ? -agent : 0, is_signer(client) };

	msg_send_fds(channel, MSG_FIRST, &arrival, sizeof(arrival), (int[]){ client, agent },
		     agent < 0 ? 1 : 2);
}

static void serve(int listener, int channel, const char *agent)
{
	struct pollfd watched[] = { { listener, POLLIN }, { channel, POLLIN } };

	while (TEMP_FAILURE_RETRY(poll(watched, ARRAY_LEN(watched), -1)) > 0 && !watched[1].revents)
		admit(listener, channel, agent);
}

/* Every user of an image may connect. On the host the folder keeps the others out. */
static int listen_in(const char *folder, const char *socket, struct err *err)
{
	auto_fd int listener = unix_listen(AT_FDCWD, socket, SOCK_STREAM | SOCK_NONBLOCK);

	if (listener < 0 || chmod(socket, 0666) < 0 ||
	    (user_is_real_root() && chown(folder, UNOWNED_ID_FIRST, UNOWNED_ID_FIRST) < 0))
		return err_set(err, listener < 0 ? -listener : errno, "create the ssh agent's socket %s",
			       socket);
	return fd_take(&listener);
}

int door_open(struct arena *arena, char *folder, const char *agent, const char **socket, struct err *err)
{
	if (!mkdtemp(folder))
		return err_set(err, errno, "create %s", folder);
	*socket = path_join(arena, folder, "agent");
	auto_fd int listener = listen_in(folder, *socket, err);
	struct child_options options = { "the ssh agent's door", CHILD_KEEP(listener) };
	int channel = -1;
	pid_t pid = listener < 0 ? listener : child_fork(&options, &channel, err);

	if (pid > 0)
		return channel;
	if (pid == 0)
		serve(listener, channel, agent);
	unlink(*socket);
	rmdir(folder);
	if (pid == 0)
		_exit(0);
	return pid;
}
