/* The address of a login's token endpoint. */
#pragma once

#include "base/err.h"
#include "spec/net/endpoint.h"

struct token_url {
	struct endpoint host; /* with its port */
	const char *path;     /* points into the text */
};

/* https://HOST[:PORT]/PATH, with the path in its one spelling and no query. */
int token_url_parse(const char *text, struct token_url *url, struct err *err);
