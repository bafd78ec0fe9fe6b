/*
 * The trusted certificates. OpenSSL 3.0 takes tens of milliseconds to parse a system's roots, so they are
 * kept as DER, and one is parsed only when a server's chain names it as an issuer.
 */
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "netns/inspect/tls/internal.h"
#include "netns/proto/writer.h"

struct root {
	struct bytes der; /* a "TRUSTED CERTIFICATE" has its trust settings after the certificate */
	bool with_settings, upstream, extra, loaded;
};

static VEC(struct root) roots;
static pthread_mutex_t roots_lock = PTHREAD_MUTEX_INITIALIZER;

static struct root *find_or_add(struct arena *arena, const unsigned char *der, size_t len)
{
	vec_each(root, &roots)
		if (root->der.len == len && memcmp(root->der.data, der, len) == 0)
			return root;
	vec_push(arena, &roots, { .der = { arena_copy(arena, der, len), len } });
	return &roots.items[roots.len - 1];
}

static void load_text(struct arena *arena, const struct trust_text *text)
{
	BIO *source = BIO_new_mem_buf(text->pem, -1);
	char *kind, *header;
	unsigned char *der;
	long len;

	while (source && PEM_read_bio(source, &kind, &header, &der, &len)) {
		if (streq(kind, PEM_STRING_X509) || streq(kind, PEM_STRING_X509_TRUSTED)) {
			struct root *root = find_or_add(arena, der, (size_t)len);

			root->with_settings = streq(kind, PEM_STRING_X509_TRUSTED);
			root->upstream = root->upstream || text->use == SETUP_TRUST_UPSTREAM;
			root->extra = root->extra || text->use == SETUP_TRUST_EXTRA;
		}
		OPENSSL_free(kind);
		OPENSSL_free(header);
		OPENSSL_clear_free(der, (size_t)len);
	}
	BIO_free(source);
	ERR_clear_error();
}

size_t trust_load(struct arena *arena, const struct setup *setup)
{
	unsigned char *der = NULL;
	int len = i2d_X509(authority_certificate(), &der);
	size_t upstream = 0;

	if (len <= 0)
		return 0;
	find_or_add(arena, der, (size_t)len)->extra = true;
	OPENSSL_free(der);
	vec_each(text, &setup->trust)
		load_text(arena, text);
	vec_each(root, &roots)
		upstream += root->upstream;
	return upstream;
}

static void load_issuers_of(X509 *certificate, X509_STORE *store)
{
	const unsigned char *name;
	size_t len;

	if (!X509_NAME_get0_der(X509_get_issuer_name(certificate), &name, &len))
		return;
	vec_each(root, &roots) {
		if (!root->upstream || root->loaded || !memmem(root->der.data, root->der.len, name, len))
			continue;

		const unsigned char *der = (const unsigned char *)root->der.data;
		X509 *parsed = d2i_X509_AUX(NULL, &der, (long)root->der.len);

		root->loaded = true;
		if (parsed && X509_STORE_add_cert(store, parsed))
			load_issuers_of(parsed, store);
		X509_free(parsed);
	}
}

int trust_verify(X509_STORE_CTX *context, void *unused)
{
	STACK_OF(X509) *chain = X509_STORE_CTX_get0_untrusted(context);

	(void)unused;
	pthread_mutex_lock(&roots_lock);
	for (int at = 0; at < sk_X509_num(chain); at++)
		load_issuers_of(sk_X509_value(chain, at), X509_STORE_CTX_get0_store(context));
	pthread_mutex_unlock(&roots_lock);
	return X509_verify_cert(context) > 0;
}

static void export_pem(const struct root *root, struct buffer *out)
{
	BIO *memory = BIO_new(BIO_s_mem());
	char *text;

	if (memory && PEM_write_bio(memory, root->with_settings ? PEM_STRING_X509_TRUSTED : PEM_STRING_X509,
				    "", (const unsigned char *)root->der.data, (long)root->der.len)) {
		long len = BIO_get_mem_data(memory, &text);

		buffer_add(out, (struct bytes){ text, (size_t)len });
	}
	BIO_free(memory);
}

static void put_java_entry(struct writer *writer, const struct root *root)
{
	char alias[32];
	int len = snprintf(alias, sizeof(alias), "hedgerow-%td", root - roots.items);

	put_uint(writer, 2, 4); /* a trusted certificate */
	put_uint(writer, (uint32_t)len, 2);
	put_text(writer, alias);
	put_bytes(writer, "\0\0\0\0\0\0\0\0\0\5X.509", 15); /* its date and type */
	put_uint(writer, (uint32_t)root->der.len, 4);
	put_bytes(writer, root->der.data, root->der.len);
}

/*
 * JKS, which every Java reads, and which needs no parsed certificates as OpenSSL's PKCS#12 would. It ends in
 * a digest of Java's default password (as UTF-16), a fixed salt, and the entries.
 */
static void export_java(struct buffer *out)
{
	static const char keying[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
	size_t size = 128, count = 0;
	unsigned char digest[SHA_DIGEST_LENGTH] = { 0 };

	vec_each(root, &roots) {
		size += root->der.len + 64;
		count += !root->with_settings;
	}

	struct writer writer = writer_of(buffer_room(out, size), size);

	put_bytes(&writer, keying, sizeof(keying) - 1);
	put_bytes(&writer, "\xfe\xed\xfe\xed\0\0\0\2", 8);
	put_uint(&writer, (uint32_t)count, 4);
	vec_each(root, &roots)
		if (!root->with_settings)
			put_java_entry(&writer, root);
	SHA1(writer.bytes, writer.len, digest);
	put_bytes(&writer, digest, sizeof(digest));
	out->len += writer.len;
	buffer_drop(out, sizeof(keying) - 1);
}

void tls_export_trust(struct buffer *bundle, struct buffer *extra, struct buffer *java)
{
	vec_each(root, &roots) {
		export_pem(root, bundle);
		if (root->extra)
			export_pem(root, extra);
	}
	export_java(java);
}
