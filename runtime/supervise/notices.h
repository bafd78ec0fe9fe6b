/* Our own lines for the user while a command runs. They never tear a full screen or wait for a slow reader.
 */
#pragma once

#include "runtime/supervise/supervise.h"

struct notices {
	const struct supervision *supervision;
	const struct terminal *terminal;
	struct arena arena;
	struct strlist held;
	size_t dropped;
};

void notices_post(struct notices *notices, const char *text);

/* Takes one message from a helper's channel, and posts it unless SILENT. Returns false at the channel's end.
 */
bool notices_receive(struct notices *notices, int channel, bool silent);

/* Once the command is gone and the terminal restored: prints what was held. */
void notices_finish(struct notices *notices);
