/*
 * One copy of a login's grants in its store: the line "hedgerow logins 1 GENERATION LENGTH CHECKSUM", and
 * then that many bytes of JSON. The first number is the format's version.
 */
#pragma once

#include "spec/login/grant.h"

enum {
	SLOT_HEAD_MAX = 128,
	SLOT_SIZE = 2 << 20,
};

struct slot_head {
	uint64_t generation;
	size_t len; /* of the whole slot */
};

/* Each gives -EAGAIN for a slot that is unused or half written, and -EPROTO for another version's. */
int slot_parse_head(const char *text, struct slot_head *head);
int slot_parse(struct arena *arena, const char *text, struct grants *grants);

const char *slot_format(struct arena *arena, const struct grants *grants);
