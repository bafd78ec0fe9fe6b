#include "netns/forwarder/dial.h"

#include "base/cleanup.h"
#include "netns/forwarder/internal.h"
#include "netns/gateway/sockets.h"

static void advance(struct dial *dial);

/* "Unreachable" is mostly the family that this host lacks, and says least. */
static void note_error(struct dial *dial, int error)
{
	if (!dial->error || (error != -ENETUNREACH && error != -EADDRNOTAVAIL && error != -EAFNOSUPPORT))
		dial->error = error;
}

static void on_socket(struct watch *watch, uint32_t events)
{
	struct dial_try *try = container_of(watch, struct dial_try, watch);
	struct dial *dial = try->dial;
	socklen_t len = sizeof(int);
	int error = 0;

	if (events & EPOLLERR)
		getsockopt(watch->fd, SOL_SOCKET, SO_ERROR, &error, &len);
	/* These two mean that the server accepted, and it may have spoken before it reset. */
	if (!error || error == ECONNRESET || error == EPIPE) {
		dial->done(dial, (int)(try - dial->tries), events);
		return;
	}
	loop_close(watch);
	dial->pending--;
	note_error(dial, -error);
	advance(dial);
}

/* The forwarder's one connect. */
static int start_try(struct dial *dial, size_t index)
{
	struct address_port place = { dial->candidates[index].address, dial->port };
	struct sockaddr_storage storage;
	socklen_t len = address_to_socket(&place.address, place.port, &storage);
	struct err err;
	auto_fd int fd = dial->inward ? peer_call(PEER_SOCKET_MAKER, CALL_SOCKET, &place, &err)
				      : socket_stream(&place.address);

	TRY(fd);
	if (connect(fd, (struct sockaddr *)&storage, len) < 0 && errno != EINPROGRESS)
		return -errno;
	dial->tries[index].dial = dial;
	return loop_add(&dial->tries[index].watch, fd_take(&fd), STREAM_EVENTS, on_socket);
}

static void on_timer(struct timer *timer)
{
	advance(container_of(timer, struct dial, timer));
}

/* Fails if no try is left under way. */
static int try_next(struct dial *dial)
{
	while (dial->started < dial->count) {
		int r = start_try(dial, dial->started++);

		if (r == 0) {
			dial->pending++;
			if (dial->started < dial->count)
				timer_start(&dial->timer, DELAY_BRIEF, on_timer);
			return 0;
		}
		note_error(dial, r);
	}
	return dial->pending ? 0 : dial->error;
}

static void advance(struct dial *dial)
{
	if (try_next(dial) < 0)
		dial->done(dial, dial->error, 0);
}

int dial_start(struct dial *dial)
{
	dial->error = dial->count ? 0 : -ENETUNREACH;
	return try_next(dial);
}

void dial_stop(struct dial *dial)
{
	timer_stop(&dial->timer);
	for (size_t at = 0; at < dial->started; at++)
		loop_close(&dial->tries[at].watch);
}
