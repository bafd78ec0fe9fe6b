/* Between the files of this folder, which alone see OpenSSL. */
#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "netns/intercept/tls/tls.h"

bool authority_begin(void);
bool authority_create(struct arena *arena, const struct host_rules *hosts);
X509 *authority_certificate(void);
/* Gives SSL a key and a certificate for TARGET. */
bool authority_equip(SSL *ssl, const struct endpoint *target);

/* Returns the number of certificates that verify servers. */
size_t trust_load(struct arena *arena, const struct setup *setup);
/* For SSL_CTX_set_cert_verify_callback. */
int trust_verify(X509_STORE_CTX *context, void *unused);
