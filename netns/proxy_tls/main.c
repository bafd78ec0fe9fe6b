/* Speaks TLS to an https:// proxy for the forwarder: see netns/wire/protocol.h. It trusts what its launcher
 * does. */
#include <fnmatch.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "netns/confine/helper.h"
#include "netns/wire/protocol.h"

enum {
	STORE_MAX = 8 << 20,
	RECORD_MAX = 16384,
};

/* One direction. */
struct flow {
	char bytes[RECORD_MAX];
	int len, sent;
	bool ended, shut;
};

struct tunnel {
	struct endpoint proxy;
	struct pollfd plain, secure; /* with the events that are awaited */
	SSL *ssl;
	struct flow up, down;
	bool broken, deaf; /* the last: the forwarder has closed its end */
};

static struct arena arena;
static VEC(struct bytes) stores;
static SSL_CTX *context;

static int read_store(const char *path, struct err *err)
{
	return file_read(&arena, AT_FDCWD, path, STORE_MAX, vec_add(&arena, &stores), err);
}

/* OpenSSL would open a folder's files during a handshake, when none can be opened any more. */
static int read_trust(struct err *err)
{
	const char *file = getenv("SSL_CERT_FILE"), *extra = getenv("NODE_EXTRA_CA_CERTS");
	struct strlist folders =
		strlist_split(&arena, getenv("SSL_CERT_DIR") ?: X509_get_default_cert_dir(), ':');
	struct err passed_over;
	int r;

	if (file && read_store(file, err) < 0)
		return err_remedy(err, "point SSL_CERT_FILE at a PEM file, or unset it");
	if (!file)
		read_store(X509_get_default_cert_file(), &passed_over);
	if (extra)
		read_store(extra, &passed_over);
	vec_each(folder, &folders)
		dir_each(entry, AT_FDCWD, *folder, 0, r)
			if (fnmatch("????????.[0-9]*", entry.name, 0) == 0)
				read_store(path_join(&arena, *folder, entry.name), &passed_over);
	return 0;
}

static void trust(struct bytes pem)
{
	BIO *source = pem.len ? BIO_new_mem_buf(pem.data, (int)pem.len) : NULL;

	for (X509 *root; source && (root = PEM_read_bio_X509_AUX(source, NULL, NULL, (char[]){ "" }));
	     X509_free(root))
		X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root);
	BIO_free(source);
}

static int prepare(struct err *err)
{
	TRY(read_trust(err));
	if (!OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL) ||
	    !(context = SSL_CTX_new(TLS_client_method())))
		return err_msg(err, EIO, "cannot set TLS up for the proxy");
	if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
		SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	/* Many proxies close without an alert. */
	SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	return helper_confine(&interceptor_filter, "the proxy's TLS helper", err);
}

/* Notes what an unsuccessful RESULT waits for. False if it is the end of the stream. */
static bool note(struct tunnel *tunnel, int result)
{
	int error = SSL_get_error(tunnel->ssl, result);

	if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
		tunnel->secure.events |= error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
	else if (error != SSL_ERROR_ZERO_RETURN)
		tunnel->broken = true;
	return error != SSL_ERROR_ZERO_RETURN;
}

/* A socket that is not awaited would still report its hang-up, again and again. */
static void await(struct tunnel *tunnel)
{
	struct pollfd both[] = { tunnel->plain, tunnel->secure };

	both[0].fd = tunnel->deaf ? -1 : both[0].fd;
	both[1].fd = both[1].events ? both[1].fd : -1;
	tunnel->broken |= poll(both, ARRAY_LEN(both), -1) < 0 && errno != EINTR;
	tunnel->deaf |= (both[0].revents & (POLLHUP | POLLERR)) != 0;
	tunnel->plain.events = tunnel->secure.events = 0;
}

static bool name_server(SSL *ssl, const struct endpoint *proxy)
{
	struct endpoint_text host = endpoint_format_host(proxy);

	if (!proxy->named)
		return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.text);
	return SSL_set1_host(ssl, host.text) && SSL_set_tlsext_host_name(ssl, host.text);
}

/* Returns what is wrong, or "". The forwarder keeps the time, and closes its end when that is up. */
static const char *shake_hands(struct tunnel *tunnel)
{
	SSL *ssl = tunnel->ssl = SSL_new(context);

	if (!ssl || !SSL_set_fd(ssl, tunnel->secure.fd) || !name_server(ssl, &tunnel->proxy))
		return "out of memory";
	for (int r; !tunnel->deaf; await(tunnel)) {
		if ((r = SSL_connect(ssl)) == 1)
			return "";
		if (!note(tunnel, r) || tunnel->broken)
			break;
	}
	if (SSL_get_verify_result(ssl) != X509_V_OK)
		return X509_verify_cert_error_string(SSL_get_verify_result(ssl));
	return ERR_reason_error_string(ERR_peek_error()) ?: "it closed the connection";
}

/* These return whether they got anywhere. */
static bool move_up(struct tunnel *tunnel)
{
	struct flow *flow = &tunnel->up;

	if (!flow->len && !flow->ended) {
		ssize_t got = read(tunnel->plain.fd, flow->bytes, sizeof(flow->bytes));

		if (got < 0 && errno == EAGAIN) {
			tunnel->plain.events |= POLLIN;
			return false;
		}
		flow->len = got > 0 ? (int)got : 0;
		flow->ended = got <= 0;
	}
	if (flow->shut)
		return false;
	int r = flow->ended ? SSL_shutdown(tunnel->ssl) : SSL_write(tunnel->ssl, flow->bytes, flow->len);

	if (r < 0 || (r == 0 && !flow->ended)) {
		tunnel->broken |= !note(tunnel, r);
		return false;
	}
	flow->len = 0;
	flow->shut = flow->ended;
	return true;
}

static bool move_down(struct tunnel *tunnel)
{
	struct flow *flow = &tunnel->down;

	if (flow->shut || tunnel->deaf)
		return false;
	if (flow->sent == flow->len) {
		int got = SSL_read(tunnel->ssl, flow->bytes, sizeof(flow->bytes));

		if (got <= 0 && !note(tunnel, got)) {
			shutdown(tunnel->plain.fd, SHUT_WR);
			flow->shut = true;
		}
		if (got <= 0)
			return flow->shut;
		flow->len = got;
		flow->sent = 0;
	}
	ssize_t went = write(tunnel->plain.fd, flow->bytes + flow->sent, (size_t)(flow->len - flow->sent));

	if (went < 0)
		tunnel->plain.events |= POLLOUT;
	else
		flow->sent += (int)went;
	return went > 0;
}

/* Returns whether the tunnel is open. */
static bool tell(const struct tunnel *tunnel, const char *fault)
{
	return write(tunnel->plain.fd, fault, strlen(fault) + 1) == 1;
}

static void discard(struct tunnel *tunnel)
{
	SSL_free(tunnel->ssl);
	close(tunnel->plain.fd);
	close(tunnel->secure.fd);
	free(tunnel);
}

static void *serve(void *argument)
{
	struct tunnel *tunnel = argument;

	if (tell(tunnel, shake_hands(tunnel)))
		while (!tunnel->broken && !(tunnel->up.shut && (tunnel->down.shut || tunnel->deaf))) {
			bool moved = move_down(tunnel);

			if (!move_up(tunnel) && !moved && !tunnel->broken)
				await(tunnel);
		}
	discard(tunnel);
	return NULL;
}

static void start(struct msg *msg)
{
	struct tunnel *tunnel = calloc(1, sizeof(*tunnel));

	if (!tunnel)
		return;
	memcpy(&tunnel->proxy, msg->body, sizeof(tunnel->proxy));
	tunnel->proxy.name.text[HOSTNAME_MAX] = '\0';
	tunnel->plain.fd = fd_take(&msg->fds[0]);
	tunnel->secure.fd = fd_take(&msg->fds[1]);
	if (helper_start_thread(serve, tunnel))
		return;
	tell(tunnel, "no thread can be started for it");
	discard(tunnel);
}

int main(void)
{
	struct err err = { 0 };

	helper_settle();
	if (prepare(&err) < 0)
		_exit(msg_send_err(PROXY_TLS_FD, &err) < 0 ? err_report(&err) : EXIT_HEDGEROW);
	int r = msg_send(PROXY_TLS_FD, PROXY_TLS_READY, NULL, 0);

	/* Parsing takes tens of milliseconds, for which the start need not wait. */
	vec_each(store, &stores)
		trust(*store);
	arena_free(&arena);
	while (r == 0 || r == -EMFILE) {
		auto_msg struct msg msg = { 0 };

		r = msg_receive(PROXY_TLS_FD, &msg);
		if (r == 0 && msg.len == sizeof(struct endpoint) && msg.fd_count == 2)
			start(&msg);
	}
	_exit(0);
}
