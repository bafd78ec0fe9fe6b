#include "runtime/sandbox/lookups.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/vec.h"

/* Newer than the oldest headers that we build with. */
#define WAIT_KILLABLE_RECV (1UL << 5)
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

/* Arguments count from 1, so that 0 is none. */
static const struct call {
	unsigned number;
	enum lookup_aim aim;
	unsigned dir, path, open_flags, at_flags;
	bool stops_at_link;
} calls[] = {
	{ SYS_openat, AIM_READ, 1, 2, .open_flags = 3 },
	{ SYS_openat2, AIM_READ, 1, 2, .open_flags = 3 },
	{ SYS_newfstatat, AIM_PROBE, 1, 2, .at_flags = 4 },
	{ SYS_statx, AIM_PROBE, 1, 2, .at_flags = 3 },
	{ SYS_faccessat, AIM_PROBE, 1, 2 },
	{ SYS_faccessat2, AIM_PROBE, 1, 2, .at_flags = 4 },
	{ SYS_readlinkat, AIM_PROBE, 1, 2, .stops_at_link = true },
	{ SYS_statfs, AIM_PROBE, 0, 1 },
	{ SYS_chdir, AIM_PROBE, 0, 1 },
	{ SYS_execve, AIM_RUN, 0, 1 },
	{ SYS_execveat, AIM_RUN, 1, 2 },
	{ SYS_mkdirat, AIM_WRITE, 1, 2, .stops_at_link = true },
	{ SYS_symlinkat, AIM_WRITE, 2, 3, .stops_at_link = true },
	{ SYS_linkat, AIM_WRITE, 3, 4, .stops_at_link = true },
	{ SYS_renameat2, AIM_WRITE, 3, 4, .stops_at_link = true },
	{ SYS_connect, AIM_CONNECT, 0, 2 },
#ifdef SYS_renameat
	{ SYS_renameat, AIM_WRITE, 3, 4, .stops_at_link = true },
#endif
#ifdef SYS_open
	{ SYS_open, AIM_READ, 0, 1, .open_flags = 2 },
	{ SYS_stat, AIM_PROBE, 0, 1 },
	{ SYS_lstat, AIM_PROBE, 0, 1, .stops_at_link = true },
	{ SYS_access, AIM_PROBE, 0, 1 },
	{ SYS_readlink, AIM_PROBE, 0, 1, .stops_at_link = true },
	{ SYS_creat, AIM_WRITE, 0, 1 },
	{ SYS_mkdir, AIM_WRITE, 0, 1, .stops_at_link = true },
	{ SYS_symlink, AIM_WRITE, 0, 2, .stops_at_link = true },
	{ SYS_link, AIM_WRITE, 0, 2, .stops_at_link = true },
	{ SYS_rename, AIM_WRITE, 0, 2, .stops_at_link = true },
#endif
};

/* The sandbox's own filter still decides: its refusals outrank a notification. */
static int listen_to_calls(unsigned long flags)
{
	struct sock_filter code[ARRAY_LEN(calls) + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[ARRAY_LEN(calls) + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};

	for (size_t i = 0; i < ARRAY_LEN(calls); i++)
		code[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number,
							   (uint8_t)(ARRAY_LEN(calls) - i), 0);
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | flags,
			    &(struct sock_fprog){ ARRAY_LEN(code), code });
}

int lookups_offer(int channel, struct err *err)
{
	/* From Linux 5.19, a signal need not interrupt a call that is being looked at. */
	auto_fd int listener = listen_to_calls(WAIT_KILLABLE_RECV);

	if (listener < 0 && errno == EINVAL)
		listener = listen_to_calls(0);
	int code = listener < 0 ? errno : 0;

	return msg_tell(channel, "the observer of paths", LOOKUPS_LISTENER, &code, sizeof(code), listener,
			err);
}

void lookups_hurry(int listener)
{
	ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP);
}

/* The kernel reads up to the first page that is not mapped. */
static size_t peek(struct lookup *lookup, uint64_t address, void *into, size_t size)
{
	struct iovec theirs = { (void *)(uintptr_t)address, size }; /* NOLINT(performance-no-int-to-ptr) */
	ssize_t len = process_vm_readv(lookup->pid, &(struct iovec){ into, size }, 1, &theirs, 1, 0);

	lookup->unreadable |= len < 0 && errno != EFAULT && errno != ESRCH;
	return len < 0 ? 0 : (size_t)len;
}

static void read_address(struct lookup *lookup, uint64_t at, size_t size)
{
	struct sockaddr_un address = { 0 };

	peek(lookup, at, &address, MIN(size, sizeof(address)));
	if (address.sun_family == AF_UNIX)
		*(char *)mempcpy(lookup->path, address.sun_path, sizeof(address.sun_path)) = '\0';
}

static void read_open_flags(struct lookup *lookup, const struct call *call, uint64_t flags)
{
	if (call->number == SYS_openat2)
		peek(lookup, flags, &flags, sizeof(flags));
	lookup->follows = !(flags & O_NOFOLLOW);
	if (flags & O_PATH)
		lookup->aim = AIM_PROBE;
	else if (flags & (O_WRONLY | O_CREAT))
		lookup->aim = AIM_WRITE;
}

static void read_call(struct lookup *lookup, const struct call *call, const __u64 *args)
{
	lookup->aim = call->aim;
	lookup->dir = call->dir ? (int)args[call->dir - 1] : AT_FDCWD;
	lookup->follows =
		!call->stops_at_link && !(call->at_flags && args[call->at_flags - 1] & AT_SYMLINK_NOFOLLOW);
	if (call->open_flags)
		read_open_flags(lookup, call, args[call->open_flags - 1]);
	if (call->aim == AIM_CONNECT)
		read_address(lookup, args[call->path - 1], (socklen_t)args[call->path]);
	else if (!memchr(lookup->path, '\0', peek(lookup, args[call->path - 1], lookup->path, PATH_MAX)))
		lookup->path[0] = '\0';
}

int lookups_next(int listener, struct lookup *lookup)
{
	struct seccomp_notif notice = { 0 };

	if (TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice)) < 0)
		return -errno;
	*lookup = (struct lookup){ notice.id, (pid_t)notice.pid };
	array_each(call, calls)
		if (call->number == (unsigned)notice.data.nr)
			read_call(lookup, call, notice.data.args);
	return 0;
}

/* It fails only if the caller is gone. */
void lookups_continue(int listener, const struct lookup *lookup)
{
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
	      &(struct seccomp_notif_resp){ .id = lookup->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
}
