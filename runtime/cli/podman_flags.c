/* The flags of podman's run: those that hedgerow honours, and the rest, which it refuses by name. */
#include "runtime/cli/request_flags.h"
#include "spec/image/capabilities.h"
#include "spec/request/flag_values.h"

static int name_flag(const struct flag_use *use, int result)
{
	return result < 0 ? err_prefix(use->err, "--%s %s", use->flag->name, use->value) : 0;
}

#define VOLUME_SETTER(kind)                                                               \
	static int set_##kind(const struct flag_use *use)                                 \
	{                                                                                 \
		return volume_parse_##kind(use->arena, use->value, use->field, use->err); \
	}

#define VALUE_SETTER(kind)                                                                                \
	static int set_##kind(const struct flag_use *use)                                                 \
	{                                                                                                 \
		return name_flag(use, podman_parse_##kind(use->arena, use->value, use->field, use->err)); \
	}

VOLUME_SETTER(bind)
VOLUME_SETTER(device)
VOLUME_SETTER(mount)
VOLUME_SETTER(tmpfs)
VALUE_SETTER(entrypoint)
VALUE_SETTER(network)
VALUE_SETTER(pull)
VALUE_SETTER(rootfs)
VALUE_SETTER(security)
VALUE_SETTER(ulimit)
VALUE_SETTER(userns)

static int set_capabilities(const struct flag_use *use)
{
	return name_flag(use, capabilities_parse(use->arena, use->value, use->field, use->err));
}

static int set_comma_list(const struct flag_use *use)
{
	struct strlist items = strlist_split(use->arena, use->value, ',');

	strlist_extend(use->arena, use->field, &items);
	return 0;
}

static int refuse(const struct flag_use *use)
{
	const struct flag *flag = use->flag;

	err_msg(use->err, ENOTSUP, "podman's --%s%s is not supported", flag->name,
		flag->letter ? arena_printf(use->arena, " (-%c)", flag->letter) : "");
	return err_remedy(use->err, "%s",
			  flag->data ?: "leave it out, or run podman with --runtime hedgerow-oci");
}

#define OPTIONS offsetof(struct request_options, request.podman)
#define FIELD(name) offsetof(struct request_options, request.podman.name)
/* The empty value name takes "--flag=VALUE" as well as "--flag VALUE". */
#define REFUSED_FOR(name, letter, remedy)                  \
	{                                                  \
		name, letter, "", refuse, .data = (remedy) \
	}
#define REFUSED(name) REFUSED_FOR(name, 0, NULL)

const struct flag podman_flags[] = {
	{ "rm", 0, NULL, flag_bool, FIELD(remove), "remove the container when it ends" },
	{ "detach", 'd', NULL, flag_bool, FIELD(detach), "run in the background, and print the id" },
	{ "interactive", 'i', NULL, flag_bool, FIELD(interactive),
	  "give an image's command our standard input" },
	{ "tty", 't', NULL, flag_bool, FIELD(tty), "give the command a terminal" },
	{ "name", 0, "NAME", flag_string, FIELD(name), "name the container" },
	{ "cidfile", 0, "FILE", flag_string, FIELD(cidfile), "write the container's id to a file" },
	{ "label", 'l', "KEY=VALUE", flag_pairs, FIELD(labels), "label the container" },
	{ "annotation", 0, "KEY=VALUE", flag_pairs, FIELD(annotations), "annotate the OCI config" },
	{ "env", 'e', "NAME[=VALUE]", flag_strings, FIELD(env), "set a variable, or pass the host's" },
	{ "env-file", 0, "FILE", flag_strings, FIELD(env_files), "read variables from a file" },
	{ "volume", 'v', "HOST:PATH[:ro]", set_bind, FIELD(volumes), "mount a host file or folder" },
	{ "mount", 0, "type=TYPE,...", set_mount, FIELD(volumes), "mount a bind or a tmpfs" },
	{ "tmpfs", 0, "PATH[:OPTIONS]", set_tmpfs, FIELD(volumes), "mount a tmpfs" },
	{ "device", 0, "HOST[:PATH]", set_device, FIELD(volumes), "add a host device" },
	{ "workdir", 'w', "PATH", flag_string, FIELD(workdir), "the command's working directory" },
	{ "user", 'u', "USER[:GROUP]", flag_string, FIELD(user), "the user inside an image" },
	{ "userns", 0, "keep-id", set_userns, OPTIONS, "keep your own ids inside an image" },
	{ "entrypoint", 0, "PROGRAM", set_entrypoint, OPTIONS,
	  "replace the image's entrypoint; may be a JSON list" },
	{ "hostname", 'h', "NAME", flag_string, FIELD(hostname), "the host name inside" },
	{ "read-only", 0, NULL, flag_bool, FIELD(read_only), "make the image's files read-only" },
	{ "rootfs", 0, "FOLDER[:O]", set_rootfs, OPTIONS,
	  "use a folder as the image; :O leaves it unchanged" },
	{ "pull", 0, "WHEN", set_pull, OPTIONS, "missing (default), always, never or newer" },
	{ "init", 0, NULL, flag_bool, FIELD(init), "run a pid 1 that forwards signals and reaps" },
	{ "network", 0, "none|host", set_network, OPTIONS, "no network, or the host's without any rule" },
	{ "net", 0, "none|host", set_network, OPTIONS },
	{ "publish", 'p', "[IP:]HOST:PORT", flag_policy_key, 0, "publish a port, on the loopback by default",
	  "network.publish" },
	{ "add-host", 0, "NAME:ADDRESS", set_comma_list, FIELD(add_hosts), "give a name an address" },
	{ "cap-add", 0, "NAME", set_capabilities, FIELD(cap_add), "add a capability inside an image" },
	{ "cap-drop", 0, "NAME", set_capabilities, FIELD(cap_drop), "drop a capability, or ALL" },
	{ "security-opt", 0, "OPTION", set_security, OPTIONS,
	  "no-new-privileges, seccomp, apparmor, mask or unmask" },
	{ "ulimit", 0, "NAME=SOFT[:HARD]", set_ulimit, OPTIONS, "set a resource limit" },
	{ "memory", 'm', "SIZE", flag_policy_key, 0, "limit memory", "limits.memory" },
	{ "cpus", 0, "NUMBER", flag_policy_key, 0, "limit processor time", "limits.cpus" },
	{ "pids-limit", 0, "NUMBER", flag_policy_key, 0, "limit processes and threads", "limits.pids" },
	{ "timeout", 0, "SECONDS", flag_policy_key, 0, "end the command after this long", "limits.timeout" },

	REFUSED_FOR("attach", 'a', NULL),
	REFUSED_FOR("authfile", 0, "give it to 'hedgerow pull'"),
	REFUSED_FOR("cpu-shares", 'c', NULL),
	REFUSED_FOR("dns", 0, "names are resolved with the host's resolver; --add-host adds one"),
	REFUSED_FOR("env-host", 0, "set env.inherit in a policy"),
	REFUSED_FOR("expose", 0, "publish a port with -p"),
	REFUSED_FOR("gpus", 0, "use --device"),
	REFUSED_FOR("platform", 0, "pull the image with 'hedgerow pull --platform'"),
	REFUSED_FOR("privileged", 0, "grant what is needed with --cap-add, --device or --nested"),
	REFUSED_FOR("publish-all", 'P', "name each port with -p"),
	REFUSED_FOR("replace", 0, "run 'hedgerow rm -f NAME' first"),
	REFUSED_FOR("restart", 0, "use a systemd unit's Restart="),
	REFUSED_FOR("secret", 0, "use a policy's credentials"),
	REFUSED_FOR("shm-size", 0, "use --tmpfs /dev/shm:size=SIZE"),
	REFUSED_FOR("tls-verify", 0, "give it to 'hedgerow pull'"),
	REFUSED_FOR("tz", 0, "use -e TZ=ZONE"),
	REFUSED_FOR("unsetenv", 0, "use a policy's env.deny"),
	/* clang-format off */
	REFUSED("arch"), REFUSED("blkio-weight"), REFUSED("blkio-weight-device"), REFUSED("cert-dir"),
	REFUSED("cgroup-conf"), REFUSED("cgroup-parent"), REFUSED("cgroupns"), REFUSED("cgroups"),
	REFUSED("chrootdirs"), REFUSED("conmon-pidfile"), REFUSED("cpu-period"), REFUSED("cpu-quota"),
	REFUSED("cpu-rt-period"), REFUSED("cpu-rt-runtime"), REFUSED("cpuset-cpus"), REFUSED("cpuset-mems"),
	REFUSED("creds"), REFUSED("decryption-key"), REFUSED("detach-keys"), REFUSED("device-cgroup-rule"),
	REFUSED("device-read-bps"), REFUSED("device-read-iops"), REFUSED("device-write-bps"),
	REFUSED("device-write-iops"), REFUSED("disable-content-trust"), REFUSED("dns-option"),
	REFUSED("dns-search"), REFUSED("env-merge"), REFUSED("gidmap"), REFUSED("group-add"),
	REFUSED("group-entry"), REFUSED("health-cmd"), REFUSED("health-interval"),
	REFUSED("health-log-destination"), REFUSED("health-max-log-count"), REFUSED("health-max-log-size"),
	REFUSED("health-on-failure"), REFUSED("health-retries"), REFUSED("health-start-period"),
	REFUSED("health-startup-cmd"), REFUSED("health-startup-interval"), REFUSED("health-startup-retries"),
	REFUSED("health-startup-success"), REFUSED("health-startup-timeout"), REFUSED("health-timeout"),
	REFUSED("hosts-file"), REFUSED("hostuser"), REFUSED("http-proxy"), REFUSED("image-volume"),
	REFUSED("init-path"), REFUSED("ip"), REFUSED("ip6"), REFUSED("ipc"), REFUSED("label-file"),
	REFUSED("log-driver"), REFUSED("log-opt"), REFUSED("mac-address"), REFUSED("memory-reservation"),
	REFUSED("memory-swap"), REFUSED("memory-swappiness"), REFUSED("network-alias"),
	REFUSED("no-healthcheck"), REFUSED("no-hostname"), REFUSED("no-hosts"), REFUSED("oom-kill-disable"),
	REFUSED("oom-score-adj"), REFUSED("os"), REFUSED("passwd"), REFUSED("passwd-entry"),
	REFUSED("personality"), REFUSED("pid"), REFUSED("pidfile"), REFUSED("pod"), REFUSED("pod-id-file"),
	REFUSED("preserve-fd"), REFUSED("preserve-fds"), REFUSED("rdt-class"), REFUSED("read-only-tmpfs"),
	REFUSED("requires"), REFUSED("retry"), REFUSED("retry-delay"), REFUSED("rmi"), REFUSED("sdnotify"),
	REFUSED("seccomp-policy"), REFUSED("shm-size-systemd"), REFUSED("sig-proxy"), REFUSED("stop-signal"),
	REFUSED("stop-timeout"), REFUSED("subgidname"), REFUSED("subuidname"), REFUSED("sysctl"),
	REFUSED("systemd"), REFUSED("uidmap"), REFUSED("umask"), REFUSED("unsetenv-all"), REFUSED("uts"),
	REFUSED("variant"), REFUSED("volumes-from"),
	/* clang-format on */
	{ 0 },
};
