/*
 * Moves bytes between two sockets. A small message is read and written, which is quicker than two splices; a
 * flow of large ones goes by splice. A direction holds memory or a pipe only while its reader is behind.
 */
#pragma once

#include <sys/types.h>

#include "netns/forwarder/loop.h"
#include "netns/wire/http_body.h"

enum {
	PEEK_MAX = 65536,
	COPY_MAX = 16 * 1024, /* one read */
};

/* For any step to peek into. */
extern char peeked[PEEK_MAX];

/* One socket, and what its edge-triggered events have said. */
struct end {
	struct watch watch;
	bool readable, writable;
	bool closing; /* the peer has sent its last byte */
	bool urgent;  /* reads stop at an urgent byte, so a short one proves nothing */
	bool broken;
};

/* pipes.c: pipes for splice, lent while bytes are in flight. */
enum {
	PIPE_BYTES = 512 * 1024
};

struct pipe {
	int read, write;
};

/* NULL if none can be had. */
struct pipe *pipe_borrow(void);
/* One that still holds bytes is closed. An empty one is kept for a moment. */
void pipe_return(struct pipe *pipe, bool empty);

struct half;

/* Sees each read, and returns what is to be written in its place. */
struct screen {
	struct bytes (*pass)(struct half *half, struct bytes fresh);
};

/* One direction. The bytes that are queued are in `pipe` or else in `spill`. */
struct half {
	struct pipe *pipe;
	char *spill;
	size_t queued, spill_sent;
	uint64_t delivered;
	bool bulk, src_eof, dst_shut;
	bool held, paused; /* nothing is read: until the first message has passed; until the screen says so */
	struct screen *screen;	/* or NULL */
	struct http_body *body; /* with a screen: its next `left` bytes need not be seen */
};

struct relay {
	struct end client, server;
	struct half up, down; /* from the client, and to it */
};

enum relay_state {
	RELAY_OPEN,
	RELAY_DONE,
	RELAY_BROKEN
};

void end_note(struct end *end, uint32_t events);
/* Looks at what has arrived without taking it. Returns the length, 0 at the end, or a negative errno. */
ssize_t end_peek(const struct end *end, void *bytes, size_t size);
/* Takes LEN bytes that end_peek showed. */
bool end_skip(struct end *end, size_t len);
/* For a short answer on a socket that has sent nothing much: it all fits, or the socket is no good. */
bool end_say(const struct end *end, const void *bytes, size_t len);

/* Adds a copy of BYTES to the queue of a direction that holds no pipe. */
bool half_queue(struct half *half, const void *bytes, size_t len);

static inline bool half_drained(const struct half *half)
{
	return half->src_eof && half->queued == 0;
}

/* Moves what can be moved. Call it after every event. */
enum relay_state relay_pump(struct relay *relay);

/* With RESET the peers learn that the stream was cut, and do not take it for whole. */
void relay_close(struct relay *relay, bool reset);
/* Makes a socket's close a reset. */
void socket_reset(int fd);
