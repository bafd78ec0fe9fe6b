/*
 * One request and its answer on their way through the judge, a token endpoint's rewriting and the scrubber.
 * The codec calls these with what it reads, and is called back with what it is to write.
 */
#pragma once

#include "netns/intercept/exchange.h"
#include "netns/intercept/judge.h"
#include "netns/intercept/login_call.h"

enum inspection_stage {
	INSPECTION_NEW,
	INSPECTION_HELD,      /* the judge reads the start of the body */
	INSPECTION_DRAINING,  /* refused: the answer follows the body's end */
	INSPECTION_GATHERING, /* for a token endpoint, until it is whole and no other call is under way */
	INSPECTION_SENT,      /* the server has the head */
	INSPECTION_ANSWERED,  /* the client has the final head */
	INSPECTION_OVER,
};

/* Start from { .exchange = ... }, and fill trial.request from trial.arena. */
struct inspection {
	struct exchange *exchange;
	struct trial trial;
	enum inspection_stage stage;
	bool request_whole;
	bool passing; /* the request's body goes on, which it may do after the answer's end */
	struct keyring *keyring;
	struct scrubber scrubber;
	struct buffer held; /* a body so far */
	struct login_call call;
	struct response response; /* a token endpoint's */
};

void inspect_request(struct inspection *inspection);
/* Changes RESPONSE's bytes, which are its own. */
void inspect_response(struct inspection *inspection, struct response *response);
void inspect_body(struct inspection *inspection, enum toward toward, struct bytes piece);
/* Also for a message with no body. TRAILERS may be NULL; a request's are dropped, since no judge saw them. */
void inspect_end(struct inspection *inspection, enum toward toward, struct fields *trailers);

/* Records the verdict's refusal, and answers with it. */
void inspection_refuse(struct inspection *inspection);
/* Ends the request, and tells the client why if its answer has not begun. */
void inspection_answer_failure(struct inspection *inspection, unsigned status, const char *reason);
/* Tells the user too. */
void inspection_fail(struct inspection *inspection, unsigned status, const char *format, ...) printf_like(3);
void inspection_fail_with(struct inspection *inspection, unsigned status, const struct err *err);
void inspection_free(struct inspection *inspection);

/* For held.c. */
bool inspection_update_secrets(struct inspection *inspection, unsigned status);
void inspection_answer(struct inspection *inspection, struct response *response, struct body body);

/* held.c, for a request to a token endpoint. Each body gathers in `held`. */
void held_gather(struct inspection *inspection, enum toward toward, struct bytes piece);
void held_send(struct inspection *inspection); /* if its time has come */
void held_response(struct inspection *inspection, const struct response *response);
void held_answer(struct inspection *inspection);
void held_end(struct inspection *inspection);
