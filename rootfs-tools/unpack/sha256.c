/* Digests. libcrypto sits behind this file. */
#include <openssl/evp.h>

#include "base/fd.h"
#include "base/text.h"
#include "rootfs-tools/unpack/internal.h"

static void cleanup_context(EVP_MD_CTX **context)
{
	EVP_MD_CTX_free(*context);
}

static int spell(bool computed, const unsigned char *raw, struct digest *digest, struct err *err)
{
	if (!computed)
		return err_msg(err, EIO, "OpenSSL cannot compute SHA-256");
	for (size_t i = 0; i < sizeof(digest->hex) / 2; i++)
		snprintf(digest->hex + 2 * i, 3, "%02x", raw[i]);
	return 0;
}

int sha256_bytes(struct bytes bytes, struct digest *digest, struct err *err)
{
	unsigned char raw[EVP_MAX_MD_SIZE];

	return spell(EVP_Digest(bytes.data, bytes.len, raw, NULL, EVP_sha256(), NULL), raw, digest, err);
}

int sha256_blob(struct blob blob, int copy, struct digest *digest, uint64_t *size, struct err *err)
{
	__attribute__((cleanup(cleanup_context))) EVP_MD_CTX *context = EVP_MD_CTX_new();
	static char buffer[BLOB_CHUNK];
	unsigned char raw[EVP_MAX_MD_SIZE];
	bool good = context && EVP_DigestInit_ex(context, EVP_sha256(), NULL);

	*size = 0;
	for (ssize_t got; good && (got = blob_read(&blob, buffer, sizeof(buffer))) != 0;) {
		if (got < 0)
			return err_set(err, errno, "read the layer");
		int r = copy < 0 ? 0 : fd_write_all(copy, buffer, (size_t)got);

		if (r < 0)
			return err_set(err, -r, "pass the layer on");
		good = EVP_DigestUpdate(context, buffer, (size_t)got);
		*size += (uint64_t)got;
	}
	return spell(good && EVP_DigestFinal_ex(context, raw, NULL), raw, digest, err);
}

int digest_check(const struct digest *digest, const char *expected, const char *what, struct err *err)
{
	if (!expected || streq(digest->hex, expected))
		return 0;
	err_msg(err, EBADMSG, "%s has the digest %s, and should have %s", what, digest->hex, expected);
	return err_remedy(err, "it is damaged or was changed; get it again");
}
