/* The page from which the command learns what was refused. Nothing that it sends here changes anything. */
#include "base/text.h"
#include "netns/forwarder/internal.h"
#include "netns/forwarder/report.h"
#include "netns/gateway/link.h"
#include "netns/gateway/sockets.h"

#define HEAD                                                                            \
	"HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\nCache-Control: " \
	"no-store\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s"
#define INTRODUCTION                                                                  \
	"This command runs in a hedgerow sandbox, where only allowed hosts answer.\n" \
	"Only the user can allow another, from outside. It then works at once, with no restart.\n\n"

bool page_is_at(const struct endpoint *host)
{
	return (!host->port || host->port == PAGE_PORT) &&
	       streq(endpoint_format_host(host).text, host->named ? GATEWAY_NAME : GATEWAY_ADDRESS);
}

static void add_line(struct arena *arena, struct strlist *lines, const struct event *event)
{
	bool open = streq(event->kind, EVENT_REFUSED) || streq(event->kind, EVENT_WAITING);
	const char *line = arena_printf(arena, "%s %.260s", event->kind, event->target);

	if (open)
		line = arena_printf(arena, "%s (%.200s)", line, event->reason);
	if (open && *event->rule)
		line = arena_printf(arena, "%s; ask the user to run: hedgerow allow %s", line, event->rule);
	vec_push(arena, lines, line);
}

enum connection_state page_serve(struct connection *connection)
{
	auto_arena struct arena arena = { 0 };
	struct refusals refusals = report_refusals();
	struct strlist lines = { 0 };

	vec_each(refusal, &refusals)
		add_line(&arena, &lines, refusal);
	for (size_t at = 0; ask_event(at); at++)
		add_line(&arena, &lines, ask_event(at));
	const char *body =
		arena_printf(&arena, INTRODUCTION "%s\n",
			     lines.len ? strlist_join(&arena, &lines, "\n") : "Nothing was refused so far.");
	const char *answer = arena_printf(&arena, HEAD, strlen(body), body);

	/* It is written at once, and may be longer than a new socket's buffer. */
	socket_option(connection->relay.client.watch.fd, SOL_SOCKET, SO_SNDBUF, 2 * (int)strlen(answer));
	end_say(&connection->relay.client, answer, strlen(answer));
	return outcome_close(connection, NULL);
}
