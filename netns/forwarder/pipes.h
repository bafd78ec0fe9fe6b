/*
 * Pipes for splice, lent while bytes are in flight. Their buffers count against the user's
 * pipe-user-pages-soft, past which the command's own pipes would shrink, so there are few.
 */
#pragma once

#include <stdbool.h>

enum {
	PIPES_MAX = 16,
	PIPE_BYTES = 512 * 1024,
};

struct pipe {
	int read, write;
};

/* NULL if none can be had. */
struct pipe *pipe_borrow(void);
/* One that still holds bytes is closed. An empty one is kept for a moment. */
void pipe_return(struct pipe *pipe, bool empty);
