/* The command, its user and its namespaces, as for a run on the host's files. */
#include <sys/stat.h>

#include "spec/compile/compile.h"
#include "spec/oci/codec.h"

static const char *const namespaces[] = { "user", "mount", "pid", "ipc", "uts", "cgroup", "network" };

/* Even with no capability, the machine's root may write /proc/sys and read what root owns. So it gets an
 * unowned id. */
static void keep_user(struct compiler *compiler)
{
	const struct facts *facts = compiler->facts;
	struct oci_config *config = compiler->config;

	config->process.user = (struct oci_user){ .uid = facts->uid, .gid = facts->gid };
	vec_push(compiler->arena, &config->os.uid_mappings,
		 { facts->uid, facts->real_root ? UNOWNED_ID_FIRST : facts->uid, 1 });
	vec_push(compiler->arena, &config->os.gid_mappings,
		 { facts->gid, facts->real_root ? UNOWNED_ID_FIRST : facts->gid, 1 });
}

int compile_process(struct compiler *compiler)
{
	struct oci_config *config = compiler->config;

	config->version = OCI_VERSION;
	config->root.path = "rootfs";
	bundle_add(compiler->arena, &compiler->plan->bundle, config->root.path, S_IFDIR | 0755,
		   (struct bytes){ "", 0 });
	config->process.args = compiler->request->command;
	config->process.cwd = compiler->facts->cwd;
	config->process.no_new_privileges = true;
	config->os.rootfs_propagation = "private";
	array_each(type, namespaces)
		vec_push(compiler->arena, &config->os.namespaces, { .type = *type });
	keep_user(compiler);
	compiler->plan->init = true;
	return 0;
}

void compile_kernel_mounts(struct compiler *compiler)
{
	static const struct {
		const char *type, *destination, *options;
	} mounts[] = {
		{ "proc", "/proc", "nosuid,nodev,noexec" },
		{ "tmpfs", "/dev", "nosuid,mode=755,size=65536k" },
		{ "devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620" },
		{ "tmpfs", "/dev/shm", "nosuid,nodev,mode=1777" },
		{ "mqueue", "/dev/mqueue", "nosuid,nodev,noexec" },
	};

	array_each(mount, mounts)
		bundle_mount(compiler->arena, &compiler->plan->bundle, mount->type, mount->type,
			     mount->destination, mount->options);
}
