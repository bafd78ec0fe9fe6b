#include "spec/seccomp/compile.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "spec/seccomp/ranges.h"

enum {
	ARGS_MAX = 6,
	ERRNO_MAX = 4095,
	BINARY_TREE = 2,
	ORDINARY_CALLS_END = 0xf0000, /* ARM's private calls and x32's come after */
};

#define NAMED(constant)             \
	{                           \
#constant, constant \
	}

struct named {
	const char *name;
	uint32_t value;
};

static const struct named actions[] = {
	NAMED(SCMP_ACT_KILL), NAMED(SCMP_ACT_KILL_PROCESS), NAMED(SCMP_ACT_KILL_THREAD),
	NAMED(SCMP_ACT_TRAP), NAMED(SCMP_ACT_ALLOW),	    NAMED(SCMP_ACT_LOG),
};

static const struct named comparisons[] = {
	NAMED(SCMP_CMP_NE), NAMED(SCMP_CMP_LT), NAMED(SCMP_CMP_LE),	   NAMED(SCMP_CMP_EQ),
	NAMED(SCMP_CMP_GE), NAMED(SCMP_CMP_GT), NAMED(SCMP_CMP_MASKED_EQ),
};

static int read_action(const char *name, struct opt_uint code, uint32_t *action, struct err *err)
{
	uint32_t number = code.set ? (uint32_t)code.value : EPERM;

	if (name && (streq(name, "SCMP_ACT_ERRNO") || streq(name, "SCMP_ACT_TRACE"))) {
		*action = streq(name, "SCMP_ACT_ERRNO") ? SCMP_ACT_ERRNO(number) : SCMP_ACT_TRACE(number);
		return code.value > ERRNO_MAX ? err_msg(err, EINVAL, "a seccomp errno is out of range") : 0;
	}
	array_each(known, actions) {
		if (name && streq(known->name, name)) {
			*action = known->value;
			return code.set ? err_msg(err, EINVAL, "the seccomp action %s takes no errno", name)
					: 0;
		}
	}
	return err_msg(err, EINVAL, "the seccomp action '%s' is not supported", name ? name : "");
}

static int read_arg(const struct oci_syscall_arg *arg, struct scmp_arg_cmp *test, struct err *err)
{
	array_each(known, comparisons) {
		if (arg->op && streq(known->name, arg->op) && arg->index < ARGS_MAX) {
			*test = (struct scmp_arg_cmp){ arg->index, known->value, arg->value, arg->value_two };
			return 0;
		}
	}
	return err_msg(err, EINVAL, "a seccomp argument has an unknown operator or an index above 5");
}

static uint32_t architecture_token(struct arena *arena, const char *name)
{
	return seccomp_arch_resolve_name(
		text_lower(arena_strdup(arena, text_after(name, "SCMP_ARCH_") ?: "")));
}

static int add_architecture(struct arena *arena, scmp_filter_ctx filter, const char *name, struct err *err)
{
	uint32_t token = architecture_token(arena, name);
	int r = token ? seccomp_arch_add(filter, token) : -EINVAL;

	/* EDOM: the other byte order, which no process here can have. */
	return r < 0 && r != -EEXIST && r != -EDOM ? err_set(err, -r, "filter the architecture %s", name) : 0;
}

static bool lets_through(uint32_t action)
{
	return action == SCMP_ACT_ALLOW || action == SCMP_ACT_LOG;
}

/* Profiles list the calls of every kernel. One that is unknown gets the default, unless that grants it. */
static int pass_over(const char *name, uint32_t action, uint32_t fallback, struct err *err)
{
	if (lets_through(action) || !lets_through(fallback))
		return 0;
	err_msg(err, EINVAL, "cannot refuse the system call '%s': libseccomp does not know it", name);
	return err_remedy(err, "correct the name, upgrade libseccomp, or remove it from the seccomp profile");
}

static int add_rule(struct arena *arena, scmp_filter_ctx filter, const struct oci_syscall *rule,
		    uint32_t fallback, struct err *err)
{
	struct scmp_arg_cmp *tests = arena_alloc(arena, rule->args.len * sizeof(*tests));
	unsigned count = (unsigned)rule->args.len, seen = 0;
	bool any_of = false;
	uint32_t action = 0;

	TRY(read_action(rule->action, rule->errno_ret, &action, err));
	for (unsigned i = 0; i < count; i++) {
		TRY(read_arg(&rule->args.items[i], &tests[i], err));
		/* libseccomp takes one test for each argument. Engines mean "any of" when they repeat one. */
		any_of |= seen >> tests[i].arg & 1;
		seen |= 1u << tests[i].arg;
	}
	vec_each(name, &rule->names) {
		int number = seccomp_syscall_resolve_name(*name);

		if (number == __NR_SCMP_ERROR)
			TRY(pass_over(*name, action, fallback, err));
		for (unsigned i = 0;
		     action != fallback && number != __NR_SCMP_ERROR && i < (any_of ? count : 1); i++) {
			int r = seccomp_rule_add_array(filter, action, number, any_of ? 1 : count, tests + i);

			if (r < 0 && r != -EEXIST)
				return err_set(err, -r, "add the seccomp rule for %s", *name);
		}
	}
	return 0;
}

static int build(struct arena *arena, scmp_filter_ctx filter, const struct oci_seccomp *seccomp,
		 uint32_t fallback, struct bytes *program, struct err *err)
{
	auto_fd int file = memfd_create("seccomp", MFD_CLOEXEC);

	if (file < 0)
		return err_set(err, errno, "create a file for the seccomp filter");
	/* The tree is quicker to search but longer, and several architectures come near the kernel's limit.
	 */
	if (seccomp->architectures.len < 2)
		seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE);
	seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
	vec_each(name, &seccomp->architectures)
		TRY(add_architecture(arena, filter, *name, err));
	vec_each(rule, &seccomp->syscalls)
		TRY(add_rule(arena, filter, rule, fallback, err));
	int r = seccomp_export_bpf(filter, file);

	if (r < 0 || lseek(file, 0, SEEK_SET) < 0)
		return err_set(err, r < 0 ? -r : errno, "compile the seccomp filter");
	return file_read_fd(arena, file, "the seccomp filter", BPF_MAXINSNS * sizeof(struct sock_filter),
			    program, err);
}

static uint32_t newest_call(const struct oci_seccomp *seccomp, uint32_t architecture)
{
	int newest = 0;

	vec_each(rule, &seccomp->syscalls)
		vec_each(name, &rule->names) {
			int number = seccomp_syscall_resolve_name_arch(architecture, *name);

			if (number > newest && number < ORDINARY_CALLS_END)
				newest = number;
		}
	return (uint32_t)newest;
}

/*
 * A call that is newer than any which the profile names was not refused on purpose. A C library falls back to
 * an older one only after ENOSYS. libseccomp has no rule for a range of numbers, so this goes before its
 * code.
 */
static void disown_newer_calls(struct arena *arena, const struct oci_seccomp *seccomp, uint32_t architecture,
			       struct bytes *program)
{
	uint32_t newest = newest_call(seccomp, architecture);
	const struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, architecture, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, newest, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, ORDINARY_CALLS_END, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS)),
	};
	char *both = arena_alloc(arena, sizeof(code) + program->len);

	memcpy(mempcpy(both, code, sizeof(code)), program->data, program->len);
	if (newest)
		*program = (struct bytes){ both, sizeof(code) + program->len };
}

int filter_compile(struct arena *arena, const struct oci_seccomp *seccomp, struct bytes *program,
		   struct err *err)
{
	uint32_t fallback = 0;

	TRY(read_action(seccomp->default_action, seccomp->default_errno_ret, &fallback, err));
	scmp_filter_ctx filter = seccomp_init(fallback);

	if (!filter)
		return err_msg(err, EINVAL, "libseccomp refuses the default action %s",
			       seccomp->default_action);
	int r = build(arena, filter, seccomp, fallback, program, err);

	seccomp_release(filter);
	if (r < 0 || !streq(seccomp->default_action, "SCMP_ACT_ERRNO") || fallback == SCMP_ACT_ERRNO(ENOSYS))
		return r;
	disown_newer_calls(arena, seccomp, seccomp_arch_native(), program);
	vec_each(name, &seccomp->architectures)
		if (architecture_token(arena, *name) != seccomp_arch_native())
			disown_newer_calls(arena, seccomp, architecture_token(arena, *name), program);
	return 0;
}

const char *filter_compiler_version(struct arena *arena)
{
	const struct scmp_version *version = seccomp_version();

	return arena_printf(arena, "%u.%u.%u %x", version->major, version->minor, version->micro,
			    seccomp_arch_native());
}

uint32_t filter_abi_number(const char *abi)
{
	return abi ? seccomp_arch_resolve_name(abi) : seccomp_arch_native();
}

uint32_t filter_call_number(const char *abi, const char *call)
{
	return (uint32_t)seccomp_syscall_resolve_name_arch(filter_abi_number(abi), call);
}

int filter_print(const struct oci_seccomp *seccomp, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct bytes program = { 0 };
	VEC(uint32_t) abis = { 0 };

	TRY(filter_compile(&arena, seccomp, &program, err));
	vec_push(&arena, &abis, seccomp_arch_native());
	vec_each(name, &seccomp->architectures)
		vec_push(&arena, &abis, architecture_token(&arena, *name));
	filter_use_ranges(&arena, abis.items, abis.len, &program);
	const struct sock_filter *code = (const struct sock_filter *)program.data;
	size_t count = program.len / sizeof(*code);

	printf("{ %zu, (struct sock_filter *)(const struct sock_filter[]){\n", count);
	for (size_t i = 0; i < count; i++)
		printf("{ %#x, %u, %u, %#x },\n", code[i].code, code[i].jt, code[i].jf, code[i].k);
	puts("} }");
	return 0;
}
