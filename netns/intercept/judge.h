/*
 * Decides about one request and its answer, for every version of HTTP. The hooks come in this order, and a
 * refusal in one of the first two is the end: the server sees nothing of that request.
 *
 *	judge_head, judge_body..., judge_release, judge_answer_head..., judge_answer_body...
 */
#pragma once

#include "netns/intercept/internal.h"
#include "netns/intercept/message.h"

enum {
	JUDGE_HOLD_MAX = 1 << 20 /* a body that is still held past this is refused */
};

struct verdict {
	unsigned refusal; /* the status to answer with; 0: allowed */
	/* A refusal's own Content-Type and body. With no type, the client gets a line made from the record.
	 */
	const char *type;
	struct bytes body;
	bool hold; /* nothing goes on, and no credential is added, until judge_body clears this or refuses */
	struct intercept_record record;
	bool carries_secret;
	const struct login_route *route; /* if it is for a token endpoint */
};

/* One request's. The judge keeps its own state for that request here too; it starts as zero. */
struct trial {
	struct arena arena;
	struct destination destination;
	struct request request;
	struct verdict verdict;
	struct exclusive_trial *exclusive; /* NULL where any login passes */
	struct push_trial *push;
};

/* The fields still hold stand-ins. It may change the request: the server gets what is left there. */
void judge_head(struct trial *trial);
/*
 * While verdict.hold is set: called with all of the body so far whenever that grows, and with END once it is
 * whole, even if it is empty. After a refusal here, the rest of the body is read and dropped before the
 * client is answered, so any status reaches it.
 */
void judge_body(struct trial *trial, struct bytes start, bool end);
/* For an allowed request: puts the real values in. */
void judge_release(struct trial *trial);
/* Each piece of the request's body, held or not. */
void judge_sent(struct trial *trial, struct bytes piece);

/*
 * These see the answer before it is scrubbed, unless it is a token endpoint's body. Each returns NULL, or
 * why the answer is withheld. Interim heads come too. The body comes in pieces, each once.
 */
const char *judge_answer_head(struct trial *trial, struct response *response);
const char *judge_answer_body(struct trial *trial, struct bytes piece, bool end);

/* The first refusal stands. */
void verdict_refuse(struct verdict *verdict, unsigned status, const char *format, ...) printf_like(3);
