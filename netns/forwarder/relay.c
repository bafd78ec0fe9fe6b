#include "netns/forwarder/relay.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "netns/gateway/sockets.h"

enum {
	BULK_MIN = 4096,
	READS_PER_TURN = 8, /* then the other connections get theirs */
};

char peeked[PEEK_MAX];

void end_note(struct end *end, uint32_t events)
{
	end->readable |= (events & (EPOLLIN | EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
	end->writable |= (events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
	end->closing |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
	end->urgent |= (events & EPOLLPRI) != 0;
	end->broken |= (events & EPOLLERR) != 0;
}

ssize_t end_peek(const struct end *end, void *bytes, size_t size)
{
	if (!end->readable)
		return -EAGAIN;
	ssize_t got = recv(end->watch.fd, bytes, size, MSG_PEEK);

	return got < 0 ? -errno : got;
}

bool end_skip(struct end *end, size_t len)
{
	static char sink[PEEK_MAX]; /* TCP discards the bytes, but a Unix socket copies them */

	return recv(end->watch.fd, len <= sizeof(sink) ? sink : NULL, len, MSG_TRUNC) == (ssize_t)len;
}

bool end_say(const struct end *end, const void *bytes, size_t len)
{
	return send(end->watch.fd, bytes, len, MSG_NOSIGNAL) == (ssize_t)len;
}

bool half_queue(struct half *half, const void *bytes, size_t len)
{
	if (!half->spill)
		half->spill_sent = 0;

	char *spill = realloc(half->spill, half->spill_sent + half->queued + len);

	if (!spill)
		return false;
	memcpy(spill + half->spill_sent + half->queued, bytes, len);
	half->spill = spill;
	half->queued += len;
	return true;
}

static void half_release(struct half *half)
{
	if (half->pipe)
		pipe_return(ptr_take(half->pipe), half->queued == 0);
	free(ptr_take(half->spill));
	half->queued = 0;
}

/* Returns how many bytes went. */
static size_t note_write(struct half *half, struct end *dst, ssize_t wrote)
{
	if (wrote < 0 && errno == EAGAIN)
		dst->writable = false;
	else if (wrote <= 0)
		dst->broken = dst->readable = dst->closing = true;
	else
		half->delivered += (size_t)wrote;
	return wrote > 0 ? (size_t)wrote : 0;
}

static size_t note_read(struct half *half, struct end *src, ssize_t got)
{
	if (got < 0 && errno == EAGAIN) {
		src->readable = false;
	} else if (got <= 0) {
		half->src_eof = true;
		src->broken |= got < 0;
	}
	return got > 0 ? (size_t)got : 0;
}

static void half_flush(struct half *half, struct end *dst)
{
	size_t went = note_write(
		half, dst,
		half->pipe
			? splice(half->pipe->read, NULL, dst->watch.fd, NULL, half->queued, SPLICE_F_NONBLOCK)
			: send(dst->watch.fd, half->spill + half->spill_sent, half->queued, MSG_NOSIGNAL));

	half->spill_sent += went;
	half->queued -= went;
	if (half->queued == 0)
		half_release(half);
}

static size_t splice_size(const struct half *half)
{
	return half->screen && half->body->left < PIPE_BYTES ? (size_t)half->body->left : PIPE_BYTES;
}

/* splice stops at an urgent byte as if that were all, so it is a plain read that finds the end. */
static void half_splice(struct half *half, struct end *src)
{
	ssize_t got =
		splice(src->watch.fd, NULL, half->pipe->write, NULL, splice_size(half), SPLICE_F_NONBLOCK);

	half->queued = got == 0 ? 0 : note_read(half, src, got);
	if (half->screen)
		http_body_skip(half->body, half->queued);
	half->bulk = got < 0 || got >= BULK_MIN;
	if (half->queued == 0)
		half_release(half);
}

/* With MSG_MORE, the last bytes and the end that follows them are one packet. */
static void half_send(struct half *half, struct end *dst, struct bytes out)
{
	int flags = MSG_NOSIGNAL | (half->src_eof ? MSG_MORE : 0);
	size_t went = out.len ? note_write(half, dst, send(dst->watch.fd, out.data, out.len, flags)) : 0;

	if (went < out.len && !half_queue(half, out.data + went, out.len - went))
		dst->broken = dst->readable = dst->closing = true;
}

static void half_copy(struct half *half, struct end *src, struct end *dst)
{
	static char bytes[COPY_MAX];
	size_t got = note_read(half, src, recv(src->watch.fd, bytes, sizeof(bytes), 0));
	bool emptied = got < sizeof(bytes) && !src->urgent;
	struct bytes out = { bytes, got };

	if (got == 0)
		return;
	half->bulk = got == sizeof(bytes);
	if (emptied && !src->closing)
		src->readable = false;
	if (half->screen)
		out = half->screen->pass(half, out);
	half->src_eof = emptied && src->closing && !src->broken && !half->paused;
	half_send(half, dst, out);
}

static void half_pump(struct half *half, struct end *src, struct end *dst)
{
	for (int reads = 0; dst->writable && !dst->broken;) {
		if (half->queued) {
			half_flush(half, dst);
		} else if (half->src_eof || half->held || half->paused || !src->readable) {
			return;
		} else if (++reads > READS_PER_TURN) {
			loop_requeue(&src->watch);
			return;
		} else if (half->bulk && !src->urgent && splice_size(half) >= BULK_MIN &&
			   (half->pipe = pipe_borrow())) {
			half_splice(half, src);
		} else {
			half_copy(half, src, dst);
		}
	}
}

static void half_pass_eof(struct half *half, const struct end *src, const struct end *dst)
{
	if (half_drained(half) && !half->dst_shut && !src->broken) {
		shutdown(dst->watch.fd, SHUT_WR);
		half->dst_shut = true;
	}
}

/* A reset discards what the socket has not sent, and a server's last words often come just before one. */
static bool half_ready_to_reset(const struct half *half, const struct end *src, struct end *dst)
{
	int unsent = 0;

	if (!src->broken || !(half_drained(half) || half->held || half->paused))
		return false;
	if (ioctl(dst->watch.fd, SIOCOUTQNSD, &unsent) < 0 || unsent == 0)
		return true;
	/* From here the socket counts as writable only once all is sent. */
	if (dst->writable) {
		socket_option(dst->watch.fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1);
		dst->writable = false;
		loop_requeue(&dst->watch);
	}
	return false;
}

enum relay_state relay_pump(struct relay *relay)
{
	struct end *client = &relay->client, *server = &relay->server;

	half_pump(&relay->up, client, server);
	half_pump(&relay->down, server, client);
	/* A failed write leaves its socket's last bytes to be read. */
	if (client->broken)
		half_pump(&relay->up, client, server);
	if (client->broken && server->broken)
		return RELAY_BROKEN;
	/* A peer that broke after its own end was passed on has cut nothing short. */
	if ((client->broken && relay->up.dst_shut) || (server->broken && relay->down.dst_shut))
		return RELAY_DONE;
	if (half_ready_to_reset(&relay->up, client, server) ||
	    half_ready_to_reset(&relay->down, server, client))
		return RELAY_BROKEN;
	if (half_drained(&relay->up) && half_drained(&relay->down) && !client->broken && !server->broken)
		return RELAY_DONE;
	half_pass_eof(&relay->up, client, server);
	half_pass_eof(&relay->down, server, client);
	return RELAY_OPEN;
}

void socket_reset(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
}

static void end_close(struct end *end, bool reset)
{
	if (!end->watch.ready)
		return;
	if (reset)
		socket_reset(end->watch.fd);
	(reset ? loop_close : loop_close_soon)(&end->watch);
}

void relay_close(struct relay *relay, bool reset)
{
	half_release(&relay->up);
	half_release(&relay->down);
	end_close(&relay->client, reset);
	end_close(&relay->server, reset);
}
