#include "spec/seccomp/rules.h"

#include "base/text.h"

struct filter_rules filter_begin(struct arena *arena)
{
	return (struct filter_rules){
		arena, { .default_action = "SCMP_ACT_ERRNO", .default_errno_ret = { true, ENOSYS } }
	};
}

void filter_rule(struct filter_rules *to, const char *names, int outcome)
{
	bool allow = outcome == FILTER_ALLOW;

	vec_push(to->arena, &to->seccomp.syscalls,
		 { .names = strlist_split(to->arena, names, ' '),
		   .action = allow ? "SCMP_ACT_ALLOW" : "SCMP_ACT_ERRNO",
		   .errno_ret = { !allow, allow ? 0 : (uint64_t)outcome } });
}

void filter_and(struct filter_rules *to, struct oci_syscall_arg test)
{
	vec_push(to->arena, &to->seccomp.syscalls.items[to->seccomp.syscalls.len - 1].args, test);
}

void filter_rule_if(struct filter_rules *to, const char *names, int outcome, struct oci_syscall_arg test)
{
	filter_rule(to, names, outcome);
	filter_and(to, test);
}

struct oci_syscall_arg arg_masked(unsigned index, uint64_t mask, uint64_t value)
{
	return (struct oci_syscall_arg){ index, mask, value, "SCMP_CMP_MASKED_EQ" };
}

struct oci_syscall_arg arg_equal(unsigned index, uint32_t value)
{
	return arg_masked(index, UINT32_MAX, value);
}

bool filter_allows(const struct oci_seccomp *seccomp, const char *call)
{
	vec_each(rule, &seccomp->syscalls)
		if (strlist_has(&rule->names, call))
			return streq(rule->action, "SCMP_ACT_ALLOW");
	return false;
}
