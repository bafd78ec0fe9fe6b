/* Prints the seccomp filter of one of the network's processes as C. */
#include <fcntl.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/text.h"
#include "spec/seccomp/compile.h"
#include "spec/seccomp/rules.h"

enum {
	STREAM = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC
};

/* ASan asks for sigaltstack before a call that does not return. */
static void allow_common(struct filter_rules *to)
{
	filter_rule(
		to,
		"recv recvfrom recvmsg sendmsg write shutdown close sched_yield brk munmap mremap madvise "
		"sigaltstack clock_gettime clock_gettime64 restart_syscall exit_group",
		FILTER_ALLOW);
	filter_rule_if(to, "mmap mmap2 mprotect", FILTER_ALLOW, arg_masked(2, PROT_EXEC, 0));
}

static void allow_stream(struct filter_rules *to, const char *call, uint32_t family)
{
	filter_rule_if(to, call, FILTER_ALLOW, arg_equal(0, family));
	filter_and(to, arg_equal(1, STREAM));
	filter_and(to, arg_equal(2, 0));
}

static void allow_forwarder(struct filter_rules *to)
{
	filter_rule(
		to,
		"epoll_wait epoll_pwait epoll_ctl send sendto splice pipe2 dup accept4 connect getsockname "
		"getsockopt setsockopt recvmmsg recvmmsg_time64",
		FILTER_ALLOW);
	allow_stream(to, "socket", AF_INET);
	allow_stream(to, "socket", AF_INET6);
	allow_stream(to, "socketpair", AF_UNIX);
	filter_rule_if(to, "fcntl fcntl64", FILTER_ALLOW, arg_equal(1, F_SETPIPE_SZ));
	filter_rule_if(to, "ioctl", FILTER_ALLOW, arg_equal(1, SIOCOUTQNSD));
}

/* With no netlink socket, no ioctl and only these options, CAP_NET_ADMIN can change nothing of the network.
 */
static void allow_socket_maker(struct filter_rules *to)
{
	static const uint32_t options[][2] = {
		{ SOL_SOCKET, SO_ATTACH_FILTER },
		{ SOL_SOCKET, SO_OOBINLINE },
		{ SOL_SOCKET, SO_RCVBUF },
		{ SOL_SOCKET, SO_REUSEADDR },
		{ IPPROTO_TCP, TCP_NODELAY },
		{ IPPROTO_IPV6, IPV6_V6ONLY },
		{ SOL_PACKET, PACKET_IGNORE_OUTGOING },
	};

	filter_rule(to, "bind listen capset", FILTER_ALLOW);
	allow_stream(to, "socket", AF_INET);
	allow_stream(to, "socket", AF_INET6);
	for (size_t at = 0; at < ARRAY_LEN(options); at++) {
		filter_rule_if(to, "setsockopt", FILTER_ALLOW, arg_equal(1, options[at][0]));
		filter_and(to, arg_equal(2, options[at][1]));
	}
	filter_rule_if(to, "prctl", FILTER_ALLOW, arg_equal(0, PR_SET_NO_NEW_PRIVS));
	filter_rule_if(to, "prctl", FILTER_ALLOW, arg_equal(0, PR_SET_DUMPABLE));
}

/* It opens no file and makes no socket: it has only the descriptors that it is handed. */
static void allow_interceptor(struct filter_rules *to)
{
	filter_rule(
		to,
		"read poll ppoll ppoll_time64 futex futex_time64 set_robust_list rseq rt_sigprocmask exit "
		"getrandom getpid gettid sched_getaffinity gettimeofday time",
		FILTER_ALLOW);
	filter_rule(to, "pread64 pwrite64 fdatasync flock", FILTER_ALLOW); /* for the logins' stores */
	filter_rule_if(to, "clone", FILTER_ALLOW,
		       arg_masked(0, CLONE_THREAD | CLONE_NEWNET | CLONE_NEWNS, CLONE_THREAD));
}

int main(int argc, char **argv)
{
	auto_arena struct arena arena = { 0 };
	const char *name = argc > 1 ? argv[1] : "forwarder";
	struct filter_rules rules = filter_begin(&arena);
	struct err err = { 0 };

	allow_common(&rules);
	(streq(name, "interceptor")    ? allow_interceptor
	 : streq(name, "socket_maker") ? allow_socket_maker
				       : allow_forwarder)(&rules);
	printf("#include \"netns/confine/filter.h\"\n\nconst struct sock_fprog %s_filter = ", name);
	if (filter_print(&rules.seccomp, &err) < 0)
		return err_report(&err);
	puts(";");
	return fflush(stdout) != 0;
}
