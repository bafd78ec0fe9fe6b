#include <poll.h>
#include <pthread.h>

#include "base/cleanup.h"
#include "netns/intercept/tls/internal.h"

#define HTTP2 "\2h2"
#define HTTP1 "\10http/1.1"

enum {
	READ_AHEAD = 33 * 1024, /* two records: OpenSSL moves all that is left after each one */
	BATCH_BYTES = STREAM_BATCH + 2 * SSL3_RT_MAX_PLAIN_LENGTH, /* with room for the records' own bytes */
};

static SSL_CTX *serving, *connecting;
static pthread_once_t contexts_made = PTHREAD_ONCE_INIT;

static const char *last_error(void)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	return reason ? reason : "the connection ended";
}

static int no_authority(struct err *err)
{
	return err_msg(err, EIO, "cannot make the run's certificate authority: %s", last_error());
}

int tls_begin(struct err *err)
{
	/* The default generator would load every cipher. The configuration may still choose another. */
	RAND_set_DRBG_type(NULL, "HASH-DRBG", NULL, NULL, "SHA256");
	return OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL) &&
			       authority_begin()
		       ? 0
		       : no_authority(err);
}

int tls_prepare(struct arena *arena, const struct setup *setup, struct err *err)
{
	if (!authority_create(arena, &setup->hosts))
		return no_authority(err);
	if (trust_load(arena, setup) > 0)
		return 0;
	err_msg(err, ENOENT, "the host's trust store holds no certificate, so no server could be verified");
	return err_remedy(err, "install ca-certificates, or point SSL_CERT_FILE at a PEM file");
}

static bool choose(const char *ours, const unsigned char **chosen, unsigned char *chosen_len,
		   const unsigned char *offered, unsigned offered_len)
{
	return SSL_select_next_proto((unsigned char **)chosen, chosen_len, (const unsigned char *)ours,
				     (unsigned)strlen(ours), offered, offered_len) == OPENSSL_NPN_NEGOTIATED;
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_len,
			   const unsigned char *offered, unsigned offered_len, void *unused)
{
	struct tls_stream *stream = SSL_get_app_data(ssl);
	bool http2 = choose(HTTP2, chosen, chosen_len, offered, offered_len);
	bool http1 = choose(HTTP1 "\10http/1.0", chosen, chosen_len, offered, offered_len);

	(void)unused;
	http2 = http2 && stream->takes_http2(stream, !http1) &&
		choose(HTTP2, chosen, chosen_len, offered, offered_len);
	ERR_clear_error(); /* what the server's handshake left */
	return http1 || http2 ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

/* HTTP's own framing shows a truncation, and many peers close without a TLS alert. */
static SSL_CTX *new_context(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context)
		return NULL;
	if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
		SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_options(context,
			    SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
					  SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_read_ahead(context, 1);
	SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD);
	SSL_CTX_set_num_tickets(context, 0);
	return context;
}

/* On the first connection, to keep it off the start. */
static void make_contexts(void)
{
	serving = new_context(TLS_server_method());
	connecting = new_context(TLS_client_method());
	if (!serving || !connecting)
		return;
	/* These records never leave the machine, so the quickest cipher will do: ChaCha20 if the client says
	 * so. */
	SSL_CTX_set_ciphersuites(
		serving, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
	SSL_CTX_set_options(serving, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
	SSL_CTX_set_alpn_select_cb(serving, choose_protocol, NULL);
	SSL_CTX_set_cert_verify_callback(connecting, trust_verify, NULL);
}

static bool attach(struct tls_stream *stream, SSL_CTX *const *context)
{
	pthread_once(&contexts_made, make_contexts);
	stream->ssl = serving && connecting ? SSL_new(*context) : NULL;
	return stream->ssl && SSL_set_fd(stream->ssl, stream->fd) && SSL_set_app_data(stream->ssl, stream);
}

bool stream_serve(struct tls_stream *stream, const struct endpoint *target)
{
	if (!attach(stream, &serving))
		return false;
	SSL_set_accept_state(stream->ssl);
	return authority_equip(stream->ssl, target);
}

bool stream_connect(struct tls_stream *stream, const struct endpoint *target, bool offer_http2)
{
	struct endpoint_text host = endpoint_format_host(target);
	const char *protocols = offer_http2 ? HTTP2 HTTP1 : HTTP1;

	if (!attach(stream, &connecting) || SSL_set_alpn_protos(stream->ssl, (const unsigned char *)protocols,
								(unsigned)strlen(protocols)) != 0)
		return false;
	SSL_set_connect_state(stream->ssl);
	SSL_set_verify(stream->ssl, SSL_VERIFY_PEER, NULL);
	SSL_set_hostflags(stream->ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	if (!target->named)
		return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(stream->ssl), host.text);
	return SSL_set1_host(stream->ssl, host.text) && SSL_set_tlsext_host_name(stream->ssl, host.text);
}

static int tls_outcome(const struct tls_stream *stream, int result, short *waits)
{
	int error = result > 0 ? SSL_ERROR_NONE : SSL_get_error(stream->ssl, result);

	if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
		*waits = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
		return STREAM_AGAIN;
	}
	if (error == SSL_ERROR_NONE)
		return result;
	return error == SSL_ERROR_ZERO_RETURN ? STREAM_END : STREAM_FAILED;
}

static ssize_t plain_outcome(ssize_t result, short event, short *waits)
{
	*waits = event;
	if (result >= 0)
		return result;
	return errno == EAGAIN || errno == EINTR ? STREAM_AGAIN : STREAM_FAILED;
}

/* Clearing an empty queue takes as long as clearing a full one. */
static void clear_errors(void)
{
	if (ERR_peek_error())
		ERR_clear_error();
}

int stream_handshake(struct tls_stream *stream)
{
	ERR_clear_error();
	return tls_outcome(stream, SSL_do_handshake(stream->ssl), &stream->read_waits);
}

bool stream_is_http2(const struct tls_stream *stream)
{
	const unsigned char *name;
	unsigned len;

	SSL_get0_alpn_selected(stream->ssl, &name, &len);
	return len == 2 && memcmp(name, "h2", len) == 0;
}

const char *stream_failure(const struct tls_stream *stream, bool *untrusted)
{
	long verdict = stream->ssl ? SSL_get_verify_result(stream->ssl) : X509_V_OK;
	int reason = ERR_GET_REASON(ERR_peek_error());

	*untrusted = verdict != X509_V_OK || reason == SSL_R_TLSV1_ALERT_UNKNOWN_CA ||
		     reason == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ||
		     reason == SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN;
	return verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : last_error();
}

ssize_t stream_read(struct tls_stream *stream, void *bytes, size_t size)
{
	if (!stream->ssl)
		return plain_outcome(read(stream->fd, bytes, size), POLLIN, &stream->read_waits);
	clear_errors();
	return tls_outcome(stream, SSL_read(stream->ssl, bytes, (int)size), &stream->read_waits);
}

/* OpenSSL writes each record by itself, and each write wakes the reader. Without memory it goes on so. */
static void gather_records(struct tls_stream *stream)
{
	BIO *socket = SSL_get_wbio(stream->ssl);
	BIO *buffer = BIO_next(socket) ? NULL : BIO_new(BIO_f_buffer());

	if (buffer && BIO_set_write_buffer_size(buffer, BATCH_BYTES) == 1 && BIO_up_ref(socket))
		SSL_set0_wbio(stream->ssl, BIO_push(buffer, socket));
	else
		BIO_free(buffer);
}

/* Returns 1 once nothing is left in that buffer. */
static int flush_records(struct tls_stream *stream)
{
	BIO *out = SSL_get_wbio(stream->ssl);

	stream->write_waits = POLLOUT;
	return BIO_flush(out) == 1 ? 1 : BIO_should_retry(out) ? STREAM_AGAIN : STREAM_FAILED;
}

static int seal_records(struct tls_stream *stream, const char *bytes, size_t len)
{
	int r;

	clear_errors();
	if (len > SSL3_RT_MAX_PLAIN_LENGTH)
		gather_records(stream);
	do {
		r = tls_outcome(stream,
				SSL_write(stream->ssl, bytes + stream->sealed, (int)(len - stream->sealed)),
				&stream->write_waits);
		stream->sealed += r > 0 ? (size_t)r : 0;
	} while (r > 0 && stream->sealed < len && stream->sealed < STREAM_BATCH);
	return r;
}

ssize_t stream_write(struct tls_stream *stream, const void *bytes, size_t len)
{
	if (!stream->ssl)
		return plain_outcome(write(stream->fd, bytes, len), POLLOUT, &stream->write_waits);

	int r = stream->sealed ? 1 : seal_records(stream, bytes, len);
	size_t sealed = stream->sealed;

	if (sealed)
		r = flush_records(stream);
	if (r != STREAM_AGAIN)
		stream->sealed = 0;
	return r > 0 ? (ssize_t)sealed : r;
}

int stream_shut(struct tls_stream *stream)
{
	if (stream->ssl && SSL_is_init_finished(stream->ssl)) {
		ERR_clear_error();

		int result = SSL_get_shutdown(stream->ssl) & SSL_SENT_SHUTDOWN &&
					     BIO_wpending(SSL_get_wbio(stream->ssl))
				     ? 0
				     : SSL_shutdown(stream->ssl);

		if ((result < 0 && tls_outcome(stream, result, &stream->write_waits) == STREAM_AGAIN) ||
		    flush_records(stream) == STREAM_AGAIN)
			return STREAM_AGAIN;
	}
	shutdown(stream->fd, SHUT_WR);
	return STREAM_END;
}

void stream_close(struct tls_stream *stream)
{
	SSL_free(stream->ssl);
	stream->ssl = NULL;
	fd_close(&stream->fd);
}
