/*
 * Replaces secrets in a stream with "[REDACTED]". Pure: bytes in, bytes out, in constant memory and linear
 * time. The result is the same wherever the input is split. Only an end that may yet become a secret is held
 * back.
 */
#pragma once

#include "base/vec.h"

#define REDACTED "[REDACTED]"

enum {
	/* A shorter value would match ordinary text everywhere, and is passed over. */
	REDACT_SECRET_MIN = 4
};

struct redactor;

typedef void redact_emit(void *context, const char *bytes, size_t len);

/* The known token shapes are always replaced. The redactor keeps no pointer into SECRETS. */
struct redactor *redactor_new(struct arena *arena, const struct strlist *secrets, redact_emit *emit,
			      void *context);
void redactor_feed(struct redactor *redactor, const char *bytes, size_t len);

/* Whether redactor_pause would emit anything. */
bool redactor_waiting(const struct redactor *redactor);

/*
 * The writer has gone quiet. Lets out a held end that gives away at most three bytes of any secret, since it
 * is likelier a prompt or a typed key. If it does become a secret, the rest is still replaced.
 */
void redactor_pause(struct redactor *redactor);

/* Ends the stream. What is fed afterwards is a new one. */
void redactor_end(struct redactor *redactor);

/* Redacts each of TEXTS as a stream of its own. */
struct strlist redact_texts(struct arena *arena, const struct strlist *secrets, const struct strlist *texts);
