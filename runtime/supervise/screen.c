/* The command's output to the user's terminal, and signals of ours in between. */
#include <stdio.h>
#include <string.h>

#include "base/fd.h"
#include "runtime/supervise/internal.h"

static int write_signal(struct screen *screen, int fd)
{
	int r = *screen->signal && escapes_between(&screen->escapes)
			? fd_write_all(fd, screen->signal, strlen(screen->signal))
			: 1;

	if (r <= 0)
		*screen->signal = '\0';
	return r;
}

int screen_write(struct screen *screen, int fd, const char *bytes, size_t len)
{
	size_t first = 0;

	pthread_mutex_lock(&screen->lock);
	while (*screen->signal && first < len && !escapes_between(&screen->escapes))
		escapes_feed(&screen->escapes, bytes + first++, 1);
	int r = first ? fd_write_all(fd, bytes, first) : 0;

	write_signal(screen, fd);
	escapes_feed(&screen->escapes, bytes + first, len - first);
	r = r ?: fd_write_all(fd, bytes + first, len - first);
	pthread_mutex_unlock(&screen->lock);
	return r;
}

bool screen_signal(struct screen *screen, int fd, const char *text)
{
	if (poll(&(struct pollfd){ fd, POLLOUT }, 1, 0) == 0 || pthread_mutex_trylock(&screen->lock) != 0)
		return false;
	/* The first bell ends the sequence, and the second rings. */
	snprintf(screen->signal, sizeof(screen->signal), "\033]9;%s\a\a", text);
	write_signal(screen, fd);
	pthread_mutex_unlock(&screen->lock);
	return true;
}
