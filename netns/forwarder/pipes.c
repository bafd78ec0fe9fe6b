#include <fcntl.h>
#include <unistd.h>

#include "base/vec.h"
#include "netns/forwarder/relay.h"

/* Their buffers count against pipe-user-pages-soft, past which the command's own pipes would shrink. */
enum {
	PIPES_MAX = 16
};

static struct pooled {
	struct pipe pipe;
	bool open, lent;
} pool[PIPES_MAX];

static struct timer reaper;

static void discard(struct pooled *pooled)
{
	close(pooled->pipe.read);
	close(pooled->pipe.write);
	pooled->open = false;
}

static void reap(struct timer *timer)
{
	(void)timer;
	array_each(pooled, pool)
		if (pooled->open && !pooled->lent)
			discard(pooled);
}

static bool create(struct pooled *pooled)
{
	int ends[2];

	if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
		return false;
	/* A smaller pipe only costs more calls. */
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	*pooled = (struct pooled){ { ends[0], ends[1] }, .open = true };
	return true;
}

struct pipe *pipe_borrow(void)
{
	struct pooled *best = NULL;

	array_each(pooled, pool)
		if (!pooled->lent && (!best || (pooled->open && !best->open)))
			best = pooled;
	if (!best || (!best->open && !create(best)))
		return NULL;
	best->lent = true;
	return &best->pipe;
}

void pipe_return(struct pipe *pipe, bool empty)
{
	struct pooled *pooled = container_of(pipe, struct pooled, pipe);

	pooled->lent = false;
	if (!empty)
		discard(pooled);
	else if (!timer_running(&reaper))
		timer_start(&reaper, DELAY_BRIEF, reap);
}
