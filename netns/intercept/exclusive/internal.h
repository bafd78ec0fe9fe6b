/* Between this folder's files. */
#pragma once

#include "netns/intercept/exclusive/exclusive.h"
#include "netns/intercept/judge.h"

/* names.c: where logins travel. */
enum parameter_kind {
	PARAMETER_PLAIN,
	PARAMETER_SIGNATURE, /* a host may put one into a URL that it issues */
	PARAMETER_KEY,	     /* an account's own, which none does */
};

bool header_holds_login(struct arena *arena, struct bytes name);
bool names_password(struct arena *arena, struct bytes name);
/* Takes the next login out of QUERY. Both its NAME and its VALUE are decoded. */
enum parameter_kind query_next_login(struct arena *arena, struct bytes *query, const char **name,
				     const char **value);
bool cookie_is_balancers(struct arena *arena, struct bytes name);
bool body_may_hold_login(const char *text);
char *unescaped(struct arena *arena, struct bytes text);

/* issued.c: the digests of what hosts have issued, for all threads. */
enum {
	ISSUED_MAX = 8192 /* the oldest that is not in use is forgotten */
};

struct digest {
	uint8_t bytes[16];
};

struct web_address {
	struct endpoint host;
	struct bytes path, query;
};

/* Each names one use. */
struct digest use_of_cookie(struct arena *arena, const char *domain, bool secure, struct bytes pair);
struct digest use_of_url(struct arena *arena, const struct web_address *url, struct bytes method);
struct digest use_of_header(struct arena *arena, const struct web_address *url, const struct field *field);
struct digest use_of_realm(struct arena *arena, const struct web_address *url);
struct digest use_of_registry(struct arena *arena, const struct endpoint *host);
struct digest use_of_bearer(struct arena *arena, struct digest registry, struct bytes token);

/* NOTE may be NULL. */
void issued_add(struct digest use, const struct digest *note);
bool issued_has(struct digest use, struct digest *note);

/* links.c: finds the strings of a JSON stream that belong to keys ending in "url". Start from zero. */
struct link_reader {
	char text[2048];
	size_t len; /* past the room, once the string is too long or has an escape that a URL does not need */
	bool inside, escaped, wanted;
};

/* Takes from IN up to the next one's end. It is good until the next call; NULL once IN is empty. */
const char *links_next(struct link_reader *reader, struct bytes *in);

enum answer_kind {
	ANSWER_PLAIN,
	ANSWER_BATCH, /* git-lfs's */
	ANSWER_TOKEN, /* a registry's */
	ANSWER_LINKS, /* any other JSON for our login */
};

struct exclusive_trial {
	struct web_address url; /* as it was sent */
	bool enforced;		/* otherwise it only learns, for the time after a login */
	bool logged_in;		/* with a stand-in, or with what was issued */
	bool signed_url;	/* its query was issued */
	struct bytes body;	/* in `room`, unless it is `opaque` */
	size_t room;
	bool opaque;
	const char *sent; /* all that the host could echo; made when first needed */

	enum answer_kind kind;
	struct digest registry;
	VEC(char) answer;
	struct link_reader links;
};
