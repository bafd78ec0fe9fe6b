/* Typed messages, with descriptors, between our own processes. Each protocol numbers its types from
 * MSG_FIRST. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/err.h"

enum {
	MSG_FAILED = 1, /* the body is a struct err */
	MSG_NOTICE,	/* the body is a line for the user, without "hedgerow: " */
	MSG_FIRST,
};

enum {
	MSG_FDS_MAX = 8,
	MSG_BODY_MAX = 2048
};

struct msg {
	uint32_t type;
	size_t len, fd_count;
	int fds[MSG_FDS_MAX];			 /* owned by the message until taken; -1 past fd_count */
	_Alignas(8) char body[MSG_BODY_MAX + 1]; /* followed by a NUL */
};

void msg_close(struct msg *msg);
#define auto_msg __attribute__((cleanup(msg_close)))

/* A close-on-exec SOCK_SEQPACKET pair. */
int msg_channel(int ends[2], struct err *err);

/* These return 0 or a negative errno; -EPIPE means that the peer is gone. */
int msg_send_fds(int channel, uint32_t type, const void *body, size_t len, const int *fds, size_t fd_count);
int msg_send(int channel, uint32_t type, const void *body, size_t len);
int msg_send_err(int channel, const struct err *err);
int msg_receive(int channel, struct msg *msg);

/* Sends a message, and words a failure. FD goes with it, unless it is -1. PEER names the receiver for the
 * user. */
int msg_tell(int channel, const char *peer, uint32_t type, const void *body, size_t len, int fd,
	     struct err *err);

/* Receives the next message; the peer's MSG_FAILED, or its end, becomes ERR. PEER names it for the user. */
int msg_next(int channel, const char *peer, struct msg *msg, struct err *err);

/* As msg_next, for a message that must have TYPE. MSG may be NULL. */
int msg_expect(int channel, const char *peer, uint32_t type, struct msg *msg, struct err *err);
