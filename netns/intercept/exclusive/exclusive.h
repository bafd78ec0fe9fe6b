/*
 * The part of the judge that keeps other logins than ours from the hosts that have one. What those hosts
 * issue in this run passes too, for the one use that it was issued for.
 */
#pragma once

#include "netns/intercept/internal.h"
#include "netns/intercept/message.h"

struct trial;

bool exclusive_applies(const struct destination *destination);

/*
 * For a client's first bytes that are not a TLS hello. PARSE_DONE: no web server would take them, so they may
 * pass unread. PARSE_BAD: they must be judged as HTTP.
 */
enum parse exclusive_is_other_protocol(const struct destination *destination, struct bytes start);

/* As judge.h's hooks. The first comes before the path is normalised. */
void exclusive_judge_head(struct trial *trial);
void exclusive_note_body(struct trial *trial, struct bytes piece);
void exclusive_answer_head(struct trial *trial, struct response *response);
void exclusive_answer_body(struct trial *trial, struct bytes piece);
