/* The network's first process: see netns/wire/protocol.h. */
#pragma once

#include "netns/broker/network.h"

/* In a fresh child of the launcher. AUDIT and INTERCEPTOR may be -1. */
_Noreturn void broker_main(const struct network_options *options, int channel, int audit, int interceptor);
