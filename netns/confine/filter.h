/* The seccomp filters of the network's processes, which generate.c compiles at build time. */
#pragma once

#include <linux/filter.h>

extern const struct sock_fprog forwarder_filter, interceptor_filter, socket_maker_filter;
