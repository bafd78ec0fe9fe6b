/*
 * The interceptor: terminates TLS for the hosts that have a credential or method and path rules. It holds the
 * real values and the CA's key, and is confined before it reads a byte from the sandbox or a server.
 */
#include <signal.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "netns/confine/helper.h"
#include "netns/intercept/login_call.h"
#include "netns/intercept/tls/tls.h"

enum {
	STORE_SIZE_MAX = 8 << 20
};

static int read_certificates(struct arena *arena, struct trust_text *text, struct err *err)
{
	auto_fd int fd = open(text->file, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0)
		return err_set(err, errno, "read the certificates in %s", text->file);
	if (!S_ISREG(about.st_mode) || about.st_size > STORE_SIZE_MAX)
		return err_msg(err, EINVAL, "%s is not a file of certificates, of at most 8 MiB", text->file);

	char *pem = arena_alloc(arena, (size_t)about.st_size + 1);

	if (read(fd, pem, (size_t)about.st_size) < 0)
		return err_set(err, errno, "read the certificates in %s", text->file);
	text->pem = pem;
	return 0;
}

static int export_trust(struct err *err)
{
	auto_buffer struct buffer bundle = { 0 }, extra = { 0 }, java = { 0 }, nss = { 0 };
	const struct buffer *files[] = { &bundle, &extra, &java, &nss };
	int fd = INTERCEPT_FD_BUNDLE;

	tls_export_trust(&bundle, &extra, &java);
	if (!tls_export_nss(&nss))
		return err_msg(err, ENOMEM, "cannot put the run's CA into a database for Chromium");
	array_each(file, files) {
		int result = fd_write_all(fd, (*file)->data, (*file)->len);

		if (result < 0)
			return err_set(err, -result, "write the sandbox's trust files");
		close(fd++);
	}
	return 0;
}

/* Until now /dev/null has kept those numbers free. */
static int await_setup(struct err *err)
{
	auto_msg struct msg msg = { 0 };

	TRY(msg_expect(INTERCEPT_FD_CHANNEL, "the launcher", INTERCEPT_BEGIN, &msg, err));
	for (size_t at = 0; at < msg.fd_count; at++)
		if (dup2(msg.fds[at], ((const int *)msg.body)[at]) < 0)
			return err_set(err, errno, "hand the interceptor its files");
	return 0;
}

static int prepare(struct arena *arena, struct setup *setup, struct err *err)
{
	auto_fd int source = INTERCEPT_FD_SETUP;
	struct bytes text;

	TRY(tls_begin(err));
	TRY(await_setup(err));
	TRY(file_read_fd(arena, source, "the interceptor's set-up", INTERCEPT_SETUP_MAX, &text, err));
	TRY(setup_parse(arena, text, setup, err));
	/* A client would have got nothing from a file that cannot be read either, so that is no error. */
	vec_each(trust, &setup->trust)
		if (trust->file && read_certificates(arena, trust, err) < 0 &&
		    trust->use == SETUP_TRUST_UPSTREAM)
			return err_remedy(err, "point SSL_CERT_FILE at a PEM file, or unset it");
	TRY(tls_prepare(arena, setup, err));
	TRY(export_trust(err));
	return helper_confine(&interceptor_filter, "the interceptor", err);
}

/* Returns when the forwarder is gone. A message whose descriptors found no room ends only its connection. */
static void serve(const struct setup *setup)
{
	for (;;) {
		auto_msg struct msg msg = { 0 };
		int result = msg_receive(INTERCEPT_FD_CHANNEL, &msg);

		if (result == -EMFILE)
			continue;
		if (result < 0 || msg.type != INTERCEPT_CONNECTION ||
		    msg.len != sizeof(struct intercept_connection) || msg.fd_count != 2)
			return;
		session_start(setup, (const void *)msg.body, fd_take(&msg.fds[0]), fd_take(&msg.fds[1]));
	}
}

int main(void)
{
	static struct arena arena;
	static struct setup setup;
	struct err err;

	helper_settle();
	signal(SIGTERM, SIG_IGN); /* it ends with its channel, once any refresh is over */
	if (prepare(&arena, &setup, &err) < 0)
		_exit(msg_send_err(INTERCEPT_FD_CHANNEL, &err) < 0 ? err_report(&err) : EXIT_HEDGEROW);
	if (msg_send(INTERCEPT_FD_CHANNEL, INTERCEPT_READY, NULL, 0) == 0)
		serve(&setup);
	login_calls_finish(&setup);
	_exit(0);
}
