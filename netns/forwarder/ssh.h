/* What the ssh agent's filter asks the forwarder, which has the live rules. Each question gets one answer. */
#pragma once

#include "base/msg.h"
#include "spec/net/rule_set.h"

enum {
	/* A uint32_t N: the endpoint of the Nth host that the command has spoken ssh to; or an empty answer.
	 */
	SSH_ASK_DIALLED = MSG_FIRST,
	SSH_ASK_VERDICT, /* an endpoint: the ssh_verdict on a login there */
};

struct ssh_verdict {
	bool allow;
	struct decision_text words;
};
