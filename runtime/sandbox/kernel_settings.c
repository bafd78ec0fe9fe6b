/* What a namespace holds besides mounts: its loopback, host name and sysctls. */
#include <net/if.h>
#include <sched.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/sandbox/child.h"

int step_loopback(struct child *child)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };

	if (!(child->created & CLONE_NEWNET))
		return 0;
	auto_fd int sock = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (sock < 0 || ioctl(sock, SIOCSIFFLAGS, &request) < 0)
		return err_set(child->err, errno, "bring up the loopback");
	return 0;
}

static bool is_apart(const struct child *child, unsigned flag)
{
	return (child->created | child->joined) & flag;
}

static bool sysctl_is_apart(const struct child *child, const char *path)
{
	static const struct {
		const char *prefix;
		unsigned flag;
	} owners[] = {
		{ "net/", CLONE_NEWNET },
		{ "fs/mqueue/", CLONE_NEWIPC },
		{ "kernel/msg", CLONE_NEWIPC },
		{ "kernel/sem", CLONE_NEWIPC },
		{ "kernel/shm", CLONE_NEWIPC },
		{ "kernel/domainname", CLONE_NEWUTS },
		{ "kernel/hostname", CLONE_NEWUTS },
		{ "user/", CLONE_NEWUSER },
	};

	array_each(owner, owners)
		if (text_after(path, owner->prefix))
			return is_apart(child, owner->flag) && !strstr(path, "..");
	return false;
}

static int set_sysctl(struct child *child, const struct pair *setting)
{
	char *path = arena_strdup(&child->arena, setting->key);

	/* As in sysctl(8): where the first separator is a dot, dots and slashes change places. */
	if (path[strcspn(path, "./")] == '.')
		for (char *at = path; (at = strpbrk(at, "./")); at++)
			*at = *at == '.' ? '/' : '.';
	if (!sysctl_is_apart(child, path))
		return err_msg(child->err, EINVAL,
			       "the sysctl %s would change the host: it is in none of the "
			       "container's own namespaces",
			       setting->key);
	if (file_poke(child->host_proc, arena_printf(&child->arena, "sys/%s", path), setting->value,
		      child->err) < 0)
		return err_prefix(child->err, "sysctl %s", setting->key);
	return 0;
}

static int set_name(struct child *child, const char *what, const char *name, int (*set)(const char *, size_t))
{
	if (!name || !*name)
		return 0;
	if (!is_apart(child, CLONE_NEWUTS))
		return err_msg(child->err, EINVAL, "a %s needs a uts namespace of the container's own", what);
	return set(name, strlen(name)) < 0 ? err_set(child->err, errno, "set the %s to '%s'", what, name) : 0;
}

int step_kernel_settings(struct child *child)
{
	TRY(set_name(child, "host name", child->config->hostname, sethostname));
	TRY(set_name(child, "domain name", child->config->domainname, setdomainname));
	vec_each(setting, &child->config->os.sysctl)
		TRY(set_sysctl(child, setting));
	return 0;
}
