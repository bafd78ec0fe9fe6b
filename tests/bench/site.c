/*
 * site PORT: an HTTP server that costs next to nothing. /endless sends until the client leaves, /close
 * answers and closes, and any other path answers with no body.
 */
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static int poller;

static void *send_endlessly(void *argument)
{
	static const char head[] = "HTTP/1.1 200 OK\r\n\r\n";
	static char block[256 * 1024];
	int sock = (int)(intptr_t)argument;

	send(sock, head, sizeof(head) - 1, MSG_NOSIGNAL);
	while (send(sock, block, sizeof(block), MSG_NOSIGNAL) > 0)
		continue;
	close(sock);
	return NULL;
}

static void watch(int sock)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = sock };

	if (sock < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, sock, &event) < 0)
		err(1, "watch a socket");
}

static void serve(int sock)
{
	static const char answer[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
	char request[4096];
	ssize_t len = recv(sock, request, sizeof(request), 0);
	pthread_t thread;

	if (len > 0 && memmem(request, (size_t)len, " /endless ", 10)) {
		epoll_ctl(poller, EPOLL_CTL_DEL, sock, NULL);
		if (pthread_create(&thread, NULL, send_endlessly, (void *)(intptr_t)sock))
			errx(1, "cannot start a thread");
		pthread_detach(thread);
		return;
	}
	if (len > 0 && memmem(request, (size_t)len, "\r\n\r\n", 4))
		send(sock, answer, sizeof(answer) - 1, MSG_NOSIGNAL);
	if (len <= 0 || memmem(request, (size_t)len, " /close ", 8))
		close(sock);
}

int main(int argc, char **argv)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6 };
	struct epoll_event events[64];
	int listener = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (argc != 2)
		errx(2, "usage: site PORT");
	address.sin6_port = htons((uint16_t)strtol(argv[1], NULL, 10));
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(listener, 4096) < 0)
		err(1, "listen");
	poller = epoll_create1(EPOLL_CLOEXEC);
	watch(listener);
	for (;;) {
		for (int i = epoll_wait(poller, events, 64, -1) - 1; i >= 0; i--) {
			if (events[i].data.fd == listener)
				watch(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
			else
				serve(events[i].data.fd);
		}
	}
}
