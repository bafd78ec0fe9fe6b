/*
 * The benchmarks' clock and traffic. Each client mode prints one number.
 *   load spawn COUNT COMMAND...                 median milliseconds from start to exit
 *   load bytes HOST PORT SECONDS CLIENTS        MB/s of an endless download
 *   load connect HOST PORT SECONDS CLIENTS      connections per second, one request each
 *   load keepalive HOST PORT SECONDS CLIENTS    requests per second
 *   load hold HOST PORT COUNT                   milliseconds to open COUNT connections and use each twice
 * With LOAD_PROXY_PORT set, a connection goes to that loopback port and sends LOAD_PROXY_REQUEST first.
 * LOAD_METHOD replaces GET.
 */
#include <err.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	MAX_CLIENTS = 256,
	MAX_COUNT = 20000,
	BLOCK = 256 * 1024
};

static struct addrinfo *server;
static const char *host, *method, *proxy_request;
static double deadline;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int count_of(const char *text, int most)
{
	long count = strtol(text, NULL, 10);

	if (count < 1 || count > most)
		errx(2, "%s is not from 1 to %d", text, most);
	return (int)count;
}

/* Sends a request and reads the head of its answer. The server's short answers have no body. */
static void exchange(int sock, const char *request)
{
	char answer[1024];
	size_t len = 0;

	if (send(sock, request, strlen(request), MSG_NOSIGNAL) < 0)
		err(1, "send");
	while (!memmem(answer, len, "\r\n\r\n", 4)) {
		ssize_t got = recv(sock, answer + len, sizeof(answer) - len, 0);

		if (got <= 0)
			errx(1, "the connection ended before its answer");
		len += (size_t)got;
	}
	if (!memmem(answer, len, " 200 ", 5))
		errx(1, "refused: %.*s", (int)len, answer);
}

static void get(int sock, const char *path)
{
	char request[512];

	snprintf(request, sizeof(request), "%s %s HTTP/1.1\r\nHost: %s\r\n\r\n", method, path, host);
	exchange(sock, request);
}

static int dial(void)
{
	int sock = socket(server->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (sock < 0 || connect(sock, server->ai_addr, server->ai_addrlen) < 0)
		err(1, "connect");
	if (proxy_request)
		exchange(sock, proxy_request);
	return sock;
}

static void *download(void *total)
{
	char block[BLOCK];
	int sock = dial();

	get(sock, "/endless");
	while (now() < deadline) {
		ssize_t got = recv(sock, block, sizeof(block), 0);

		if (got <= 0)
			errx(1, "the download ended early");
		*(double *)total += (double)got / 1e6;
	}
	return NULL;
}

static void *reconnect(void *total)
{
	while (now() < deadline) {
		int sock = dial();
		char byte;

		/* The server closes first, so TIME_WAIT does not use up our ports. */
		get(sock, "/close");
		if (recv(sock, &byte, 1, 0) != 0)
			errx(1, "the connection did not end cleanly");
		close(sock);
		*(double *)total += 1;
	}
	return NULL;
}

static void *keep_alive(void *total)
{
	int sock = dial();

	while (now() < deadline) {
		get(sock, "/");
		*(double *)total += 1;
	}
	return NULL;
}

static double rate(void *(*client)(void *), double seconds, int clients)
{
	pthread_t threads[MAX_CLIENTS];
	double totals[MAX_CLIENTS] = { 0 }, sum = 0, start = now();

	deadline = start + seconds;
	for (int i = 0; i < clients; i++)
		if (pthread_create(&threads[i], NULL, client, &totals[i]))
			errx(1, "cannot start a thread");
	for (int i = 0; i < clients; i++) {
		pthread_join(threads[i], NULL);
		sum += totals[i];
	}
	return sum / (now() - start);
}

static double hold(int count)
{
	static const struct linger reset = { .l_onoff = 1 };
	static int socks[MAX_COUNT];
	double start = now();

	for (int i = 0; i < count; i++) {
		socks[i] = dial();
		/* They end by reset, so that TIME_WAIT does not use up the next round's ports. */
		setsockopt(socks[i], SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
		get(socks[i], "/");
	}
	for (int i = 0; i < count; i++)
		get(socks[i], "/");
	return (now() - start) * 1e3;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double spawn(int count, char **argv)
{
	static double times[MAX_COUNT];

	for (int i = 0; i < count; i++) {
		double start = now();
		int status;
		pid_t pid;

		if (posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) || waitpid(pid, &status, 0) < 0 ||
		    status)
			exit(1);
		times[i] = (now() - start) * 1e3;
	}
	qsort(times, (size_t)count, sizeof(times[0]), by_value);
	return times[count / 2];
}

/* Resolves the server once, and makes a first connection outside the measurement. */
static void aim(const char *name, const char *port)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };
	const char *proxy_port = getenv("LOAD_PROXY_PORT");

	host = name;
	method = getenv("LOAD_METHOD");
	method = method ? method : "GET";
	proxy_request = getenv("LOAD_PROXY_REQUEST");
	if (getaddrinfo(proxy_port ? "127.0.0.1" : name, proxy_port ? proxy_port : port, &hints, &server))
		errx(1, "cannot resolve %s", name);
	get(dial(), "/");
}

static double measure(int argc, char **argv)
{
	static const struct {
		const char *name;
		void *(*client)(void *);
	} modes[] = { { "bytes", download }, { "connect", reconnect }, { "keepalive", keep_alive } };

	if (argc >= 4 && !strcmp(argv[1], "spawn"))
		return spawn(count_of(argv[2], MAX_COUNT), argv + 3);
	if (argc >= 5)
		aim(argv[2], argv[3]);
	if (argc == 5 && !strcmp(argv[1], "hold"))
		return hold(count_of(argv[4], MAX_COUNT));
	for (size_t i = 0; argc == 6 && i < sizeof(modes) / sizeof(modes[0]); i++)
		if (!strcmp(argv[1], modes[i].name))
			return rate(modes[i].client, strtod(argv[4], NULL), count_of(argv[5], MAX_CLIENTS));
	errx(2, "see the top of load.c for the modes");
}

int main(int argc, char **argv)
{
	printf("%f\n", measure(argc, argv));
	return 0;
}
