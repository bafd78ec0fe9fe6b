/*
 * One request to a login's token endpoint, and its answer: which tokens go out, which grant gets those that
 * come back, and what the sandbox may see. Nothing here knows how HTTP is framed, or where grants are stored.
 *
 * The sandbox chooses the request. So an answer changes an existing grant only if the request could mean
 * nothing but that grant, or the server says that the account is the same.
 */
#pragma once

#include "spec/login/body.h"
#include "spec/login/grant.h"
#include "spec/policy/policy.h"

struct token_call {
	struct arena *arena;
	const struct login *login;
	const char *project;
	bool may_share;	    /* a first login made in this run may serve every project */
	bool key_url;	    /* the endpoint is one of the login's key_urls */
	const char *bearer; /* the request's only credential in a header, as the server gets it; or NULL */
	const char *seed;   /* for a new grant */
	int64_t now;
	struct grants grants;

	/* Results. */
	struct grant *grant; /* the one that the request proved; or NULL */
	bool mints_key;
	bool for_machine;   /* no person logs in, so the grant is never shared */
	bool changed;	    /* the grants must be stored before the answer goes on */
	const char *notice; /* for the user; or NULL */
};

/* Each rewrites BODY and returns NULL, or says why it must not be passed on. */
const char *token_call_request(struct token_call *call, struct body *body);
const char *token_call_answer(struct token_call *call, unsigned status, struct body *body);
