/* The OCI runtime config for Linux, as plain data in an arena. An absent string is NULL. */
#pragma once

#include <stdint.h>

#include "base/idmap.h"
#include "base/vec.h"
#include "spec/doc/optional.h"

struct oci_user {
	uint32_t uid, gid;
	struct opt_uint umask;
	VEC(uint32_t) additional_gids;
};

struct oci_capabilities {
	struct strlist bounding, effective, inheritable, permitted, ambient;
};

struct oci_rlimit {
	const char *type;
	uint64_t soft, hard;
};

struct oci_console_size {
	uint32_t height, width;
};

struct oci_process {
	bool terminal;
	struct oci_console_size console_size;
	struct oci_user user;
	struct strlist args, env;
	const char *cwd;
	struct oci_capabilities capabilities;
	VEC(struct oci_rlimit) rlimits;
	bool no_new_privileges;
	const char *apparmor_profile, *selinux_label;
	struct opt_int oom_score_adj;
};

/*
 * Beyond the spec's options, a bind takes crun's "src-nofollow" and "dest-nofollow", which mount a link
 * itself. A first mount on "/" becomes the root. A tmpfs turns read-only once every mount is in place.
 */
struct oci_mount {
	const char *destination, *type, *source;
	struct strlist options;
	struct id_map uid_mappings, gid_mappings;
};

struct oci_mounts VEC_OF(struct oci_mount);

struct oci_hook {
	const char *path;
	struct strlist args, env;
	struct opt_int timeout;
};

struct oci_hook_list VEC_OF(struct oci_hook);

struct oci_hooks {
	struct oci_hook_list prestart, create_runtime, create_container, start_container, poststart, poststop;
};

struct oci_namespace {
	const char *type, *path;
};

struct oci_device {
	const char *type, *path;
	int64_t major, minor;
	struct opt_uint file_mode, uid, gid;
};

struct oci_device_rule {
	bool allow;
	const char *type, *access;
	struct opt_int major, minor;
};

struct oci_memory {
	struct opt_int limit, reservation, swap; /* `swap` counts memory and swap together; -1: no limit */
	struct opt_int kernel_tcp;
	struct opt_uint swappiness;
	struct opt_bool disable_oom_killer;
	bool check_before_update;
};

struct oci_cpu {
	struct opt_uint shares, period, burst, realtime_period;
	struct opt_int quota, realtime_runtime, idle;
	const char *cpus, *mems;
};

struct oci_pids {
	struct opt_int limit;
};

/* A weight or a rate for one block device. */
struct oci_block_device {
	int64_t major, minor;
	uint64_t value;
};

struct oci_block_devices VEC_OF(struct oci_block_device);

struct oci_block_io {
	uint32_t weight;
	struct oci_block_devices weights, read_bps, write_bps, read_iops, write_iops;
};

struct oci_hugepage_limit {
	const char *page_size;
	uint64_t limit;
};

struct oci_resources {
	VEC(struct oci_device_rule) devices;
	struct oci_memory memory;
	struct oci_cpu cpu;
	struct oci_pids pids;
	struct oci_block_io block_io;
	VEC(struct oci_hugepage_limit) hugepage_limits;
	struct pairlist unified;
};

struct oci_syscall_arg {
	uint32_t index;
	uint64_t value, value_two;
	const char *op;
};

struct oci_syscall {
	struct strlist names;
	const char *action;
	struct opt_uint errno_ret;
	VEC(struct oci_syscall_arg) args;
};

/* There is no filter if default_action is NULL. */
struct oci_seccomp {
	const char *default_action;
	struct opt_uint default_errno_ret;
	struct strlist architectures, flags;
	VEC(struct oci_syscall) syscalls;
};

struct oci_linux {
	VEC(struct oci_namespace) namespaces;
	struct id_map uid_mappings, gid_mappings;
	VEC(struct oci_device) devices;
	const char *cgroups_path;
	struct oci_resources resources;
	struct pairlist sysctl;
	struct oci_seccomp seccomp;
	const char *rootfs_propagation, *mount_label;
	struct strlist masked_paths, readonly_paths;
};

struct oci_root {
	const char *path;
	bool readonly;
};

struct oci_config {
	const char *version;
	struct oci_root root;
	struct oci_process process;
	const char *hostname, *domainname;
	struct oci_mounts mounts;
	struct oci_hooks hooks;
	struct pairlist annotations;
	struct oci_linux os; /* "linux", which is a macro in GNU C */
};

#define ANNOTATION_OWN "hedgerow."
/* If "true": every bind source is a canonical path, and the runtime refuses to follow a link in it. */
#define ANNOTATION_CANONICAL_SOURCES "hedgerow.mounts.canonical"
/* If present: of the sockets that were made outside, only the granted ones can be reached. */
#define ANNOTATION_SOCKETS "hedgerow.sockets"
/* Followed by a number: the canonical host path of a granted socket, or of a folder above some. */
#define ANNOTATION_SOCKET_GRANT ANNOTATION_SOCKETS ".allow."
