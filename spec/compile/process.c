/* The command, its user and its namespaces, as for a run on the host's files. */
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/compile/compile.h"
#include "spec/oci/codec.h"
#include "spec/paths/facts.h"

static const char *const namespaces[] = { "user", "mount", "pid", "ipc", "uts", "cgroup" };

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

static int refuse_image_flags(const struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	const char *flag = options->user		   ? "--user"
			   : options->has_entrypoint	   ? "--entrypoint"
			   : options->cap_add.len	   ? "--cap-add"
			   : options->pull != PULL_MISSING ? "--pull"
			   : options->new_privileges	   ? "--security-opt no-new-privileges=false"
							   : NULL;

	if (!flag || compiler->facts->image)
		return 0;
	err_msg(compiler->err, EINVAL, "%s needs an image", flag);
	return err_remedy(compiler->err, "leave it out, or name an image in place of '--'");
}

/* The user keeps their working directory, if the sandbox has it. */
static const char *choose_cwd(const struct compiler *compiler)
{
	const struct facts *facts = compiler->facts;
	const char *typed = compiler->request->podman.workdir;

	if (typed)
		return path_absolute(compiler->arena, facts->cwd, typed);
	return access_shows_host(view_lookup(&facts->files->view, facts->cwd)->access)
		       ? facts->cwd
		       : facts->files->workspace;
}

static int add_annotations(struct compiler *compiler)
{
	vec_each(pair, &compiler->request->podman.annotations) {
		if (text_after(pair->key, ANNOTATION_NETWORK)) {
			err_msg(compiler->err, EINVAL, "the annotation %s is for hedgerow-oci", pair->key);
			return err_remedy(compiler->err, "use --allow, --deny, -p or a policy");
		}
		if (text_after(pair->key, ANNOTATION_OWN))
			return err_msg(compiler->err, EINVAL, "the annotation %s is hedgerow's own",
				       pair->key);
		vec_push(compiler->arena, &compiler->config->annotations, *pair);
	}
	return 0;
}

int compile_process(struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	struct oci_config *config = compiler->config;

	TRY(refuse_image_flags(compiler));
	config->version = OCI_VERSION;
	config->hostname = compiler->request->podman.hostname;
	config->root.path = "rootfs";
	bundle_add(compiler->arena, &compiler->plan->bundle, config->root.path, S_IFDIR | 0755,
		   (struct bytes){ "", 0 });
	config->process.args = compiler->request->command;
	config->process.cwd = choose_cwd(compiler);
	config->process.no_new_privileges = !compiler->request->podman.new_privileges;
	config->os.rootfs_propagation = "private";
	array_each(type, namespaces)
		vec_push(compiler->arena, &config->os.namespaces, { .type = *type });
	keep_user(compiler);
	config->process.user.umask = (struct opt_uint){ options->umask.set, (uint64_t)options->umask.value };
	config->process.oom_score_adj = options->oom_score_adj;
	compiler->plan->stop_signal = options->stop_signal;
	compiler->plan->init = true;
	return add_annotations(compiler);
}
