#include "netns/ssh_agent/crypto.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/hmac.h>
#include <openssl/param_build.h>
#include <openssl/sha.h>

#include "base/text.h"
#include "base/vec.h"
#include "netns/wire/base64.h"

static const struct scheme {
	const char *name, *key_type, *digest;
} schemes[] = {
	{ "ssh-ed25519", "ssh-ed25519" },
	{ "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256", "SHA256" },
	{ "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384", "SHA384" },
	{ "ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521", "SHA512" },
	{ "rsa-sha2-512", "ssh-rsa", "SHA512" },
	{ "rsa-sha2-256", "ssh-rsa", "SHA256" },
};

bool crypto_prepare(void)
{
	return OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
}

static BIGNUM *number(struct reader bytes)
{
	return BN_bin2bn(bytes.at, (int)bytes.left, NULL);
}

static OSSL_PARAM *describe(const struct ssh_key *key)
{
	enum key_family family = key->type->family;
	struct reader point = key->parts[family == KEY_ECDSA];
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
	BIGNUM *e = family == KEY_RSA ? number(key->parts[0]) : NULL, *n = e ? number(key->parts[1]) : NULL;
	bool built = builder != NULL;

	if (built && family == KEY_ECDSA)
		built = OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, key->type->curve,
							0);
	if (built && family == KEY_RSA)
		built = n && OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e) &&
			OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n);
	else if (built)
		built = OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.at,
							 point.left);
	OSSL_PARAM *params = built ? OSSL_PARAM_BLD_to_param(builder) : NULL;

	OSSL_PARAM_BLD_free(builder);
	BN_free(e);
	BN_free(n);
	return params;
}

static EVP_PKEY *load(const struct ssh_key *key)
{
	static const char *const names[] = {
		[KEY_ED25519] = "ED25519", [KEY_ECDSA] = "EC", [KEY_RSA] = "RSA"
	};
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, names[key->type->family], NULL);
	OSSL_PARAM *params = describe(key);
	EVP_PKEY *loaded = NULL;

	if (context && params && EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &loaded, EVP_PKEY_PUBLIC_KEY, params);
	OSSL_PARAM_free(params);
	EVP_PKEY_CTX_free(context);
	return loaded;
}

static bool verify(const struct ssh_key *key, const char *digest, struct reader signature, struct reader data)
{
	EVP_PKEY *loaded = load(key);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool good = loaded && context &&
		    EVP_DigestVerifyInit_ex(context, NULL, digest, NULL, NULL, loaded, NULL) == 1 &&
		    EVP_DigestVerify(context, signature.at, signature.left, data.at, data.left) == 1;

	EVP_MD_CTX_free(context);
	EVP_PKEY_free(loaded);
	return good;
}

/* ssh sends two numbers, and OpenSSL takes them in DER. */
static bool verify_ecdsa(const struct ssh_key *key, const char *digest, struct reader numbers,
			 struct reader data)
{
	BIGNUM *r = number(read_string(&numbers)), *s = number(read_string(&numbers));
	ECDSA_SIG *pair = ECDSA_SIG_new();
	uint8_t *der = NULL;
	int len = 0;

	if (pair && read_whole(&numbers) && ECDSA_SIG_set0(pair, r, s)) {
		len = i2d_ECDSA_SIG(pair, &der);
	} else {
		BN_free(r);
		BN_free(s);
	}
	bool good = len > 0 && verify(key, digest, reader_of(der, (size_t)len), data);

	OPENSSL_free(der);
	ECDSA_SIG_free(pair);
	return good;
}

bool crypto_verify(const struct ssh_key *key, struct reader signature, struct reader data)
{
	struct reader name = read_string(&signature), proof = read_string(&signature);

	array_each(scheme, schemes)
		if (read_whole(&signature) && spells(name, scheme->name) &&
		    streq(key->type->name, scheme->key_type))
			return (key->type->family == KEY_ECDSA ? verify_ecdsa : verify)(key, scheme->digest,
											proof, data);
	return false;
}

bool crypto_name_matches(struct reader salt, struct reader hash, const char *name)
{
	uint8_t made[SHA_DIGEST_LENGTH];

	return HMAC(EVP_sha1(), salt.at, (int)salt.left, (const uint8_t *)name, strlen(name), made, NULL) &&
	       same_bytes(hash, reader_of(made, sizeof(made)));
}

struct fingerprint crypto_fingerprint(struct reader blob)
{
	struct fingerprint print = { "" };
	struct writer writer = writer_of(print.text, sizeof(print.text));
	uint8_t hash[SHA256_DIGEST_LENGTH] = { 0 };

	SHA256(blob.at, blob.left, hash);
	put_text(&writer, "SHA256:");
	put_base64(&writer, hash, sizeof(hash));
	*strchrnul(print.text, '=') = '\0';
	return print;
}
