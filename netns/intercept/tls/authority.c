/* The run's certificate authority, and the certificates that it issues. */
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "netns/intercept/tls/internal.h"

enum {
	VALID_DAYS = 3650, /* the key ends with the run, however long that is */
	CACHED_LEAVES = 64,
};

static EVP_PKEY *authority_key, *leaf_key;
static X509 *authority;

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static struct leaf {
	struct endpoint_text host;
	X509 *certificate;
} cache[CACHED_LEAVES];
static size_t cache_next;

static bool add_extensions(X509 *certificate, X509 *issuer, const struct pair *extensions, size_t count)
{
	X509V3_CTX context;
	bool ok = true;

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (const struct pair *pair = extensions; ok && pair < extensions + count; pair++) {
		X509_EXTENSION *extension = X509V3_EXT_nconf(NULL, &context, pair->key, pair->value);

		ok = extension && X509_add_ext(certificate, extension, -1);
		X509_EXTENSION_free(extension);
	}
	return ok;
}

/* The serial number is in the name too, so that a nested run's CA is never taken for the outer one. */
static bool set_identity(X509 *certificate, const char *role)
{
	uint64_t serial = 0;
	char name[64];

	if (RAND_bytes((unsigned char *)&serial, sizeof(serial)) != 1)
		return false;
	snprintf(name, sizeof(name), "hedgerow %s %016llx", role, (unsigned long long)serial);
	return X509_set_version(certificate, X509_VERSION_3) &&
	       ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial >> 1 | 1) &&
	       X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
					  (const unsigned char *)name, -1, -1, 0);
}

/* X509_set_pubkey would load every encoder and decoder, and only a leaf's key is read back. */
static bool set_bare_key(X509 *certificate, EVP_PKEY *key)
{
	unsigned char *point = NULL;
	size_t len = EVP_PKEY_get1_encoded_public_key(key, &point);

	if (len &&
	    X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(certificate), OBJ_nid2obj(NID_X9_62_id_ecPublicKey),
				   V_ASN1_OBJECT, OBJ_nid2obj(NID_X9_62_prime256v1), point, (int)len))
		return true;
	OPENSSL_free(point);
	return false;
}

/* Without an authority yet, the certificate is its own issuer. */
static X509 *draft(EVP_PKEY *key)
{
	X509 *made = X509_new(), *issuer = authority ? authority : made;

	if (made && key && set_identity(made, authority ? "host" : "run CA") &&
	    X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
	    X509_time_adj_ex(X509_getm_notBefore(made), -1, 0, NULL) &&
	    X509_time_adj_ex(X509_getm_notAfter(made), VALID_DAYS, 0, NULL) &&
	    (authority ? X509_set_pubkey(made, key) : set_bare_key(made, key)))
		return made;
	X509_free(made);
	return NULL;
}

static X509 *issue(X509 *made, const struct pair *extensions, size_t count)
{
	if (made && add_extensions(made, authority, extensions, count) &&
	    X509_sign(made, authority_key, EVP_sha256()))
		return made;
	X509_free(made);
	return NULL;
}

static const char *permit_range(struct arena *arena, const struct host_rule *host)
{
	struct address ones, mask;

	memset(&ones, 0xff, sizeof(ones));
	mask = address_masked(&ones, host->prefix);
	if (address_is_v4(&host->address))
		mask = address_from_v4(mask.bytes + 12);
	return arena_printf(arena, "permitted;IP:%s/%s", address_format(&host->address).text,
			    address_format(&mask).text);
}

static bool reaches_localhost(const struct host_rule *host)
{
	struct endpoint v4 = { .address = address_from_v4("\x7f\0\0\1") },
			v6 = { .address = { { [15] = 1 } } };

	return host_rule_covers(host, &v4) || host_rule_covers(host, &v6);
}

/* A kind of name that a constraint does not mention is left free, so each kind is always mentioned. */
static const char *name_constraints(struct arena *arena, const struct host_rules *hosts)
{
	struct strlist parts = { 0 };
	bool addresses = false;

	vec_push(arena, &parts, "critical,permitted;DNS:invalid");
	vec_each(host, hosts) {
		if (host->kind == HOST_ANY)
			return NULL;
		if (reaches_localhost(host))
			vec_push(arena, &parts,
				 "permitted;DNS:localhost,permitted;IP:127.0.0.1/255.255.255.255,"
				 "permitted;IP:::1/ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff");
		addresses = addresses || host->kind == HOST_RANGE || host->kind == HOST_LOCALHOST;
		vec_push(arena, &parts,
			 host->kind == HOST_RANGE ? permit_range(arena, host)
						  : arena_printf(arena, "permitted;DNS:%s", host->name.text));
	}
	if (!addresses)
		vec_push(arena, &parts, "excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
	return strlist_join(arena, &parts, ",");
}

bool authority_begin(void)
{
	authority_key = EVP_EC_gen("P-256");
	authority = draft(authority_key);
	return authority;
}

bool authority_create(struct arena *arena, const struct host_rules *hosts)
{
	const char *constraints = name_constraints(arena, hosts);
	const struct pair extensions[] = {
		{ "basicConstraints", "critical,CA:TRUE,pathlen:0" },
		{ "keyUsage", "critical,keyCertSign,cRLSign" },
		{ "subjectKeyIdentifier", "hash" },
		{ "nameConstraints", constraints },
	};

	authority = issue(authority, extensions, ARRAY_LEN(extensions) - !constraints);
	return authority;
}

X509 *authority_certificate(void)
{
	return authority;
}

static X509 *issue_leaf(const struct endpoint *target)
{
	char names[sizeof(struct endpoint_text) + 8];

	snprintf(names, sizeof(names), "%s:%s", target->named ? "DNS" : "IP",
		 endpoint_format_host(target).text);

	const struct pair extensions[] = {
		{ "basicConstraints", "critical,CA:FALSE" },
		{ "keyUsage", "critical,digitalSignature" },
		{ "extendedKeyUsage", "serverAuth" },
		{ "authorityKeyIdentifier", "keyid" },
		{ "subjectAltName",
		  destination_is_localhost(target) ? "DNS:localhost,IP:127.0.0.1,IP:::1" : names },
	};

	if (!leaf_key)
		leaf_key = EVP_EC_gen("P-256");
	return issue(draft(leaf_key), extensions, ARRAY_LEN(extensions));
}

static X509 *cached_leaf(const struct endpoint *target)
{
	struct endpoint_text host = endpoint_format_host(target);

	array_each(leaf, cache)
		if (leaf->certificate && streq(leaf->host.text, host.text))
			return leaf->certificate;

	struct leaf *oldest = &cache[cache_next++ % CACHED_LEAVES];

	X509_free(oldest->certificate);
	*oldest = (struct leaf){ host, issue_leaf(target) };
	return oldest->certificate;
}

bool authority_equip(SSL *ssl, const struct endpoint *target)
{
	pthread_mutex_lock(&cache_lock);

	X509 *leaf = cached_leaf(target);
	bool ok = leaf && SSL_use_cert_and_key(ssl, leaf, leaf_key, NULL, 1) == 1;

	pthread_mutex_unlock(&cache_lock);
	return ok;
}
