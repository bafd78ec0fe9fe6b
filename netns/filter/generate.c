/* Prints the forwarder's or the inspector's seccomp filter as C. Any other call gives ENOSYS, and any other
 * ABI is killed. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define IS(index, value)                                     \
	{                                                    \
		index, SCMP_CMP_MASKED_EQ, 0xffffffff, value \
	}
#define LACKS(index, bits)                         \
	{                                          \
		index, SCMP_CMP_MASKED_EQ, bits, 0 \
	}
#define STREAM (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

/* clang-format off */
static const struct call {
	const char *name;
	unsigned count;
	struct scmp_arg_cmp arguments[3];
} forwarder_calls[] = {
	{ "epoll_wait" }, { "epoll_pwait" }, { "epoll_ctl" }, { "sched_yield" },
	{ "recv" }, { "recvfrom" }, { "recvmsg" }, { "send" }, { "sendto" }, { "sendmsg" },
	{ "splice" }, { "pipe2" }, { "write" }, { "close" }, { "dup" },
	{ "accept4" }, { "connect" }, { "shutdown" }, { "getsockname" }, { "getsockopt" }, { "setsockopt" },
	{ "socket", 3, { IS(0, AF_INET), IS(1, STREAM), IS(2, 0) } },
	{ "socket", 3, { IS(0, AF_INET6), IS(1, STREAM), IS(2, 0) } },
	{ "socketpair", 2, { IS(0, AF_UNIX), IS(1, STREAM) } },
	{ "fcntl", 1, { IS(1, F_SETPIPE_SZ) } },
	{ "fcntl64", 1, { IS(1, F_SETPIPE_SZ) } },
	{ "ioctl", 1, { IS(1, SIOCOUTQNSD) } },
	{ "mmap", 1, { LACKS(2, PROT_EXEC) } },
	{ "mmap2", 1, { LACKS(2, PROT_EXEC) } },
	{ "mprotect", 1, { LACKS(2, PROT_EXEC) } },
	{ "brk" }, { "munmap" }, { "mremap" }, { "madvise" },
	{ "clock_gettime" }, { "clock_gettime64" }, { "restart_syscall" }, { "exit_group" },
	{ "sigaltstack" }, /* ASan asks before a call that does not return */
	{ 0 },
};

/* It opens no file and makes no socket: it has only the descriptors that it is handed. */
static const struct call inspector_calls[] = {
	{ "read" }, { "write" }, { "recv" }, { "recvfrom" }, { "recvmsg" }, { "sendmsg" },
	{ "poll" }, { "ppoll" }, { "ppoll_time64" }, { "shutdown" }, { "close" },
	{ "clone", 1, { { 0, SCMP_CMP_MASKED_EQ, CLONE_THREAD | CLONE_NEWNET | CLONE_NEWNS, CLONE_THREAD } } },
	{ "futex" }, { "futex_time64" }, { "set_robust_list" }, { "rseq" }, { "rt_sigprocmask" }, { "exit" },
	{ "getrandom" }, { "getpid" }, { "gettid" }, { "sched_yield" }, { "sched_getaffinity" },
	{ "mmap", 1, { LACKS(2, PROT_EXEC) } },
	{ "mmap2", 1, { LACKS(2, PROT_EXEC) } },
	{ "mprotect", 1, { LACKS(2, PROT_EXEC) } },
	{ "brk" }, { "munmap" }, { "mremap" }, { "madvise" }, { "sigaltstack" },
	{ "clock_gettime" }, { "clock_gettime64" }, { "gettimeofday" }, { "time" },
	{ "restart_syscall" }, { "exit_group" },
	{ 0 },
};
/* clang-format on */

static int compile(const struct call *calls, int out)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int r = filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) : -ENOMEM;

	for (const struct call *call = calls; !r && call->name; call++)
		r = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(call->name),
					   call->count, call->arguments);
	if (!r)
		r = seccomp_export_bpf(filter, out);
	seccomp_release(filter);
	return r;
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "forwarder";
	const struct call *calls = strcmp(name, "inspector") == 0 ? inspector_calls : forwarder_calls;
	int program = memfd_create("filter", 0);
	struct sock_filter step;

	if (program < 0 || compile(calls, program) < 0 || lseek(program, 0, SEEK_SET) < 0) {
		fprintf(stderr, "cannot compile the %s's seccomp filter\n", name);
		return 1;
	}
	puts("#include \"netns/filter/filter.h\"\n\nstatic struct sock_filter steps[] = {");
	while (read(program, &step, sizeof(step)) == sizeof(step))
		printf("\t{ %u, %u, %u, %uu },\n", step.code, step.jt, step.jf, step.k);
	printf("};\n\nconst struct sock_fprog %s_filter = { sizeof(steps) / sizeof(*steps), steps };\n",
	       name);
	return fflush(stdout) != 0;
}
