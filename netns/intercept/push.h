/* The part of the judge that holds git's pushes to the branches that the rules name. */
#pragma once

#include "netns/intercept/message.h"

struct trial;

/* These are judge_head's and judge_body's, and the path is normalised. */
void push_judge_head(struct trial *trial);
void push_judge_body(struct trial *trial, struct bytes start, bool end);
