#include "runtime/container/callback.h"

#include <inttypes.h>
#include <poll.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "base/unix.h"
#include "netns/broker/published.h"
#include "netns/wire/protocol.h"
#include "runtime/container/store.h"
#include "spec/net/publish.h"
#include "spec/request/intercept_facts.h"

enum {
	LOOK_MS = 300,
	ALERT_MS = 60000,
	STATE_LISTEN = 10,
};

struct callback {
	uint16_t port;
	pid_t pid;
	int sandbox, dir, activity; /* the last may be -1, and then we always look */
	char file[PATH_MAX];
	uint64_t alert_until; /* 0: the program has not yet used that folder */
	bool told_busy;
	struct arena arena;
	struct published_ports open;
};

/* Listeners come first in these tables. */
static bool table_has_listener(const struct callback *callback, const char *name)
{
	char path[64], line[256];

	snprintf(path, sizeof(path), "/proc/%d/net/%s", callback->pid, name);
	auto_file FILE *table = fopen(path, "re");

	while (table && fgets(line, sizeof(line), table)) {
		char *number = strchr(line, ':'), *local = number ? strchr(number + 1, ':') : NULL;
		char *remote = local ? strchr(local + 1, ':') : NULL,
		     *state = remote ? strchr(remote, ' ') : NULL;

		if (state && strtoul(state, NULL, 16) != STATE_LISTEN)
			return false;
		if (state && strtoul(local + 1, NULL, 16) == callback->port)
			return true;
	}
	return false;
}

static void tell_forwarder(const struct callback *callback, uint32_t type, const void *body, size_t len,
			   int fd)
{
	auto_fd int control = unix_connect(callback->dir, CONTAINER_CONTROL_SOCKET, SOCK_SEQPACKET);
	struct err unused;

	if (control >= 0 && msg_tell(control, "", type, body, len, fd, &unused) == 0)
		msg_expect(control, "", CONTROL_DONE, NULL, &unused);
}

static void release(struct callback *callback)
{
	vec_each(port, &callback->open)
		close(port->listener);
	arena_free(&callback->arena);
	callback->open = (struct published_ports){ 0 };
}

/* A port that is busy is tried again at the next look. */
static void take(struct callback *callback)
{
	const char *spec = arena_printf(&callback->arena, "%u:%u", callback->port, callback->port);
	struct err err;

	if (published_open(&callback->arena, &(struct strlist){ &spec, 1 }, false, &callback->open, &err) ==
	    0)
		return;
	const char *line = arena_printf(
		&callback->arena,
		"the browser cannot reach this login (%s); end the other login, or whatever listens there",
		err.cause);

	if (!callback->told_busy)
		tell_forwarder(callback, CONTROL_NOTICE, line, strlen(line), -1);
	callback->told_busy = true;
	release(callback);
}

/* Returns whether to look again soon. */
static bool look(struct callback *callback)
{
	char events[4096];

	if (read(callback->activity, events, sizeof(events)) > 0)
		callback->alert_until = now_ms() + ALERT_MS;
	if (table_has_listener(callback, "tcp") || table_has_listener(callback, "tcp6")) {
		if (!callback->open.len)
			take(callback);
		return true;
	}
	release(callback);
	callback->told_busy = false;
	return callback->activity < 0 || now_ms() < callback->alert_until ||
	       (callback->alert_until && access(callback->file, F_OK) < 0);
}

static _Noreturn void serve(struct callback *callback)
{
	for (bool alert = callback->activity < 0;; alert = look(callback)) {
		struct pollfd watch[4] = { { callback->sandbox, POLLIN },
					   { alert ? -1 : callback->activity, POLLIN } };
		nfds_t count = 2;

		vec_each(port, &callback->open)
			watch[count++] = (struct pollfd){ port->listener, POLLIN };
		if (poll(watch, count, alert ? LOOK_MS : -1) < 0 || watch[0].revents)
			_exit(0);
		while (count-- > 2) {
			auto_fd int client = watch[count].revents ? accept4(watch[count].fd, NULL, NULL,
									    SOCK_NONBLOCK | SOCK_CLOEXEC)
								  : -1;

			if (client >= 0)
				tell_forwarder(callback, CONTROL_CLIENT, &callback->port,
					       sizeof(callback->port), client);
		}
	}
}

static bool is_published(const struct request *request, uint64_t port)
{
	struct publish spec;
	struct err unused;

	vec_each(entry, &request->policy.network.publish)
		if (publish_parse(entry->text, &spec, &unused) == 0 && port >= spec.port &&
		    port < (uint64_t)spec.port + spec.count)
			return true;
	return false;
}

int callbacks_start(const struct request *request, const struct facts *facts, const struct started *started,
		    int dir, struct err *err)
{
	if (!facts->intercept || started->network.channel < 0 || dir < 0)
		return 0;
	vec_each(login, &facts->intercept->logins) {
		auto_fd int activity = fd_take(&login->activity);
		struct callback callback = { (uint16_t)login->login->callback_port, started->sandbox.pid,
					     started->sandbox.pidfd, dir, activity };

		if (!callback.port || is_published(request, callback.port))
			continue;
		snprintf(callback.file, sizeof(callback.file), "%s", login->file ?: "");
		pid_t pid = child_fork(&(struct child_options){ "the login's callback",
								CHILD_OWN_SESSION | CHILD_NULL_STDIO,
								CHILD_KEEP(callback.sandbox, dir, activity),
								.title = "hedgerow-callback" },
				       NULL, err);

		TRY(pid);
		if (pid == 0)
			serve(&callback);
	}
	return 0;
}
