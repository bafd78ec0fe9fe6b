/* Loads each built-in filter into a child, and asks the kernel what it lets through. */
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/process.h"
#include "runtime/sandbox/filter.h"
#include "spec/seccomp/compile.h"
#include "spec/seccomp/profile.h"
#include "tests/unit/unit.h"

/* Each call is made so that it fails harmlessly, with another errno, if it reaches the kernel. */
static int errno_under(unsigned variant, long call, long a, long b, long c, long d)
{
	pid_t pid = fork();

	if (pid == 0) {
		if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
		    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &built_filters[variant].program) < 0)
			_exit(255);
		syscall(SYS_exit_group, syscall(call, a, b, c, d, 0, 0) < 0 ? errno : 0);
	}
	return process_wait(pid);
}

static void own_profiles_need_no_compile(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };

	for (unsigned variant = 0; variant < PROFILE_VARIANTS; variant++) {
		struct oci_seccomp seccomp = seccomp_profile(&arena, variant);
		struct sock_fprog program;
		struct err err;

		assert_int_equal(filter_get(&arena, &seccomp, &program, &err), 0);
		assert_ptr_equal(program.filter, built_filters[variant].program.filter);
		seccomp.syscalls.items[0].names.items[0] = "bpf";
		assert_string_not_equal(filter_key(&arena, &seccomp), built_filters[variant].key);
	}
}

static uint32_t verdict(const struct sock_filter *code, const struct seccomp_data *call)
{
	for (uint32_t value = 0; code->code != BPF_RET; code++) {
		if (code->code == (BPF_LD | BPF_W | BPF_ABS))
			memcpy(&value, (const char *)call + code->k, sizeof(value));
		else if (code->code == (BPF_ALU | BPF_AND))
			value &= code->k;
		else if (code->code == (BPF_JMP | BPF_JA))
			code += code->k;
		else if (code->code == (BPF_JMP | BPF_JEQ))
			code += value == code->k ? code->jt : code->jf;
		else if (code->code == (BPF_JMP | BPF_JGT))
			code += value > code->k ? code->jt : code->jf;
		else if (code->code == (BPF_JMP | BPF_JGE))
			code += value >= code->k ? code->jt : code->jf;
		else
			fail_msg("unknown instruction %#x", code->code);
	}
	return code->k;
}

/* Every number up to 1023, and as many on each side of x32's bit and of the end; arguments near the
 * constants. */
static void assert_same_verdicts(struct bytes whole, const struct sock_filter *built, uint32_t abi,
				 struct rng *rng)
{
	static const uint32_t starts[] = { 0, 0x40000000 - 512, 0xf0000 - 512, UINT32_MAX - 1023 };
	const struct sock_filter *code = (const struct sock_filter *)whole.data;

	array_each(start, starts)
		for (uint32_t turn = 0; turn < (*start ? 1024 : 32 * 1024); turn++) {
			struct seccomp_data call = { (int)(*start + turn % 1024), abi };

			array_each(arg, call.args)
				*arg = code[rng_below(rng, whole.len / sizeof(*code))].k |
				       (rng_below(rng, 8) ? 0 : 1ULL << rng_below(rng, 64));
			assert_int_equal(verdict(built, &call), verdict(code, &call));
		}
}

static void built_filters_are_shorter_and_decide_as_libseccomps(void **state)
{
	(void)state;
	const char *abis[] = { NULL, "x86", "arm", "s390" };
	auto_arena struct arena arena = { 0 };
	struct rng rng = rng_seeded(2);

	for (unsigned variant = 0; variant < PROFILE_VARIANTS; variant++) {
		struct oci_seccomp seccomp = seccomp_profile(&arena, variant);
		const struct sock_fprog *built = &built_filters[variant].program;
		struct bytes whole;

		assert_int_equal(filter_compile(&arena, &seccomp, &whole, &(struct err){ 0 }), 0);
		assert_true(built->len * sizeof(*built->filter) < whole.len);
		array_each(abi, abis)
			assert_same_verdicts(whole, built->filter, filter_abi_number(*abi), &rng);
	}
}

static void only_two_requests_are_refused(void **state)
{
	(void)state;
	static const uint32_t refused[] = { TIOCSTI, TIOCLINUX };
	struct rng rng = rng_seeded(1);

	array_each(request, refused) {
		for (unsigned bit = 0; bit < 32; bit++) {
			long high = bit % 2 ? (long)(rng_next(&rng) << 32) : 0;

			assert_int_equal(errno_under(0, SYS_ioctl, -1, high | *request, 0, 0), EPERM);
			assert_int_equal(errno_under(0, SYS_ioctl, -1, high | (*request ^ 1u << bit), 0, 0),
					 EBADF);
		}
	}
}

static void only_five_families_are_allowed(void **state)
{
	(void)state;
	for (long family = 0; family < 64; family++) {
		bool allowed = family == AF_UNIX || family == AF_INET || family == AF_INET6 ||
			       family == AF_NETLINK || family == AF_PACKET;

		assert_int_equal(errno_under(0, SYS_socket, family, -1, 0, 0),
				 allowed ? EINVAL : EAFNOSUPPORT);
		if (!allowed)
			assert_int_equal(errno_under(0, SYS_socket, family | 1L << 32, -1, 0, 0),
					 EAFNOSUPPORT);
	}
}

static void each_variant_differs_only_as_named(void **state)
{
	(void)state;
	for (unsigned v = 0; v < PROFILE_VARIANTS; v++) {
		bool nested = v & PROFILE_NESTED, plain_modes = v & PROFILE_NO_SETUID;

		/* CLONE_SIGHAND without CLONE_VM is invalid. */
		assert_int_equal(errno_under(v, SYS_clone, CLONE_SIGHAND, 0, 0, 0),
				 v & PROFILE_NO_SUBPROCESS ? EPERM : EINVAL);
		assert_int_equal(errno_under(v, SYS_clone, CLONE_THREAD, 0, 0, 0), EINVAL);
		assert_int_equal(errno_under(v, SYS_unshare, CLONE_NEWUSER | 1, 0, 0, 0),
				 nested ? EINVAL : EPERM);
		assert_int_equal(errno_under(v, SYS_setns, -1, 0, 0, 0), nested ? EBADF : EPERM);
		assert_int_equal(errno_under(v, SYS_fchmod, -1, 04755, 0, 0), plain_modes ? EPERM : EBADF);
		assert_int_equal(errno_under(v, SYS_fchmod, -1, 0755, 0, 0), EBADF);
		assert_int_equal(errno_under(v, SYS_openat, -1, (long)"x", O_CREAT, 02755),
				 plain_modes ? ENOSYS : EBADF);
		assert_int_equal(errno_under(v, SYS_openat, -1, (long)"x", O_DIRECTORY, 02755), EBADF);
		assert_int_equal(errno_under(v, SYS_fchown, -1, 0, 0, 0), v & PROFILE_ONE_ID ? 0 : EBADF);
		assert_int_equal(errno_under(v, SYS_socket, AF_VSOCK, -1, 0, 0), EAFNOSUPPORT);
		assert_int_equal(errno_under(v, SYS_socket, AF_INET, -1, 0, 0), EINVAL);
		assert_int_equal(errno_under(v, SYS_clone3, 0, 0, 0, 0), ENOSYS);
		assert_int_equal(errno_under(v, SYS_io_uring_setup, 0, 0, 0, 0), ENOSYS);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(own_profiles_need_no_compile),
		cmocka_unit_test(built_filters_are_shorter_and_decide_as_libseccomps),
		cmocka_unit_test(only_two_requests_are_refused),
		cmocka_unit_test(only_five_families_are_allowed),
		cmocka_unit_test(each_variant_differs_only_as_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
