/*
 * floor MOUNTS COMMAND...
 * Only the kernel's part of a start: a sandbox's namespaces, MOUNTS mounts, and a veth pair to a gateway that
 * is made meanwhile. It protects nothing. As hedgerow does, it returns before the namespaces are taken down.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(call)                           \
	do {                                 \
		if ((call) < 0)              \
			err(1, "%s", #call); \
	} while (0)

/* An attribute that holds all that follows it in the request. */
#define REST(member, type) .member = { sizeof(request) - offsetof(typeof(request), member), type }

static void link_to_gateway(void)
{
	struct {
		struct nlmsghdr head;
		struct ifinfomsg link;
		struct rtattr info, kind;
		char veth[8];
		struct rtattr data, peer;
		struct ifinfomsg peer_link;
		struct rtattr place;
		int pid;
	} request = { { sizeof(request), RTM_NEWLINK, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK },
		      REST(info, IFLA_LINKINFO),
		      .kind = { RTA_LENGTH(8), IFLA_INFO_KIND },
		      .veth = "veth",
		      REST(data, IFLA_INFO_DATA),
		      REST(peer, VETH_INFO_PEER),
		      REST(place, IFLA_NET_NS_PID),
		      .pid = 1 };
	struct {
		struct nlmsghdr head;
		struct nlmsgerr result;
	} answer;
	int netlink;

	MUST(unshare(CLONE_NEWNET));
	MUST(netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
	MUST(send(netlink, &request, sizeof(request), 0));
	MUST(recv(netlink, &answer, sizeof(answer), 0));
	MUST(answer.result.error);
}

static void map_id(const char *file, const char *format, unsigned id)
{
	int fd = open(file, O_WRONLY | O_CLOEXEC);

	MUST(dprintf(fd, format, id));
	close(fd);
}

static void build_root(int mounts)
{
	static const char *const kernels[] = { "proc", "sysfs", "devpts", "mqueue", "tmpfs" };
	char name[16];

	MUST(mount("tmpfs", "/tmp", "tmpfs", 0, NULL));
	MUST(chdir("/tmp"));
	for (int i = 0; i < mounts; i++) {
		snprintf(name, sizeof(name), i ? "%d" : "usr", i);
		MUST(mkdir(name, 0755));
		if (i >= 1 && i <= 5)
			MUST(mount("none", name, kernels[i - 1], i == 2 ? MS_RDONLY : 0, NULL));
		else
			MUST(mount("/usr", name, NULL, MS_BIND | MS_REC, NULL));
	}
	MUST(symlink("usr/bin", "bin") | symlink("usr/lib", "lib") | symlink("usr/lib64", "lib64"));
	MUST(syscall(SYS_pivot_root, ".", "."));
	MUST(umount2(".", MNT_DETACH));
}

static char run_inside(char **argv, int linked[2])
{
	int status;

	if (fork() == 0) {
		link_to_gateway();
		MUST(write(linked[1], "", 1));
		pause();
	}
	close(linked[1]);
	build_root(atoi(argv[1]));
	if (read(linked[0], &status, 1) != 1)
		return 1;
	return posix_spawn(NULL, argv[2], NULL, NULL, argv + 2, environ) || wait(&status) < 0 || status;
}

int main(int argc, char **argv)
{
	unsigned uid = geteuid(), gid = getegid();
	int ended[2], linked[2];
	char failed = 1;
	long pid;

	if (argc < 3)
		errx(2, "usage: floor MOUNTS COMMAND...");
	MUST(pipe2(ended, O_CLOEXEC));
	MUST(pid = syscall(SYS_clone,
			   CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
				   CLONE_NEWNET | CLONE_NEWCGROUP | SIGCHLD,
			   0, 0, 0, 0));
	if (pid) {
		close(ended[1]);
		return read(ended[0], &failed, 1) != 1 || failed;
	}
	map_id("/proc/self/uid_map", "0 %u 1", uid);
	map_id("/proc/self/setgroups", "deny", 0);
	map_id("/proc/self/gid_map", "0 %u 1", gid);
	MUST(pipe2(linked, O_CLOEXEC));
	failed = run_inside(argv, linked);
	return write(ended[1], &failed, 1) != 1;
}
