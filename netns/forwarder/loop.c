#include "netns/forwarder/loop.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/event.h"
#include "base/units.h"
#include "base/vec.h"

enum {
	BATCH = 64
};

/* By descriptor. An event carries the serial, because a number can be closed and reused within one batch. */
struct slot {
	struct watch *watch;
	uint32_t serial;
};

static const unsigned delay_ms[DELAYS] = { BRIEF_MS, 1000, PATIENCE_MS, HANDSHAKE_SECONDS * 1000,
					   ANSWER_SECONDS * 1000 };
static TAILQ_HEAD(, timer) timers[DELAYS];
static struct slot *slots;
static size_t slot_count;
static int epoll = -1;
static int leaving[2 * BATCH];
static size_t leaving_count;

int loop_init(struct err *err)
{
	for (int delay = 0; delay < DELAYS; delay++)
		TAILQ_INIT(&timers[delay]);
	epoll = epoll_create1(EPOLL_CLOEXEC);
	return epoll < 0 ? err_set(err, errno, "create the forwarder's event loop") : 0;
}

static int make_slot(int fd)
{
	size_t count = 2 * (size_t)fd + 1;

	if ((size_t)fd < slot_count)
		return 0;
	struct slot *grown = reallocarray(slots, count, sizeof(*slots));

	if (!grown)
		return -ENOMEM;
	memset(grown + slot_count, 0, (count - slot_count) * sizeof(*slots));
	slots = grown;
	slot_count = count;
	return 0;
}

static int control(int operation, int fd, uint32_t events)
{
	struct epoll_event event = { events, { .u64 = (uint64_t)slots[fd].serial << 32 | (uint32_t)fd } };

	return epoll_ctl(epoll, operation, fd, &event) < 0 ? -errno : 0;
}

int loop_add(struct watch *watch, int fd, uint32_t events, watch_handler *ready)
{
	auto_fd int held = fd;

	if (fd < 0)
		return -EBADF;
	TRY(make_slot(fd));
	TRY(control(EPOLL_CTL_ADD, fd, events));
	slots[fd].watch = watch;
	*watch = (struct watch){ fd_take(&held), ready };
	return 0;
}

void loop_move(struct watch *to, struct watch *from, watch_handler *ready)
{
	*to = (struct watch){ from->fd, ready };
	slots[to->fd].watch = to;
	from->ready = NULL;
}

void loop_requeue(const struct watch *watch)
{
	control(EPOLL_CTL_MOD, watch->fd, STREAM_EVENTS);
}

static void vacate(struct watch *watch)
{
	slots[watch->fd] = (struct slot){ NULL, slots[watch->fd].serial + 1 };
	watch->ready = NULL;
}

void loop_remove(struct watch *watch)
{
	control(EPOLL_CTL_DEL, watch->fd, 0);
	vacate(watch);
}

void loop_close(struct watch *watch)
{
	if (!watch->ready)
		return;
	vacate(watch);
	close(watch->fd);
}

void loop_close_soon(struct watch *watch)
{
	if (leaving_count == ARRAY_LEN(leaving)) {
		loop_close(watch);
	} else if (watch->ready) {
		vacate(watch);
		leaving[leaving_count++] = watch->fd;
	}
}

static void close_leaving(size_t count)
{
	for (size_t at = 0; at < count; at++)
		close(leaving[at]);
	leaving_count -= count;
	memmove(leaving, leaving + count, leaving_count * sizeof(*leaving));
}

int loop_spare_descriptor(void)
{
	return dup(epoll);
}

void timer_stop(struct timer *timer)
{
	if (timer_running(timer))
		TAILQ_REMOVE(&timers[timer->delay], timer, link);
	timer->expired = NULL;
}

void timer_start(struct timer *timer, enum delay delay, void (*expired)(struct timer *timer))
{
	timer_stop(timer);
	*timer = (struct timer){ .deadline = now_ms() + delay_ms[delay], .delay = delay, .expired = expired };
	TAILQ_INSERT_TAIL(&timers[delay], timer, link);
}

static struct timer *next_timer(void)
{
	struct timer *next = NULL;

	for (int delay = 0; delay < DELAYS; delay++) {
		struct timer *first = TAILQ_FIRST(&timers[delay]);

		if (first && (!next || first->deadline < next->deadline))
			next = first;
	}
	return next;
}

static int time_to_wait(int limit_ms)
{
	const struct timer *next = next_timer();

	if (!next)
		return limit_ms;
	uint64_t now = now_ms();
	int left = next->deadline > now ? (int)(next->deadline - now) : 0;

	return limit_ms >= 0 && limit_ms < left ? limit_ms : left;
}

static void run_timers(void)
{
	for (struct timer *timer; (timer = next_timer()) && timer->deadline <= now_ms();) {
		void (*expired)(struct timer * timer) = timer->expired;

		timer_stop(timer);
		expired(timer);
	}
}

int loop_turn(int limit_ms)
{
	struct epoll_event events[BATCH];
	size_t due = leaving_count;
	int count = epoll_wait(epoll, events, BATCH, due ? 0 : time_to_wait(limit_ms));

	if (count < 0)
		return errno == EINTR ? 0 : -errno;
	for (int at = 0; at < count; at++) {
		const struct slot *slot = &slots[(uint32_t)events[at].data.u64];

		if (slot->watch && slot->serial == events[at].data.u64 >> 32)
			slot->watch->ready(slot->watch, events[at].events);
	}
	close_leaving(due);
	run_timers();
	return count;
}
