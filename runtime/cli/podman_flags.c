/* The flags of podman's run: those that hedgerow honours, and the rest, which it refuses by name. */
#include "base/text.h"
#include "runtime/cli/request_flags.h"
#include "spec/image/capabilities.h"
#include "spec/image/config.h"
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
VALUE_SETTER(attach)
VALUE_SETTER(entrypoint)
VALUE_SETTER(health)
VALUE_SETTER(hosts)
VALUE_SETTER(interval)
VALUE_SETTER(log_option)
VALUE_SETTER(network)
VALUE_SETTER(pull)
VALUE_SETTER(rootfs)
VALUE_SETTER(restart)
VALUE_SETTER(security)
VALUE_SETTER(shm)
VALUE_SETTER(ulimit)
VALUE_SETTER(umask)
VALUE_SETTER(userns)

static int set_capabilities(const struct flag_use *use)
{
	return name_flag(use, capabilities_parse(use->arena, use->value, use->field, use->err));
}

static int set_no_health(const struct flag_use *use)
{
	return streq(use->value, "true") ? podman_parse_health(use->arena, "none", use->field, use->err) : 0;
}

int flag_own_platform(const struct flag_use *use)
{
	if (streq(use->value, arena_printf(use->arena, "linux/%s", image_architecture())))
		return 0;
	err_msg(use->err, ENOTSUP, "--platform can only be linux/%s here", image_architecture());
	return err_remedy(use->err,
			  "leave it out; 'hedgerow pull --platform' fetches another platform's image");
}

/* One that podman passes over too. */
static int warn_obsolete(const struct flag_use *use)
{
	say("The --%s flag is no longer supported. This flag is a noop.", use->flag->name);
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
#define HOLDS(name, value_name, values)                           \
	{                                                         \
		name, 0, value_name, flag_holds, .data = (values) \
	}

const struct flag podman_flags[] = {
	{ "rm", 0, NULL, flag_bool, FIELD(remove), "remove the container when it ends" },
	{ "rmi", 0, NULL, flag_bool, FIELD(remove_image),
	  "likewise, and then its image unless another uses that" },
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
	{ "volume", 'v', "SOURCE:PATH[:ro]", set_bind, FIELD(volumes),
	  "mount a host path, or a named volume" },
	{ "mount", 0, "type=TYPE,...", set_mount, FIELD(volumes), "mount a bind, a volume or a tmpfs" },
	{ "volumes-from", 0, "CONTAINER[:ro]", flag_strings, FIELD(volumes_from),
	  "mount that container's volumes too" },
	{ "tmpfs", 0, "PATH[:OPTIONS]", set_tmpfs, FIELD(volumes), "mount a tmpfs" },
	{ "device", 0, "HOST[:PATH]", set_device, FIELD(volumes), "add a host device" },
	{ "workdir", 'w', "PATH", flag_string, FIELD(workdir), "the command's working directory" },
	{ "user", 'u', "USER[:GROUP]", flag_string, FIELD(user), "the user inside an image" },
	{ "hostuser", 0, "USER", flag_strings, FIELD(host_users),
	  "list a user of the host in an image's /etc/passwd" },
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
	{ "add-host", 0, "NAME:ADDRESS", set_hosts, OPTIONS, "give a name an address, or host-gateway" },
	{ "cap-add", 0, "NAME", set_capabilities, FIELD(cap_add), "add a capability inside an image" },
	{ "cap-drop", 0, "NAME", set_capabilities, FIELD(cap_drop), "drop a capability, or ALL" },
	{ "security-opt", 0, "OPTION", set_security, OPTIONS,
	  "no-new-privileges, seccomp, apparmor, mask or unmask" },
	{ "ulimit", 0, "NAME=SOFT[:HARD]", set_ulimit, OPTIONS, "set a resource limit" },
	{ "memory", 'm', "SIZE", flag_policy_key, 0, "limit memory", "limits.memory" },
	{ "cpus", 0, "NUMBER", flag_policy_key, 0, "limit processor time", "limits.cpus" },
	{ "pids-limit", 0, "NUMBER", flag_policy_key, 0, "limit processes and threads", "limits.pids" },
	{ "timeout", 0, "SECONDS", flag_policy_key, 0, "end the command after this long", "limits.timeout" },
	{ "replace", 0, NULL, flag_bool, FIELD(replace), "first remove the container that has this name" },
	{ "restart", 0, "POLICY", set_restart, OPTIONS, "no, on-failure[:COUNT], always or unless-stopped" },
	{ "attach", 'a', "STREAM", set_attach, OPTIONS, "connect only this one of stdin, stdout and stderr" },
	{ "sig-proxy", 0, NULL, flag_not, FIELD(no_sig_proxy),
	  "with =false, the container outlives a signal to us" },
	{ "stop-signal", 0, "SIGNAL", flag_signal, FIELD(stop_signal), "what stop sends first" },
	{ "stop-timeout", 0, "SECONDS", flag_number, FIELD(stop_timeout),
	  "how long stop then waits (default 10)" },
	{ "health-cmd", 0, "COMMAND", set_health, OPTIONS, "a check of the container's health, or none" },
	{ "health-interval", 0, "TIME", set_interval, OPTIONS, "between checks (default 30s), or disable" },
	{ "health-timeout", 0, "TIME", flag_duration, FIELD(health.timeout_ms),
	  "for one check (default 30s)" },
	{ "health-start-period", 0, "TIME", flag_duration, FIELD(health.start_period_ms),
	  "until failures count" },
	{ "health-retries", 0, "N", flag_count, FIELD(health.retries),
	  "failures in a row that make it unhealthy (default 3)" },
	{ "health-on-failure", 0, "ACTION", flag_choice, FIELD(health.on_failure),
	  "none, kill, restart or stop", "none|kill|restart|stop" },
	{ "no-healthcheck", 0, NULL, set_no_health, OPTIONS, "do not run the image's check" },
	{ "log-driver", 0, "DRIVER", flag_choice, FIELD(log_driver), "none keeps no log",
	  "k8s-file|json-file|local|none" },
	{ "log-opt", 0, "max-size=SIZE", set_log_option, OPTIONS, "keep less of the log than 10 MiB" },
	{ "tz", 0, "ZONE", flag_string, FIELD(zone), "an image's time zone, or local" },
	{ "kernel-memory", 0, "SIZE", warn_obsolete },
	{ "image-volume", 0, "bind|tmpfs|ignore", flag_choice, FIELD(image_volume),
	  "what the image's Volumes become", "bind|tmpfs|ignore" },
	{ "shm-size", 0, "SIZE", set_shm, OPTIONS, "the size of /dev/shm" },
	{ "umask", 0, "MASK", set_umask, OPTIONS, "the command's umask" },
	{ "oom-score-adj", 0, "N", flag_number, FIELD(oom_score_adj),
	  "how soon it is killed when memory runs out" },
	{ "preserve-fds", 0, "N", flag_descriptors, FIELD(preserve_fds),
	  "pass on this many descriptors after stderr" },
	{ "pidfile", 0, "FILE", flag_path, FIELD(pidfile), "write the first process's pid to a file" },
	{ "conmon-pidfile", 0, "FILE", flag_path, FIELD(supervisor_pidfile),
	  "write the supervisor's pid to a file" },
	{ "authfile", 0, "FILE", flag_path, FIELD(authfile), "for a pull: the registries' logins" },
	{ "cert-dir", 0, "DIR", flag_path, FIELD(cert_dir), "for a pull: the registry's certificates" },
	{ "tls-verify", 0, NULL, flag_string, FIELD(tls_verify),
	  "for a pull: with =false, trust any registry" },
	{ "platform", 0, "OS/ARCH", flag_own_platform },

	/* clang-format off */
	HOLDS("cgroupns", "MODE", "private"), HOLDS("ipc", "MODE", "private|shareable"), HOLDS("pid", "MODE", "private"),
	HOLDS("uts", "MODE", "private"), HOLDS("detach-keys", "KEYS", ""), HOLDS("systemd", "MODE", "false"),
	HOLDS("http-proxy", NULL, "false"), HOLDS("read-only-tmpfs", NULL, "true"), HOLDS("passwd", NULL, "true"),
	HOLDS("sdnotify", "MODE", "ignore"), HOLDS("os", "NAME", "linux"), HOLDS("disable-content-trust", NULL, NULL),
	/* It matters only to -P. */
	HOLDS("expose", "PORT", NULL),
	/* clang-format on */

	REFUSED_FOR("cpu-shares", 'c', NULL),
	REFUSED_FOR("dns", 0, "names are resolved with the host's resolver; --add-host adds one"),
	REFUSED_FOR("env-host", 0, "set env.inherit in a policy"),
	REFUSED_FOR("gpus", 0, "use --device"),
	REFUSED_FOR("privileged", 0, "grant what is needed with --cap-add, --device or --nested"),
	REFUSED_FOR("publish-all", 'P', "name each port with -p"),
	REFUSED_FOR("secret", 0, "use a policy's credentials"),

	REFUSED_FOR("unsetenv", 0, "use a policy's env.deny"),
	/* clang-format off */
	REFUSED("arch"), REFUSED("blkio-weight"), REFUSED("blkio-weight-device"), REFUSED("cgroup-conf"),
	REFUSED("cgroup-parent"), REFUSED("cgroups"), REFUSED("chrootdirs"), REFUSED("cpu-period"),
	REFUSED("cpu-quota"), REFUSED("cpu-rt-period"), REFUSED("cpu-rt-runtime"), REFUSED("cpuset-cpus"),
	REFUSED("cpuset-mems"), REFUSED("creds"), REFUSED("decryption-key"), REFUSED("device-cgroup-rule"),
	REFUSED("device-read-bps"), REFUSED("device-read-iops"), REFUSED("device-write-bps"),
	REFUSED("device-write-iops"), REFUSED("dns-option"), REFUSED("dns-search"), REFUSED("env-merge"),
	REFUSED("gidmap"), REFUSED("group-add"), REFUSED("group-entry"), REFUSED("health-log-destination"),
	REFUSED("health-max-log-count"), REFUSED("health-max-log-size"), REFUSED("health-startup-cmd"),
	REFUSED("health-startup-interval"), REFUSED("health-startup-retries"),
	REFUSED("health-startup-success"), REFUSED("health-startup-timeout"), REFUSED("hosts-file"),
	REFUSED("init-path"), REFUSED("ip"), REFUSED("ip6"), REFUSED("label-file"),
	 REFUSED("mac-address"), REFUSED("memory-reservation"), REFUSED("memory-swap"),
	REFUSED("memory-swappiness"), REFUSED("network-alias"), REFUSED("no-hostname"), REFUSED("no-hosts"),
	REFUSED("oom-kill-disable"), REFUSED("passwd-entry"), REFUSED("personality"), REFUSED("pod"),
	REFUSED("pod-id-file"), REFUSED("preserve-fd"), REFUSED("rdt-class"), REFUSED("requires"),
	REFUSED("retry"), REFUSED("retry-delay"), REFUSED("seccomp-policy"),
	REFUSED("shm-size-systemd"), REFUSED("subgidname"), REFUSED("subuidname"), REFUSED("sysctl"),
	REFUSED("uidmap"), REFUSED("unsetenv-all"), REFUSED("variant"),
	/* clang-format on */
	{ 0 },
};
