/* The branches of a rule's `push`. In a pattern '*' stands for any text, slashes included. */
#pragma once

#include "spec/net/net_config.h"

/* Checks one item as typed. The error quotes it and gives the form to use. */
int push_pattern_check(const char *pattern, struct err *err);

/* Whether REF, a full name, is a well-formed branch that one of PATTERNS names. */
bool push_allows(const struct strlist *patterns, const char *ref);

/* Whether the most lenient server could take TEXT, a request's target or type, to name git's push service. */
bool push_is_named(const char *text, size_t len);
