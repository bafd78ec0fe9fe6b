/*
 * The trusted certificates. OpenSSL 3.0 takes tens of milliseconds to parse a system's roots, so they are
 * kept as DER, and one is parsed only when a server's chain names it as an issuer.
 */
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "netns/intercept/tls/internal.h"
#include "netns/wire/http_text.h"
#include "netns/wire/writer.h"

struct root {
	struct bytes pem;
	struct bytes der; /* a "TRUSTED CERTIFICATE" has its trust settings after the certificate */
	bool with_settings, upstream, extra, loaded;
};

static VEC(struct root) roots;
static pthread_mutex_t roots_lock = PTHREAD_MUTEX_INITIALIZER;

/* DIGITS lie between a block's first and last line. Empty if they are not base64. */
static struct bytes decode(struct arena *arena, struct bytes digits)
{
	auto_buffer struct buffer joined = { 0 };

	buffer_room(&joined, digits.len);
	while (digits.len > 0) {
		struct bytes line = http_cut(&digits, '\n');

		buffer_add(&joined, http_trim(http_cut(&line, '\r')));
		if (line.len > 0)
			return (struct bytes){ 0 };
	}

	unsigned char *der = arena_alloc(arena, joined.len / 4 * 3 + 3);
	int len = EVP_DecodeBlock(der, (unsigned char *)joined.data, (int)joined.len);

	for (size_t at = joined.len; len > 0 && at > 0 && joined.data[at - 1] == '='; at--)
		len--;
	return (struct bytes){ (const char *)der, len > 0 ? (size_t)len : 0 };
}

static struct root *find_or_add(struct arena *arena, struct bytes pem, struct bytes digits)
{
	vec_each(root, &roots)
		if (root->pem.len == pem.len && memcmp(root->pem.data, pem.data, pem.len) == 0)
			return root;

	struct bytes der = decode(arena, digits);

	if (der.len == 0)
		return NULL;
	vec_push(arena, &roots, { pem, der });
	return &roots.items[roots.len - 1];
}

/* OpenSSL's PEM reader and writer would take a third of the time that a start may cost. */
static void load_blocks(struct arena *arena, const struct trust_text *text, const char *kind)
{
	const char *first = arena_printf(arena, "-----BEGIN %s-----", kind);
	const char *last = arena_printf(arena, "-----END %s-----", kind), *start, *end;

	for (const char *at = text->pem; (start = strstr(at, first)); at = end) {
		const char *digits = start + strlen(first);

		end = strchrnul(digits, '-');
		if (!text_after(end, last))
			continue;

		struct root *root =
			find_or_add(arena, (struct bytes){ start, (size_t)(end - start) + strlen(last) },
				    (struct bytes){ digits, (size_t)(end - digits) });

		if (!root)
			continue;
		root->with_settings = streq(kind, PEM_STRING_X509_TRUSTED);
		root->upstream = root->upstream || text->use == SETUP_TRUST_UPSTREAM;
		root->extra = root->extra || text->use == SETUP_TRUST_EXTRA;
	}
}

static void load_authority(struct arena *arena)
{
	BIO *memory = BIO_new(BIO_s_mem());
	char *pem;

	if (memory && PEM_write_bio_X509(memory, authority_certificate())) {
		long len = BIO_get_mem_data(memory, &pem);

		load_blocks(arena,
			    &(struct trust_text){ SETUP_TRUST_EXTRA, arena_copy(arena, pem, (size_t)len) },
			    PEM_STRING_X509);
	}
	BIO_free(memory);
}

size_t trust_load(struct arena *arena, const struct setup *setup)
{
	size_t upstream = 0;

	load_authority(arena);
	vec_each(text, &setup->trust) {
		load_blocks(arena, text, PEM_STRING_X509);
		load_blocks(arena, text, PEM_STRING_X509_TRUSTED);
	}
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
	buffer_add(out, root->pem);
	buffer_add_text(out, "\n");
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
