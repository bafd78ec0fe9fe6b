/*
 * The run's CA as an NSS database, for Chromium. NSS itself would take longer than the whole start to write
 * one. Its cert9.db is a table of PKCS #11 objects, with a column "aHEX" for each attribute.
 */
#include <sqlite3.h>

#include "netns/intercept/tls/internal.h"

/*
 * Class, token, private, label, issuer and serial number. Then a certificate's type, subject and DER; or a
 * trust record's SHA-1 of that, and its word on servers (a trusted CA), clients, code and mail (none).
 */
static const char table[] = "CREATE TABLE nssPublic (id, a0, a1, a2, a3, a81, a82, a80, a101, a11,"
			    "ace5363b4, ace536358, ace536359, ace53635a, ace53635b)";
static const char rows[] =
	"INSERT INTO nssPublic VALUES"
	"(1, x'00000001', x'01', x'00', CAST('hedgerow' AS BLOB), ?1, ?2, x'00000000', ?1, ?3,"
	"NULL, NULL, NULL, NULL, NULL),"
	"(2, x'ce534353', x'01', x'00', CAST('hedgerow' AS BLOB), ?1, ?2, NULL, NULL, NULL,"
	"?4, x'ce534352', x'ce534353', x'ce534353', x'ce534353')";

static void free_der(void *der)
{
	OPENSSL_free(der);
}

static bool bind_der(sqlite3_stmt *insert, int index, const void *value, const ASN1_ITEM *type)
{
	unsigned char *der = NULL;
	int len = ASN1_item_i2d(value, &der, type);

	return len > 0 && sqlite3_bind_blob(insert, index, der, len, free_der) == SQLITE_OK;
}

static bool fill(sqlite3 *database, const X509 *authority)
{
	unsigned char digest[SHA_DIGEST_LENGTH];
	sqlite3_stmt *insert = NULL;
	bool ok = X509_digest(authority, EVP_sha1(), digest, NULL) &&
		  sqlite3_exec(database, table, NULL, NULL, NULL) == SQLITE_OK &&
		  sqlite3_prepare_v2(database, rows, -1, &insert, NULL) == SQLITE_OK &&
		  bind_der(insert, 1, X509_get_subject_name(authority), ASN1_ITEM_rptr(X509_NAME)) &&
		  bind_der(insert, 2, X509_get0_serialNumber(authority), ASN1_ITEM_rptr(ASN1_INTEGER)) &&
		  bind_der(insert, 3, authority, ASN1_ITEM_rptr(X509)) &&
		  sqlite3_bind_blob(insert, 4, digest, sizeof(digest), NULL) == SQLITE_OK &&
		  sqlite3_step(insert) == SQLITE_DONE;

	sqlite3_finalize(insert);
	return ok;
}

bool tls_export_nss(struct buffer *out)
{
	sqlite3 *database = NULL;
	sqlite3_int64 size = 0;
	char *bytes =
		sqlite3_open(":memory:", &database) == SQLITE_OK && fill(database, authority_certificate())
			? (char *)sqlite3_serialize(database, "main", &size, 0)
			: NULL;

	if (bytes)
		buffer_add(out, (struct bytes){ bytes, (size_t)size });
	sqlite3_free(bytes);
	sqlite3_close(database);
	return out->len > 0;
}
