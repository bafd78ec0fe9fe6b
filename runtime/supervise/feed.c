#include "runtime/supervise/feed.h"

#include <termios.h>

#include "base/cleanup.h"

struct pollfd feed_interest(const struct feed *feed)
{
	if (feed->done < feed->len)
		return (struct pollfd){ feed->to, POLLOUT };
	return (struct pollfd){ feed->to < 0 ? -1 : feed->from, POLLIN };
}

/* After an unfinished line the first EOF character only sends that line. */
static void note_end(struct feed *feed)
{
	bool line_open = feed->len && feed->bytes[feed->len - 1] != '\n';
	struct termios modes;

	feed->from = -1;
	feed->done = feed->len = 0;
	if (feed->ends_by_key && tcgetattr(feed->to, &modes) == 0) {
		feed->bytes[0] = feed->bytes[1] = (char)modes.c_cc[VEOF];
		feed->len = line_open ? 2 : 1;
	}
}

static size_t fill(struct feed *feed)
{
	ssize_t got = read(feed->from, feed->bytes, sizeof(feed->bytes));

	if (got > 0) {
		feed->done = 0;
		feed->len = (size_t)got;
		return feed->len;
	}
	if (got == 0 || (errno != EAGAIN && errno != EINTR))
		note_end(feed);
	return 0;
}

size_t feed_step(struct feed *feed)
{
	size_t fresh = feed->done == feed->len ? fill(feed) : 0;
	ssize_t wrote = feed->done < feed->len
				? write(feed->to, feed->bytes + feed->done, feed->len - feed->done)
				: 0;

	if (wrote >= 0) {
		feed->done += (size_t)wrote;
	} else if (errno != EAGAIN && errno != EINTR) {
		feed->from = -1;
		feed->done = feed->len;
	}
	if (feed->from < 0 && feed->done == feed->len)
		fd_close(&feed->to);
	return fresh;
}
