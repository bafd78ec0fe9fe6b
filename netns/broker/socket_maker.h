/* The process that makes sockets in the sandbox's network namespace: see netns/wire/protocol.h. */
#pragma once

#include "base/err.h"

/* Returns its channel, once it is in the namespace SANDBOX and has dropped its privileges. */
int socket_maker_start(int sandbox, struct err *err);
