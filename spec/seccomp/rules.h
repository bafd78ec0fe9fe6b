/* Writes down a seccomp filter. */
#pragma once

#include "spec/oci/config.h"

enum {
	FILTER_ALLOW = -1
};

struct filter_rules {
	struct arena *arena;
	struct oci_seccomp seccomp;
};

/* A filter under which every call gives ENOSYS, and another ABI is killed. */
struct filter_rules filter_begin(struct arena *arena);

/* NAMES is space-separated; those that the architecture lacks are passed over. OUTCOME is FILTER_ALLOW or an
 * errno. */
void filter_rule(struct filter_rules *to, const char *names, int outcome);
void filter_rule_if(struct filter_rules *to, const char *names, int outcome, struct oci_syscall_arg test);
/* One more test for the last rule. */
void filter_and(struct filter_rules *to, struct oci_syscall_arg test);

struct oci_syscall_arg arg_masked(unsigned index, uint64_t mask, uint64_t value);
/* The kernel reads only the low 32 bits of an int. */
struct oci_syscall_arg arg_equal(unsigned index, uint32_t value);

/* Whether the first rule that names CALL lets it through. */
bool filter_allows(const struct oci_seccomp *seccomp, const char *call);
