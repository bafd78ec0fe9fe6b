/* AppArmor and SELinux labels, which take effect at the exec. */
#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/sandbox/child.h"

static bool has_module(const struct child *child, const char *probe)
{
	auto_fd int fd = openat(child->host_proc, probe, O_RDONLY | O_CLOEXEC);
	char byte;

	return fd >= 0 && read(fd, &byte, 1) == 1;
}

static int refuse(struct child *child, const char *module, const char *label)
{
	err_msg(child->err, EOPNOTSUPP, "the %s label '%s' cannot be enforced: this host does not run %s",
		module, label, module);
	return err_remedy(child->err, "remove it from the config");
}

int step_labels(struct child *child)
{
	const char *profile = child->process.apparmor_profile, *label = child->process.selinux_label;

	if (profile && *profile && has_module(child, "thread-self/attr/apparmor/current")) {
		if (file_poke(child->host_proc, "thread-self/attr/apparmor/exec",
			      arena_printf(&child->arena, "exec %s", profile), child->err) < 0)
			return err_prefix(child->err, "AppArmor profile '%s'", profile);
	} else if (profile && *profile && !streq(profile, "unconfined")) {
		return refuse(child, "AppArmor", profile);
	}
	if (!label || !*label)
		return 0;
	if (faccessat(child->host_proc, "../sys/fs/selinux/enforce", F_OK, 0) < 0)
		return refuse(child, "SELinux", label);
	if (file_poke(child->host_proc, "thread-self/attr/exec", label, child->err) < 0)
		return err_prefix(child->err, "SELinux label '%s'", label);
	return 0;
}
