#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"

static int lead_inside(struct msg *request, struct err *err)
{
	struct endpoint target = { .address = address_from_v4("\x7f\0\0\1") };

	memcpy(&target.port, request->body, sizeof(target.port));
	TRY(peers_provide(NEEDS_SOCKET_MAKER, err));
	connection_open(fd_take(&request->fds[0]), ENTRANCE_PUBLISHED, &target);
	return 0;
}

static int apply(struct msg *request, char *warning, size_t size, struct err *err)
{
	bool allow = request->type == CONTROL_ALLOW;

	if (request->type == CONTROL_CLIENT && request->fd_count == 1)
		return lead_inside(request, err);
	if (request->type == CONTROL_NOTICE) {
		report_notice("%s", request->body);
		return 0;
	}
	if (request->type == CONTROL_PUBLISH && request->len == sizeof(uint16_t) && request->fd_count == 1)
		return listeners_publish(fd_take(&request->fds[0]), *(const uint16_t *)request->body, err);
	if (!allow && request->type != CONTROL_DENY)
		return err_msg(err, EPROTO, "the sandbox was started by another version of hedgerow");
	TRY(rules_change(allow ? RULES_ALLOW : RULES_DENY, request->body, warning, size, err));
	ask_review();
	connections_review();
	if (allow && listeners_serve_rule(request->body, err) < 0)
		return err_prefix(err, "the rule holds only for the proxy address");
	return 0;
}

static void on_client(struct watch *watch, uint32_t events)
{
	auto_msg struct msg request = { 0 };
	struct err err = { 0 };
	char warning[512] = "";
	int r = msg_receive(watch->fd, &request);

	(void)events;
	if (r == -EAGAIN)
		return;
	if (r == 0 && apply(&request, warning, sizeof(warning), &err) < 0)
		msg_send_err(watch->fd, &err);
	else if (r == 0)
		msg_send(watch->fd, CONTROL_DONE, warning, strlen(warning));
	/* The broker may not have closed its copy yet, and epoll would go on watching that. */
	loop_remove(watch);
	close(watch->fd);
	free(watch);
}

void control_adopt(int client)
{
	struct watch *watch = calloc(1, sizeof(*watch));

	if (!watch)
		fd_close(&client);
	else if (loop_add(watch, client, EPOLLIN, on_client) < 0)
		free(watch);
}
