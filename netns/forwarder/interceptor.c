#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/intercept/protocol.h"

enum {
	RECORDS_PER_TURN = 256
};

static struct watch interceptor;

static int read_record(void)
{
	auto_msg struct msg message = { 0 };
	struct intercept_record *record = (struct intercept_record *)message.body;

	TRY(msg_receive(interceptor.fd, &message));
	if (message.len != sizeof(*record))
		return 0;
	record->target.name.text[HOSTNAME_MAX] = record->method[sizeof(record->method) - 1] = '\0';
	record->path[sizeof(record->path) - 1] = record->reason[sizeof(record->reason) - 1] = '\0';
	struct question question = question_about(&record->target);

	if (message.type == INTERCEPT_REQUEST)
		report_request(record);
	else if (message.type == INTERCEPT_FAILURE)
		report_refusal(AUDIT_CONNECT, &question, record->reason, "");
	else if (message.type == INTERCEPT_NOTICE)
		report_notice("%s", record->reason);
	return 0;
}

static void on_interceptor(struct watch *watch, uint32_t events)
{
	int r = 0;

	(void)events;
	for (int count = 0; r == 0 && count < RECORDS_PER_TURN; count++)
		r = read_record();
	if (r != -EPIPE)
		return;
	loop_close(watch);
	report_notice(
		"the interceptor ended; hosts with credentials, methods or paths are closed from now on");
}

int interceptor_start(int channel)
{
	return channel < 0 ? 0 : loop_add(&interceptor, channel, EPOLLIN, on_interceptor);
}

static struct endpoint judged_target(const struct connection *connection)
{
	if (rules_is_localhost(&connection->target) && connection->resolved)
		return (struct endpoint){ .address = connection->peer.address,
					  .port = connection->target.port };
	return connection->target;
}

int interceptor_take(struct connection *connection, bool restricted)
{
	struct intercept_connection handed = { connection->target, judged_target(connection), restricted };
	struct end *server = &connection->relay.server;
	watch_handler *ready = server->watch.ready;
	int pair[2];

	if (!interceptor.ready)
		return -EPIPE;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	auto_fd int ours = pair[0];
	auto_fd int theirs = pair[1];
	auto_fd int dialled = server->watch.fd;

	connection->restricted = restricted;
	/* epoll would go on watching a socket that lives on in another process. */
	loop_remove(&server->watch);
	*server = (struct end){ .writable = true };
	TRY(msg_send_fds(interceptor.fd, INTERCEPT_CONNECTION, &handed, sizeof(handed),
			 (int[]){ theirs, dialled }, 2));
	return loop_add(&server->watch, fd_take(&ours), STREAM_EVENTS, ready);
}

void interceptor_finish(void)
{
	for (int count = 0; interceptor.ready && count < RECORDS_PER_TURN && read_record() == 0; count++)
		;
	loop_close(&interceptor);
}
