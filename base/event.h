/* What a helper tells the launcher that the user may want to answer. It comes beside the line that says so.
 */
#pragma once

#include <stdbool.h>

#include "base/msg.h"

enum {
	ANSWER_SECONDS = 60,
	MSG_EVENT = 1000 /* on any channel that carries MSG_NOTICE */
};

#define EVENT_REFUSED "refused"
#define EVENT_WAITING "waiting" /* a connection waits for an answer; it has no line beside it */
#define EVENT_ALLOWED "allowed" /* a live rule has answered one of those two */
#define EVENT_DENIED "denied"
#define EVENT_HELD "held"

/* TARGET is a host or a path. RULE is the one that would allow a host, or "". */
struct event {
	const char *kind, *target, *reason, *rule;
};

/* Writes a MSG_EVENT's body, and returns its length; or 0 if it is too long. */
size_t event_pack(const struct event *event, char body[MSG_BODY_MAX]);
/* EVENT points into MSG. */
bool event_unpack(const struct msg *msg, struct event *event);
