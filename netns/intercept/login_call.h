/*
 * A request to a token endpoint, for any version of HTTP. The codec holds the request and the answer until
 * each is whole, and passes on only what comes back from here. The login is locked from login_call_send to
 * login_call_end, so a thread makes one call at a time, and finishes it even if the client has gone.
 */
#pragma once

#include "netns/intercept/internal.h"
#include "spec/login/call.h"

enum {
	LOGIN_CALL_MS = 60000
};

/* Start from { .route = ... }. */
struct login_call {
	const struct login_route *route;
	const struct kept_login *locked;
	bool sent;
	struct arena arena;
	const char *type; /* of the message in hand */
	unsigned credentials;
	struct token_call token;
};

/*
 * Sets *ROUTE if the request is for a token endpoint. PATH is as it was sent. Returns NULL, or why the
 * request is refused: a server might take it for one, and we would not.
 */
const char *login_route_find(const struct destination *destination, struct bytes method, struct bytes path,
			     bool has_query, const struct login_route **route);

/* Takes note of a header, with its stand-ins replaced. Returns whether it goes on; the codec adds the type.
 */
bool login_call_request_field(struct login_call *call, struct bytes name, struct bytes value);
bool login_call_answer_field(struct login_call *call, struct bytes name, struct bytes value);

/* Each gives the body to pass on in place of TEXT. */
int login_call_send(struct login_call *call, const struct setup *setup, struct bytes text, struct body *body,
		    struct err *err);
int login_call_answer(struct login_call *call, unsigned status, struct bytes text, struct body *body,
		      struct err *err);
void login_call_end(struct login_call *call);

/* Before the process exits: waits for the calls under way, and lets no other begin. */
void login_calls_finish(const struct setup *setup);
