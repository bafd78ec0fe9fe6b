/* Preloaded, this makes the kernel seem to lack the feature that LACKS names. The refusals are the kernel's
 * own. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool lacks_veth;

static void answer_call(unsigned number, unsigned error)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(code[0]), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
		abort();
}

__attribute__((constructor)) static void begin(void)
{
	const char *lacks = getenv("LACKS");

	lacks_veth = lacks && strcmp(lacks, "veth") == 0;
	/* Under AppArmor's restriction a user namespace is created, but gives no right to mount. */
	if (lacks && strcmp(lacks, "mount") == 0)
		answer_call(SYS_mount, EACCES);
	if (lacks && strcmp(lacks, "read-only") == 0)
		answer_call(SYS_mount_setattr, 0);
	if (lacks && strcmp(lacks, "landlock") == 0)
		answer_call(SYS_landlock_create_ruleset, ENOSYS);
}

/* Asks for a kind of link that no kernel has. */
ssize_t sendto(int fd, const void *bytes, size_t len, int flags, __CONST_SOCKADDR_ARG to, socklen_t to_len)
{
	char *kind = lacks_veth ? memmem(bytes, len, "veth", 4) : NULL;

	if (kind)
		kind[0] = 'x';
	return syscall(SYS_sendto, fd, bytes, len, flags, to.__sockaddr__, to_len);
}
