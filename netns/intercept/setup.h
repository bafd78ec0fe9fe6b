/* What the interceptor knows. It does not change after the start, so every thread may read it. */
#pragma once

#include "netns/intercept/launch.h"
#include "netns/intercept/scrub.h"
#include "spec/net/rule_set.h"

struct host_rules VEC_OF(struct host_rule);

struct secret {
	const char *stand_in, *value; /* the stand-in is at least as long */
	struct host_rules hosts;
};

struct trust_text {
	enum setup_item use;
	const char *pem, *file;
};

struct setup {
	struct rule_set *rules;
	VEC(struct secret) secrets;
	struct needles needles;
	struct host_rules hosts; /* all for which TLS may be terminated */
	VEC(struct trust_text) trust;
};

/* SETUP points into TEXT, which is followed by a NUL. */
int setup_parse(struct arena *arena, struct bytes text, struct setup *setup, struct err *err);
