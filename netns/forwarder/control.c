#include <string.h>

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"

static int apply(const struct msg *request, char *warning, size_t size, struct err *err)
{
	bool allow = request->type == CONTROL_ALLOW;

	if (!allow && request->type != CONTROL_DENY)
		return err_msg(err, EPROTO, "the sandbox was started by another version of hedgerow");
	TRY(rules_change(allow ? RULES_ALLOW : RULES_DENY, request->body, warning, size, err));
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
