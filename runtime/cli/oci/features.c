#include "runtime/cli/oci/globals.h"
#include "spec/oci/capability.h"
#include "spec/oci/codec.h"

/* Paths into the specification's features object. A value is a list of words, or "true" or "false". */
static const struct pair features[] = {
	{ "hooks", "prestart createRuntime createContainer startContainer poststart poststop" },
	{ "mountOptions",
	  "async atime bind defaults dev diratime dirsync exec idmap iversion lazytime loud mand noatime "
	  "nodev nodiratime noexec noiversion nolazytime nomand norelatime nostrictatime nosuid "
	  "nosymfollow private rbind rdev relatime remount rexec ridmap rnodev rnoexec rnosuid "
	  "rnosymfollow ro rprivate rro rrw rshared rslave rsuid runbindable rw shared silent slave "
	  "strictatime suid symfollow sync tmpcopyup unbindable" },
	{ "potentiallyUnsafeConfigAnnotations", "hedgerow.network." },
	{ "linux.namespaces", "cgroup ipc mount network pid time user uts" },
	{ "linux.cgroup.v1", "true" },
	{ "linux.cgroup.v2", "true" },
	{ "linux.cgroup.systemd", "true" },
	{ "linux.cgroup.systemdUser", "true" },
	{ "linux.cgroup.rdma", "false" },
	{ "linux.seccomp.enabled", "true" },
	{ "linux.seccomp.actions", "SCMP_ACT_ALLOW SCMP_ACT_ERRNO SCMP_ACT_KILL SCMP_ACT_KILL_PROCESS "
				   "SCMP_ACT_KILL_THREAD SCMP_ACT_LOG SCMP_ACT_TRACE SCMP_ACT_TRAP" },
	{ "linux.seccomp.operators",
	  "SCMP_CMP_EQ SCMP_CMP_GE SCMP_CMP_GT SCMP_CMP_LE SCMP_CMP_LT SCMP_CMP_MASKED_EQ SCMP_CMP_NE" },
	{ "linux.seccomp.knownFlags",
	  "SECCOMP_FILTER_FLAG_LOG SECCOMP_FILTER_FLAG_SPEC_ALLOW SECCOMP_FILTER_FLAG_TSYNC" },
	{ "linux.apparmor.enabled", "true" },
	{ "linux.selinux.enabled", "true" },
	{ "linux.intelRdt.enabled", "false" },
	{ "linux.mountExtensions.idmap.enabled", "true" },
};

static struct doc *object_at(struct arena *arena, struct doc *parent, const char *key)
{
	struct doc *found = (struct doc *)doc_get(parent, key);

	return found ? found : doc_add(arena, parent, key, DOC_MAP);
}

static void add_feature(struct arena *arena, struct doc *parent, const struct pair *feature)
{
	struct strlist keys = strlist_split(arena, feature->key, '.'),
		       words = strlist_split(arena, feature->value, ' ');

	for (size_t i = 0; i + 1 < keys.len; i++)
		parent = object_at(arena, parent, keys.items[i]);
	if (strlist_has(&words, "true") || strlist_has(&words, "false"))
		doc_add_bool(arena, parent, keys.items[keys.len - 1], strlist_has(&words, "true"));
	else
		doc_add_strings(arena, parent, keys.items[keys.len - 1], &words);
}

static int run(const struct invocation *call)
{
	struct arena *arena = call->arena;
	struct doc *root = doc_add(arena, NULL, NULL, DOC_MAP);

	doc_add_string(arena, root, "ociVersionMin", "1.0.0");
	doc_add_string(arena, root, "ociVersionMax", OCI_VERSION);
	array_each(feature, features)
		add_feature(arena, root, feature);
	struct doc *capabilities = doc_add(arena, object_at(arena, root, "linux"), "capabilities", DOC_LIST);

	for (unsigned number = 0; capability_name(number); number++)
		doc_add_string(arena, capabilities, NULL, capability_name(number));
	print_json(arena, root);
	return 0;
}

COMMAND(features, .name = "features", .usage = "", .summary = "Print what a config may ask for, as JSON",
	.run = run);
