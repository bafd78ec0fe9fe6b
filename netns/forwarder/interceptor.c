#include <string.h>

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

static struct short_names short_names_of(const struct endpoint *target)
{
	struct short_names names = { 0 };
	struct endpoint start = *target;
	size_t count = 0;

	for (char *dot;
	     start.named && count < ARRAY_LEN(names.lens) && (dot = strrchr(start.name.text, '.'));) {
		*dot = '\0';
		start.name.len = (unsigned char)(dot - start.name.text);
		if (search_leads_to(&start, target))
			names.lens[count++] = start.name.len;
	}
	return names;
}

int interceptor_take(struct connection *connection, bool restricted)
{
	struct intercept_connection handed = { connection->target, judged_target(connection), restricted,
					       short_names_of(&connection->target) };

	if (!interceptor.ready)
		return -EPIPE;
	connection->restricted = restricted;
	return peer_interpose(interceptor.fd, INTERCEPT_CONNECTION, &handed, sizeof(handed),
			      &connection->relay.server);
}

void interceptor_finish(void)
{
	for (int count = 0; interceptor.ready && count < RECORDS_PER_TURN && read_record() == 0; count++)
		;
	loop_close(&interceptor);
}
