/* The forwarder's and the interceptor's seccomp filters, which generate.c compiles at build time. */
#pragma once

#include <linux/filter.h>

extern const struct sock_fprog forwarder_filter, interceptor_filter;
