#include "spec/oci/example.h"

static const struct {
	const char *type, *destination, *options, *root_only_option;
} mounts[] = {
	{ "proc", "/proc", "nosuid,noexec,nodev" },
	{ "tmpfs", "/dev", "nosuid,strictatime,mode=755,size=65536k" },
	{ "devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620", "gid=5" },
	{ "tmpfs", "/dev/shm", "nosuid,noexec,nodev,mode=1777,size=65536k" },
	{ "mqueue", "/dev/mqueue", "nosuid,noexec,nodev" },
	{ "sysfs", "/sys", "nosuid,noexec,nodev,ro" },
	{ "cgroup", "/sys/fs/cgroup", "nosuid,noexec,nodev,relatime,ro" },
};

static struct strlist words(struct arena *arena, const char *text)
{
	return strlist_split(arena, text, ' ');
}

static struct oci_process shell(struct arena *arena)
{
	struct strlist capabilities = words(arena, "CAP_AUDIT_WRITE CAP_KILL CAP_NET_BIND_SERVICE");
	struct oci_process process = {
		.terminal = true,
		.args = words(arena, "sh"),
		.env = words(arena,
			     "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin TERM=xterm"),
		.cwd = "/",
		.capabilities = { .bounding = capabilities,
				  .effective = capabilities,
				  .permitted = capabilities },
		.no_new_privileges = true,
	};

	vec_push(arena, &process.rlimits, { "RLIMIT_NOFILE", 1024, 1024 });
	return process;
}

struct oci_config oci_example(struct arena *arena, const struct oci_user *rootless_as)
{
	struct oci_config config = { .root = { "rootfs", true },
				     .process = shell(arena),
				     .hostname = "hedgerow" };
	struct strlist namespaces = words(arena, "pid network ipc uts mount cgroup");

	array_each(mount, mounts) {
		struct strlist options = strlist_split(arena, mount->options, ',');

		if (mount->root_only_option && !rootless_as)
			vec_push(arena, &options, mount->root_only_option);
		vec_push(arena, &config.mounts, { mount->destination, mount->type, mount->type, options });
	}
	vec_each(type, &namespaces)
		vec_push(arena, &config.os.namespaces, { *type });
	config.os.masked_paths =
		words(arena, "/proc/acpi /proc/asound /proc/kcore /proc/keys /proc/latency_stats "
			     "/proc/timer_list /proc/timer_stats /proc/sched_debug /proc/scsi "
			     "/sys/firmware /sys/devices/virtual/powercap");
	config.os.readonly_paths = words(arena, "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger");
	if (!rootless_as) {
		vec_push(arena, &config.os.resources.devices, { .allow = false, .access = "rwm" });
		return config;
	}
	vec_push(arena, &config.os.namespaces, { "user" });
	vec_push(arena, &config.os.uid_mappings, { 0, rootless_as->uid, 1 });
	vec_push(arena, &config.os.gid_mappings, { 0, rootless_as->gid, 1 });
	return config;
}
