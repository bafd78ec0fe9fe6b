#include "spec/seccomp/profile.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "spec/seccomp/rules.h"

static const char always[] =
	/* files */
	"access chdir chroot close close_range copy_file_range dup dup2 dup3 faccessat faccessat2 fadvise64 "
	"fallocate fchdir fcntl fdatasync fgetxattr flistxattr flock fremovexattr fsetxattr fstat fstatfs "
	"fsync ftruncate futimesat getcwd getdents getdents64 getxattr inotify_add_watch inotify_init "
	"inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents io_pgetevents io_setup io_submit "
	"lgetxattr link linkat listxattr llistxattr lremovexattr lseek lsetxattr lstat memfd_create mkdir "
	"mkdirat name_to_handle_at newfstatat pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 "
	"read readahead readlink readlinkat readv removexattr rename renameat renameat2 rmdir sendfile "
	"setxattr splice stat statfs statx symlink symlinkat sync sync_file_range syncfs tee truncate umask "
	"unlink unlinkat utime utimensat utimes vmsplice write writev "
	/* memory */
	"brk get_mempolicy madvise map_shadow_stack mbind membarrier mincore mlock mlock2 mlockall mmap "
	"mprotect mremap mseal msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect "
	"remap_file_pages set_mempolicy "
	/* processes, and debuggers among them */
	"arch_prctl capget capset execve execveat exit exit_group futex futex_requeue futex_wait "
	"futex_waitv futex_wake get_robust_list getcpu getegid geteuid getgid getgroups getpgid getpgrp "
	"getpid getppid getpriority getrandom getresgid getresuid getrlimit getrusage getsid gettid getuid "
	"ioprio_get ioprio_set landlock_add_rule landlock_create_ruleset landlock_restrict_self pidfd_open "
	"prctl prlimit64 process_vm_readv process_vm_writev ptrace restart_syscall riscv_flush_icache rseq "
	"sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr sched_getparam "
	"sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr sched_setparam "
	"sched_setscheduler sched_yield seccomp set_robust_list set_tid_address setdomainname setfsgid "
	"setfsuid sethostname setpgid setpriority setrlimit setsid sysinfo times uname wait4 waitid "
	/* signals, time and waiting */
	"alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl epoll_pwait "
	"epoll_pwait2 epoll_wait eventfd eventfd2 getitimer gettimeofday kill nanosleep pause "
	"pidfd_send_signal poll ppoll pselect6 rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo "
	"rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo select setitimer sigaltstack signalfd "
	"signalfd4 tgkill time timer_create timer_delete timer_getoverrun timer_gettime timer_settime "
	"timerfd_create timerfd_gettime timerfd_settime tkill "
	/* sockets and IPC */
	"accept accept4 bind connect getpeername getsockname getsockopt listen mq_getsetattr mq_notify "
	"mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd recvfrom recvmmsg "
	"recvmsg semctl semget semop semtimedop sendmmsg sendmsg sendto setsockopt shmat shmctl shmdt "
	"shmget shutdown "
	/* the kernel guards these as it does ptrace, or they only read */
	"adjtimex cachestat clock_adjtime kcmp pidfd_getfd process_madvise process_mrelease";

/* i386's other names for those. */
static const char always_in_i386[] =
	"_llseek _newselect clock_adjtime64 clock_getres_time64 clock_gettime64 clock_nanosleep_time64 "
	"fadvise64_64 fcntl64 fstat64 fstatat64 fstatfs64 ftruncate64 futex_time64 get_thread_area getegid32 "
	"geteuid32 getgid32 getgroups32 getresgid32 getresuid32 getuid32 io_pgetevents_time64 ipc lstat64 "
	"mmap2 "
	"mq_timedreceive_time64 mq_timedsend_time64 nice ppoll_time64 pselect6_time64 recvmmsg_time64 "
	"rt_sigtimedwait_time64 sched_rr_get_interval_time64 semtimedop_time64 sendfile64 set_thread_area "
	"setfsgid32 setfsuid32 "
	"sigaction signal sigpending sigprocmask sigreturn sigsuspend stat64 statfs64 timer_gettime64 "
	"timer_settime64 timerfd_gettime64 timerfd_settime64 truncate64 ugetrlimit utimensat_time64 waitpid";

/* An ordinary user gets EPERM from these outside too, and programs expect no other answer. */
static const char privileged[] = "acct clock_settime clock_settime64 delete_module finit_module init_module "
				 "reboot settimeofday swapoff swapon syslog";

static const char nesting[] =
	"fsconfig fsmount fsopen fspick mount mount_setattr move_mount open_tree pivot_root "
	"setns umount umount2";

#define NEW_NAMESPACES                                                                                \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | \
	 CLONE_NEWNET)

#ifdef __x86_64__
#define HAS_I386 true
#else
#define HAS_I386 false
#endif

enum {
	NEW_TIME_NAMESPACE = 0x80
};

/*
 * libseccomp has no "masked, not equal", and a rule with no test swallows the others. So the requests that
 * may pass are listed as the prefixes that lead to neither refused one.
 */
static void allow_other_requests(struct filter_rules *to, uint32_t prefix, unsigned known_bits)
{
	uint32_t mask = known_bits ? UINT32_MAX << (32 - known_bits) : 0;

	if ((TIOCSTI & mask) != prefix && (TIOCLINUX & mask) != prefix) {
		filter_rule_if(to, "ioctl", FILTER_ALLOW, arg_masked(1, mask, prefix));
	} else if (known_bits == 32) {
		filter_rule_if(to, "ioctl", EPERM, arg_equal(1, prefix));
	} else {
		allow_other_requests(to, prefix, known_bits + 1);
		allow_other_requests(to, prefix | 1u << (31 - known_bits), known_bits + 1);
	}
}

/* A network namespace confines these families. It does not confine AF_VSOCK. */
static void limit_sockets(struct filter_rules *to)
{
	static const uint32_t families[] = { AF_UNIX, AF_INET, AF_INET6, AF_NETLINK, AF_PACKET };

	for (uint32_t number = 0; number <= AF_PACKET; number++) {
		int outcome = EAFNOSUPPORT;

		array_each(family, families)
			outcome = *family == number ? FILTER_ALLOW : outcome;
		filter_rule_if(to, "socket", outcome, arg_equal(0, number));
	}
	filter_rule_if(to, "socket", EAFNOSUPPORT,
		       (struct oci_syscall_arg){ 0, AF_PACKET, 0, "SCMP_CMP_GT" });
	filter_rule_if(to, "socketpair", FILTER_ALLOW, arg_equal(0, AF_UNIX));
}

/* clone3 keeps its flags where a filter cannot read them. At ENOSYS, libc uses clone. */
static void limit_new_processes(struct filter_rules *to, unsigned variant)
{
	uint64_t thread = variant & PROFILE_NO_SUBPROCESS ? CLONE_THREAD : 0;
	uint64_t namespaces = variant & PROFILE_NESTED ? 0 : NEW_NAMESPACES;

	filter_rule(to, "fork vfork", thread ? EPERM : FILTER_ALLOW);
	filter_rule(to, nesting, namespaces ? EPERM : FILTER_ALLOW);
	if (thread | namespaces)
		filter_rule_if(to, "clone", FILTER_ALLOW, arg_masked(0, thread | namespaces, thread));
	else
		filter_rule(to, "clone", FILTER_ALLOW);
	if (thread)
		filter_rule_if(to, "clone", EPERM, arg_masked(0, thread, 0));
	if (!namespaces) {
		filter_rule(to, "unshare", FILTER_ALLOW);
		return;
	}
	filter_rule_if(to, "unshare", FILTER_ALLOW, arg_masked(0, namespaces | NEW_TIME_NAMESPACE, 0));
	for (uint64_t flag = 1; flag <= namespaces; flag <<= 1)
		if (flag & namespaces)
			filter_rule_if(to, "clone unshare", EPERM, arg_masked(0, flag, flag));
}

/* openat2 keeps its mode where a filter cannot read it. */
static void limit_modes(struct filter_rules *to, bool no_setuid)
{
	static const struct {
		const char *names;
		unsigned mode_at;
		bool has_flags;
	} calls[] = {
		{ "chmod fchmod creat mknod", 1 },
		{ "fchmodat fchmodat2 mknodat", 2 },
		{ "open", 2, true },
		{ "openat", 3, true },
	};

	array_each(call, calls) {
		if (!no_setuid) {
			filter_rule(to, call->names, FILTER_ALLOW);
			continue;
		}
		filter_rule_if(to, call->names, FILTER_ALLOW,
			       arg_masked(call->mode_at, S_ISUID | S_ISGID, 0));
		if (call->has_flags) {
			filter_rule_if(
				to, call->names, FILTER_ALLOW,
				arg_masked(call->mode_at - 1, O_CREAT | (O_TMPFILE & ~O_DIRECTORY), 0));
		} else {
			filter_rule_if(to, call->names, EPERM, arg_masked(call->mode_at, S_ISUID, S_ISUID));
			filter_rule_if(to, call->names, EPERM, arg_masked(call->mode_at, S_ISGID, S_ISGID));
		}
	}
	if (!no_setuid)
		filter_rule(to, "openat2", FILTER_ALLOW);
}

static void limit_id_changes(struct filter_rules *to, const struct oci_user *alias)
{
	static const struct {
		const char *names;
		unsigned id_at;
		bool group;
	} calls[] = {
		{ "setuid setuid32", 0 },
		{ "setgid setgid32", 0, true },
		{ "setreuid setreuid32 setresuid setresuid32", 1 },
		{ "setregid setregid32 setresgid setresgid32", 1, true },
	};

	filter_rule(to, "setgroups setgroups32", alias ? 0 : FILTER_ALLOW);
	array_each(call, calls) {
		if (!alias) {
			filter_rule(to, call->names, FILTER_ALLOW);
			continue;
		}
		struct oci_syscall_arg test = { call->id_at, call->group ? alias->gid : alias->uid, 0,
						"SCMP_CMP_EQ" };

		filter_rule_if(to, call->names, 0, test);
		test.op = "SCMP_CMP_NE";
		filter_rule_if(to, call->names, FILTER_ALLOW, test);
	}
}

/*
 * socketcall keeps the family where a filter cannot read it, and any 64-bit program can call it. libseccomp
 * opens it along with socket, unless a rule with no test stands in the way.
 */
static void add_i386(struct filter_rules *to)
{
	vec_push(to->arena, &to->seccomp.architectures, "SCMP_ARCH_X86");
	filter_rule(to, "socketcall", EPERM);
	filter_rule(to, always_in_i386, FILTER_ALLOW);
}

struct oci_seccomp seccomp_profile_with_alias(struct arena *arena, unsigned variant,
					      const struct oci_user *alias)
{
	struct filter_rules to = filter_begin(arena);

	if (HAS_I386)
		add_i386(&to);
	filter_rule(&to, always, FILTER_ALLOW);
	filter_rule(&to, privileged, EPERM);
	filter_rule(&to, "chown chown32 fchown fchown32 fchownat lchown lchown32",
		    variant & PROFILE_ONE_ID ? 0 : FILTER_ALLOW);
	filter_rule_if(&to, "personality", FILTER_ALLOW,
		       arg_masked(0,
				  UINT32_MAX & ~(uint32_t)(ADDR_NO_RANDOMIZE | ADDR_COMPAT_LAYOUT |
							   ADDR_LIMIT_3GB | UNAME26 | PER_LINUX32),
				  0));
	filter_rule_if(&to, "personality", FILTER_ALLOW, arg_equal(0, UINT32_MAX));
	allow_other_requests(&to, 0, 0);
	limit_id_changes(&to, alias);
	limit_sockets(&to);
	limit_new_processes(&to, variant);
	limit_modes(&to, variant & PROFILE_NO_SETUID);
	return to.seccomp;
}

struct oci_seccomp seccomp_profile(struct arena *arena, unsigned variant)
{
	return seccomp_profile_with_alias(arena, variant, NULL);
}
