#include "base/event.h"

#include <stdio.h>
#include <string.h>

#include "base/vec.h"

size_t event_pack(const struct event *event, char body[MSG_BODY_MAX])
{
	int len = snprintf(body, MSG_BODY_MAX, "%s%c%s%c%s%c%s", event->kind, 0, event->target, 0,
			   event->reason, 0, event->rule);

	return len > 0 && len < MSG_BODY_MAX ? (size_t)len : 0;
}

bool event_unpack(const struct msg *msg, struct event *event)
{
	const char **texts[] = { &event->kind, &event->target, &event->reason, &event->rule };
	size_t at = 0;

	array_each(text, texts) {
		if (msg->type != MSG_EVENT || at > msg->len)
			return false;
		**text = msg->body + at;
		at += strlen(**text) + 1;
	}
	return true;
}
