/* The forwarder's one event loop: descriptors and timers. Failures are a negative errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/queue.h>

#include "base/err.h"

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct watch;
typedef void watch_handler(struct watch *watch, uint32_t events);

/* The zero value watches nothing. A handler may close and free any watch: no stale event follows. */
struct watch {
	int fd;
	watch_handler *ready;
};

/* For a connected socket, whose handler must remember what it has been told. */
#define STREAM_EVENTS (EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET)

int loop_init(struct err *err);

/* Takes FD, and closes it on failure. */
int loop_add(struct watch *watch, int fd, uint32_t events, watch_handler *ready);
/* Hands FROM's descriptor to TO. */
void loop_move(struct watch *to, struct watch *from, watch_handler *ready);
/* Has a stream's present state reported again, after the others' events. */
void loop_requeue(const struct watch *watch);
/* Stops watching, and leaves the descriptor open. */
void loop_remove(struct watch *watch);
void loop_close(struct watch *watch);
/* Closing a socket is slow, so this lets the next turn's events go first. */
void loop_close_soon(struct watch *watch);
/* A descriptor that is good for nothing but holding a place in the table. */
int loop_spare_descriptor(void);

/* Timers of one delay expire in the order in which they started, so each delay is a plain queue. */
enum delay {
	DELAY_BRIEF,
	DELAY_SECOND,
	DELAY_PATIENCE,
	DELAY_HANDSHAKE,
	DELAY_ANSWER,
	DELAYS
};

enum {
	BRIEF_MS = 250,
	PATIENCE_MS = 3000,
	HANDSHAKE_SECONDS = 30,
};

/* The zero value is stopped. */
struct timer {
	TAILQ_ENTRY(timer) link;
	uint64_t deadline;
	enum delay delay;
	void (*expired)(struct timer *timer);
};

/* Starts it anew if it runs. */
void timer_start(struct timer *timer, enum delay delay, void (*expired)(struct timer *timer));
void timer_stop(struct timer *timer);

static inline bool timer_running(const struct timer *timer)
{
	return timer->expired;
}

/* Waits at most LIMIT_MS (-1: no limit), handles what happened, and returns the number of events. */
int loop_turn(int limit_ms);
