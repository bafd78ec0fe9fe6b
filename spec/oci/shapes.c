#include "spec/oci/shapes.h"

#include "spec/oci/config.h"

/* clang-format off */
RECORD_LIST(gids, record_u32);

RECORD(user, struct oci_user,
	RECORD_FIELD(struct oci_user, uid, "uid", .required = true),
	RECORD_FIELD(struct oci_user, gid, "gid", .required = true),
	RECORD_FIELD(struct oci_user, umask, "umask"),
	RECORD_NESTED(struct oci_user, additional_gids, "additionalGids", gids));

RECORD(capabilities, struct oci_capabilities,
	RECORD_FIELD(struct oci_capabilities, bounding, "bounding"),
	RECORD_FIELD(struct oci_capabilities, effective, "effective"),
	RECORD_FIELD(struct oci_capabilities, inheritable, "inheritable"),
	RECORD_FIELD(struct oci_capabilities, permitted, "permitted"),
	RECORD_FIELD(struct oci_capabilities, ambient, "ambient"));

RECORD(rlimit, struct oci_rlimit,
	RECORD_FIELD(struct oci_rlimit, type, "type", .required = true),
	RECORD_FIELD(struct oci_rlimit, soft, "soft", .required = true),
	RECORD_FIELD(struct oci_rlimit, hard, "hard", .required = true));
RECORD_LIST(rlimits, rlimit);

RECORD(console_size, struct oci_console_size,
	RECORD_FIELD(struct oci_console_size, height, "height", .always = true),
	RECORD_FIELD(struct oci_console_size, width, "width", .always = true));

RECORD(process, struct oci_process,
	RECORD_FIELD(struct oci_process, terminal, "terminal"),
	RECORD_NESTED(struct oci_process, console_size, "consoleSize", console_size),
	RECORD_NESTED(struct oci_process, user, "user", user, .always = true),
	RECORD_FIELD(struct oci_process, args, "args", .required = true),
	RECORD_FIELD(struct oci_process, env, "env"),
	RECORD_FIELD(struct oci_process, cwd, "cwd", .required = true),
	RECORD_NESTED(struct oci_process, capabilities, "capabilities", capabilities, .always = true),
	RECORD_NESTED(struct oci_process, rlimits, "rlimits", rlimits),
	RECORD_FIELD(struct oci_process, no_new_privileges, "noNewPrivileges"),
	RECORD_FIELD(struct oci_process, apparmor_profile, "apparmorProfile"),
	RECORD_FIELD(struct oci_process, selinux_label, "selinuxLabel"),
	RECORD_FIELD(struct oci_process, oom_score_adj, "oomScoreAdj"),
	RECORD_REFUSE("scheduler"),
	RECORD_REFUSE("ioPriority"),
	RECORD_REFUSE("execCPUAffinity"));

RECORD(id_range, struct id_range,
	RECORD_FIELD(struct id_range, inside, "containerID", .required = true),
	RECORD_FIELD(struct id_range, outside, "hostID", .required = true),
	RECORD_FIELD(struct id_range, count, "size", .required = true));
RECORD_LIST(id_map, id_range);

RECORD(mount, struct oci_mount,
	RECORD_FIELD(struct oci_mount, destination, "destination", .required = true),
	RECORD_FIELD(struct oci_mount, type, "type"),
	RECORD_FIELD(struct oci_mount, source, "source"),
	RECORD_FIELD(struct oci_mount, options, "options"),
	RECORD_NESTED(struct oci_mount, uid_mappings, "uidMappings", id_map),
	RECORD_NESTED(struct oci_mount, gid_mappings, "gidMappings", id_map));
RECORD_LIST(mounts, mount);

RECORD(hook, struct oci_hook,
	RECORD_FIELD(struct oci_hook, path, "path", .required = true),
	RECORD_FIELD(struct oci_hook, args, "args"),
	RECORD_FIELD(struct oci_hook, env, "env"),
	RECORD_FIELD(struct oci_hook, timeout, "timeout"));
RECORD_LIST(hook_list, hook);

RECORD(hooks, struct oci_hooks,
	RECORD_NESTED(struct oci_hooks, prestart, "prestart", hook_list),
	RECORD_NESTED(struct oci_hooks, create_runtime, "createRuntime", hook_list),
	RECORD_NESTED(struct oci_hooks, create_container, "createContainer", hook_list),
	RECORD_NESTED(struct oci_hooks, start_container, "startContainer", hook_list),
	RECORD_NESTED(struct oci_hooks, poststart, "poststart", hook_list),
	RECORD_NESTED(struct oci_hooks, poststop, "poststop", hook_list));

RECORD(namespace, struct oci_namespace,
	RECORD_FIELD(struct oci_namespace, type, "type", .required = true),
	RECORD_FIELD(struct oci_namespace, path, "path"));
RECORD_LIST(namespaces, namespace);

RECORD(device, struct oci_device,
	RECORD_FIELD(struct oci_device, type, "type", .required = true),
	RECORD_FIELD(struct oci_device, path, "path", .required = true),
	RECORD_FIELD(struct oci_device, major, "major", .always = true),
	RECORD_FIELD(struct oci_device, minor, "minor", .always = true),
	RECORD_FIELD(struct oci_device, file_mode, "fileMode"),
	RECORD_FIELD(struct oci_device, uid, "uid"),
	RECORD_FIELD(struct oci_device, gid, "gid"));
RECORD_LIST(devices, device);

RECORD(device_rule, struct oci_device_rule,
	RECORD_FIELD(struct oci_device_rule, allow, "allow", .required = true),
	RECORD_FIELD(struct oci_device_rule, type, "type"),
	RECORD_FIELD(struct oci_device_rule, major, "major"),
	RECORD_FIELD(struct oci_device_rule, minor, "minor"),
	RECORD_FIELD(struct oci_device_rule, access, "access"));
RECORD_LIST(device_rules, device_rule);

RECORD(memory, struct oci_memory,
	RECORD_FIELD(struct oci_memory, limit, "limit"),
	RECORD_FIELD(struct oci_memory, reservation, "reservation"),
	RECORD_FIELD(struct oci_memory, swap, "swap"),
	RECORD_FIELD(struct oci_memory, kernel_tcp, "kernelTCP"),
	RECORD_FIELD(struct oci_memory, swappiness, "swappiness"),
	RECORD_FIELD(struct oci_memory, disable_oom_killer, "disableOOMKiller"),
	RECORD_FIELD(struct oci_memory, check_before_update, "checkBeforeUpdate"),
	RECORD_REFUSE("kernel"));

RECORD(cpu, struct oci_cpu,
	RECORD_FIELD(struct oci_cpu, shares, "shares"),
	RECORD_FIELD(struct oci_cpu, quota, "quota"),
	RECORD_FIELD(struct oci_cpu, burst, "burst"),
	RECORD_FIELD(struct oci_cpu, period, "period"),
	RECORD_FIELD(struct oci_cpu, realtime_runtime, "realtimeRuntime"),
	RECORD_FIELD(struct oci_cpu, realtime_period, "realtimePeriod"),
	RECORD_FIELD(struct oci_cpu, cpus, "cpus"),
	RECORD_FIELD(struct oci_cpu, mems, "mems"),
	RECORD_FIELD(struct oci_cpu, idle, "idle"));

RECORD(pids, struct oci_pids,
	RECORD_FIELD(struct oci_pids, limit, "limit"));

RECORD(block_weight, struct oci_block_device,
	RECORD_FIELD(struct oci_block_device, major, "major", .required = true),
	RECORD_FIELD(struct oci_block_device, minor, "minor", .required = true),
	RECORD_FIELD(struct oci_block_device, value, "weight", .always = true),
	RECORD_REFUSE("leafWeight"));
RECORD_LIST(block_weights, block_weight);

RECORD(block_rate, struct oci_block_device,
	RECORD_FIELD(struct oci_block_device, major, "major", .required = true),
	RECORD_FIELD(struct oci_block_device, minor, "minor", .required = true),
	RECORD_FIELD(struct oci_block_device, value, "rate", .required = true));
RECORD_LIST(block_rates, block_rate);

RECORD(block_io, struct oci_block_io,
	RECORD_FIELD(struct oci_block_io, weight, "weight"),
	RECORD_NESTED(struct oci_block_io, weights, "weightDevice", block_weights),
	RECORD_NESTED(struct oci_block_io, read_bps, "throttleReadBpsDevice", block_rates),
	RECORD_NESTED(struct oci_block_io, write_bps, "throttleWriteBpsDevice", block_rates),
	RECORD_NESTED(struct oci_block_io, read_iops, "throttleReadIOPSDevice", block_rates),
	RECORD_NESTED(struct oci_block_io, write_iops, "throttleWriteIOPSDevice", block_rates),
	RECORD_REFUSE("leafWeight"));

RECORD(hugepage_limit, struct oci_hugepage_limit,
	RECORD_FIELD(struct oci_hugepage_limit, page_size, "pageSize", .required = true),
	RECORD_FIELD(struct oci_hugepage_limit, limit, "limit", .required = true));
RECORD_LIST(hugepage_limits, hugepage_limit);

RECORD(resources, struct oci_resources,
	RECORD_NESTED(struct oci_resources, devices, "devices", device_rules),
	RECORD_NESTED(struct oci_resources, memory, "memory", memory),
	RECORD_NESTED(struct oci_resources, cpu, "cpu", cpu),
	RECORD_NESTED(struct oci_resources, pids, "pids", pids),
	RECORD_NESTED(struct oci_resources, block_io, "blockIO", block_io),
	RECORD_NESTED(struct oci_resources, hugepage_limits, "hugepageLimits", hugepage_limits),
	RECORD_FIELD(struct oci_resources, unified, "unified"),
	RECORD_REFUSE("network"),
	RECORD_REFUSE("rdma"));

RECORD(syscall_arg, struct oci_syscall_arg,
	RECORD_FIELD(struct oci_syscall_arg, index, "index", .required = true),
	RECORD_FIELD(struct oci_syscall_arg, value, "value", .required = true),
	RECORD_FIELD(struct oci_syscall_arg, value_two, "valueTwo"),
	RECORD_FIELD(struct oci_syscall_arg, op, "op", .required = true));
RECORD_LIST(syscall_args, syscall_arg);

RECORD(syscall_rule, struct oci_syscall,
	RECORD_FIELD(struct oci_syscall, names, "names", .required = true),
	RECORD_FIELD(struct oci_syscall, action, "action", .required = true),
	RECORD_FIELD(struct oci_syscall, errno_ret, "errnoRet"),
	RECORD_NESTED(struct oci_syscall, args, "args", syscall_args));
RECORD_LIST(syscall_rules, syscall_rule);

RECORD(seccomp, struct oci_seccomp,
	RECORD_FIELD(struct oci_seccomp, default_action, "defaultAction"),
	RECORD_FIELD(struct oci_seccomp, default_errno_ret, "defaultErrnoRet"),
	RECORD_FIELD(struct oci_seccomp, architectures, "architectures"),
	RECORD_FIELD(struct oci_seccomp, flags, "flags"),
	RECORD_NESTED(struct oci_seccomp, syscalls, "syscalls", syscall_rules),
	RECORD_REFUSE("listenerPath"));

RECORD(os, struct oci_linux,
	RECORD_NESTED(struct oci_linux, namespaces, "namespaces", namespaces),
	RECORD_NESTED(struct oci_linux, uid_mappings, "uidMappings", id_map),
	RECORD_NESTED(struct oci_linux, gid_mappings, "gidMappings", id_map),
	RECORD_NESTED(struct oci_linux, devices, "devices", devices),
	RECORD_FIELD(struct oci_linux, cgroups_path, "cgroupsPath"),
	RECORD_NESTED(struct oci_linux, resources, "resources", resources),
	RECORD_FIELD(struct oci_linux, sysctl, "sysctl"),
	RECORD_NESTED(struct oci_linux, seccomp, "seccomp", seccomp),
	RECORD_FIELD(struct oci_linux, rootfs_propagation, "rootfsPropagation"),
	RECORD_FIELD(struct oci_linux, mount_label, "mountLabel"),
	RECORD_FIELD(struct oci_linux, masked_paths, "maskedPaths"),
	RECORD_FIELD(struct oci_linux, readonly_paths, "readonlyPaths"),
	RECORD_REFUSE("intelRdt"),
	RECORD_REFUSE("memoryPolicy"),
	RECORD_REFUSE("netDevices"),
	RECORD_REFUSE("personality"),
	RECORD_REFUSE("timeOffsets"));

RECORD(root, struct oci_root,
	RECORD_FIELD(struct oci_root, path, "path", .required = true),
	RECORD_FIELD(struct oci_root, readonly, "readonly"));

RECORD(config, struct oci_config,
	RECORD_FIELD(struct oci_config, version, "ociVersion", .required = true),
	RECORD_NESTED(struct oci_config, root, "root", root, .required = true),
	RECORD_NESTED(struct oci_config, process, "process", process, .required = true),
	RECORD_FIELD(struct oci_config, hostname, "hostname"),
	RECORD_FIELD(struct oci_config, domainname, "domainname"),
	RECORD_NESTED(struct oci_config, mounts, "mounts", mounts),
	RECORD_NESTED(struct oci_config, hooks, "hooks", hooks),
	RECORD_FIELD(struct oci_config, annotations, "annotations"),
	RECORD_NESTED(struct oci_config, os, "linux", os),
	RECORD_REFUSE("vm"));

/* clang-format on */

const struct record_shape *const oci_config_shape = &config;
const struct record_shape *const oci_process_shape = &process;
const struct record_shape *const oci_resources_shape = &resources;
