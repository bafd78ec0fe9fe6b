#include "spec/oci/check.h"

#include <strings.h>

#include "base/text.h"
#include "spec/net/net_config.h"

enum {
	RLIMITS_MAX = 64,
	SYSCALL_ARGS = 6,
	/* The kernel's dev_t has 12 bits for the one and 20 for the other. */
	MAJOR_MAX = (1 << 12) - 1,
	MINOR_MAX = (1 << 20) - 1,
};

static void drop_empty(const char **text)
{
	if (*text && !**text)
		*text = NULL;
}

static int check_absolute(const char *key, const char *path, struct err *err)
{
	return path[0] == '/' ? 0 : err_msg(err, EINVAL, "%s must be an absolute path, not '%s'", key, path);
}

static int check_letter(const char *key, const char *text, const char *letters, struct err *err)
{
	if (strlen(text) == 1 && strchr(letters, text[0]))
		return 0;
	return err_msg(err, EINVAL, "%s must be one of the letters '%s', not '%s'", key, letters, text);
}

int oci_check_process(struct oci_process *process, struct err *err)
{
	drop_empty(&process->apparmor_profile);
	drop_empty(&process->selinux_label);
	if (!process->args.len || !process->args.items[0][0])
		return err_msg(err, EINVAL, "process.args must name a program");
	TRY(check_absolute("process.cwd", process->cwd, err));
	vec_each(entry, &process->env)
		if (**entry == '=' || !strchr(*entry, '='))
			return err_msg(err, EINVAL, "process.env[%td] must have the form NAME=VALUE",
				       entry - process->env.items);
	/* To setresuid, -1 means "keep the id that you have". */
	if (process->user.uid == UINT32_MAX || process->user.gid == UINT32_MAX)
		return err_msg(err, EINVAL, "process.user holds the id %u, which no one can have",
			       UINT32_MAX);
	if (process->rlimits.len > RLIMITS_MAX)
		return err_msg(err, EINVAL, "process.rlimits has more entries than there are limits");
	vec_each(limit, &process->rlimits)
		for (const struct oci_rlimit *earlier = process->rlimits.items; earlier < limit; earlier++)
			if (streq(earlier->type, limit->type))
				return err_msg(err, EINVAL, "process.rlimits gives %s twice", limit->type);
	return 0;
}

static int check_device_numbers(const char *key, int64_t major, int64_t minor, struct err *err)
{
	if (major < 0 || major > MAJOR_MAX || minor < 0 || minor > MINOR_MAX)
		return err_msg(err, EINVAL, "%s has a device number out of range", key);
	return 0;
}

static int check_device_rule(struct oci_device_rule *rule, struct err *err)
{
	drop_empty(&rule->type);
	drop_empty(&rule->access);
	/* Engines write -1 for "any". */
	if (rule->major.value == -1)
		rule->major = (struct opt_int){ 0 };
	if (rule->minor.value == -1)
		rule->minor = (struct opt_int){ 0 };
	if (rule->type)
		TRY(check_letter("linux.resources.devices[].type", rule->type, "abc", err));
	if (rule->access && rule->access[strspn(rule->access, "rwm")])
		return err_msg(err, EINVAL,
			       "linux.resources.devices[].access must be made of 'rwm', not '%s'",
			       rule->access);
	return check_device_numbers("linux.resources.devices", rule->major.value, rule->minor.value, err);
}

/* Page sizes and unified keys become the names of files. */
int oci_check_resources(struct oci_resources *resources, struct err *err)
{
	drop_empty(&resources->cpu.cpus);
	drop_empty(&resources->cpu.mems);
	vec_each(rule, &resources->devices)
		TRY(check_device_rule(rule, err));
	vec_each(huge, &resources->hugepage_limits) {
		const char *unit = huge->page_size + strspn(huge->page_size, "0123456789");

		if (unit == huge->page_size || !(streq(unit, "KB") || streq(unit, "MB") || streq(unit, "GB")))
			return err_msg(err, EINVAL, "'%s' is not a huge page size such as 2MB",
				       huge->page_size);
	}
	vec_each(pair, &resources->unified)
		if (pair->key[0] == '.' || !strchr(pair->key, '.') || strchr(pair->key, '/') ||
		    streq(pair->key, "cgroup.procs") || streq(pair->key, "cgroup.threads"))
			return err_msg(err, EINVAL,
				       "linux.resources.unified: '%s' is not a setting of a cgroup",
				       pair->key);
	return 0;
}

static int check_namespaces(struct oci_linux *os, struct err *err)
{
	static const char *const types[] = {
		"pid", "network", "mount", "ipc", "uts", "user", "cgroup", "time"
	};
	unsigned seen = 0;

	vec_each(namespace, &os->namespaces) {
		size_t at = 0;

		while (at < ARRAY_LEN(types) && !streq(types[at], namespace->type))
			at++;
		if (at == ARRAY_LEN(types))
			return err_msg(err, EINVAL, "'%s' is not a type of namespace", namespace->type);
		if (seen >> at & 1)
			return err_msg(err, EINVAL, "linux.namespaces gives '%s' twice", namespace->type);
		seen |= 1U << at;
		drop_empty(&namespace->path);
		if (namespace->path)
			TRY(check_absolute("linux.namespaces[].path", namespace->path, err));
	}
	return 0;
}

static int check_seccomp(struct oci_seccomp *seccomp, struct err *err)
{
	drop_empty(&seccomp->default_action);
	if (!seccomp->default_action && seccomp->syscalls.len)
		return err_msg(err, EINVAL, "linux.seccomp has rules but no defaultAction");
	vec_each(rule, &seccomp->syscalls)
		vec_each(arg, &rule->args)
			if (arg->index >= SYSCALL_ARGS)
				return err_msg(err, EINVAL, "linux.seccomp tests argument %u; the last is 5",
					       arg->index);
	return 0;
}

static int check_linux(struct oci_linux *os, struct err *err)
{
	drop_empty(&os->cgroups_path);
	drop_empty(&os->rootfs_propagation);
	drop_empty(&os->mount_label);
	vec_each(device, &os->devices) {
		TRY(check_letter("linux.devices[].type", device->type, "bcpu", err));
		TRY(check_absolute("linux.devices[].path", device->path, err));
		TRY(check_device_numbers("linux.devices", device->major, device->minor, err));
	}
	vec_each(path, &os->masked_paths)
		TRY(check_absolute("linux.maskedPaths[]", *path, err));
	vec_each(path, &os->readonly_paths)
		TRY(check_absolute("linux.readonlyPaths[]", *path, err));
	TRY(check_namespaces(os, err));
	TRY(check_seccomp(&os->seccomp, err));
	return oci_check_resources(&os->resources, err);
}

static int check_hooks(const struct oci_hooks *hooks, struct err *err)
{
	const struct oci_hook_list *lists[] = { &hooks->prestart,	  &hooks->create_runtime,
						&hooks->create_container, &hooks->start_container,
						&hooks->poststart,	  &hooks->poststop };

	array_each(list, lists)
		vec_each(hook, *list) {
			TRY(check_absolute("a hook's path", hook->path, err));
			if (hook->timeout.set && hook->timeout.value <= 0)
				return err_msg(err, EINVAL, "the timeout of hook %s must be above zero",
					       hook->path);
		}
	return 0;
}

/* One that was passed over could leave the network open. net_config.h checks those under its own prefix. */
static int check_annotation(const char *key, struct err *err)
{
	if (strncasecmp(key + strspn(key, " \t"), ANNOTATION_OWN, strlen(ANNOTATION_OWN)) != 0 ||
	    text_after(key, ANNOTATION_NETWORK) || streq(key, ANNOTATION_CANONICAL_SOURCES))
		return 0;
	/* Only a launcher that stays can hand the rules on to exec. */
	if (text_after(key, ANNOTATION_SOCKETS)) {
		err_msg(err, ENOTSUP, "the annotation '%s' cannot be enforced in a bundle", key);
		return err_remedy(err,
				  "use 'hedgerow run', or write the bundle with 'hedgerow spec --bundle'");
	}
	err_msg(err, EINVAL, "unknown annotation '%s'", key);
	return err_remedy(err, "spell it as in " ANNOTATION_NETWORK
			       "allow, or use the newer hedgerow that wrote it");
}

int oci_check_config(struct oci_config *config, struct err *err)
{
	vec_each(annotation, &config->annotations)
		TRY(check_annotation(annotation->key, err));
	if (!config->root.path[0])
		return err_msg(err, EINVAL, "root.path is empty");
	drop_empty(&config->hostname);
	drop_empty(&config->domainname);
	vec_each(mount, &config->mounts) {
		if (!mount->destination[0])
			return err_msg(err, EINVAL, "mounts[%td].destination is empty",
				       mount - config->mounts.items);
		drop_empty(&mount->type);
		drop_empty(&mount->source);
	}
	TRY(oci_check_process(&config->process, err));
	TRY(check_hooks(&config->hooks, err));
	return check_linux(&config->os, err);
}
