/* The rest of podman's flags, for a run in an image or on the host's files. */
#include <fnmatch.h>

#include "spec/compile/volumes.h"
#include "spec/paths/facts.h"

static int refuse_image_flags(const struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	const struct {
		const char *flag;
		bool given;
	} flags[] = {
		{ "--user", options->user != NULL },
		{ "--entrypoint", options->has_entrypoint },
		{ "--cap-add", options->cap_add.len > 0 },
		{ "--pull", options->pull != PULL_MISSING },
		{ "--security-opt no-new-privileges=false", options->new_privileges },
	};

	array_each(row, flags) {
		if (row->given) {
			err_msg(compiler->err, EINVAL, "%s needs an image", row->flag);
			return err_remedy(compiler->err, "leave it out, or name an image in place of '--'");
		}
	}
	return 0;
}

/* The source is what the sandbox sees there, submounts and all, so every path rule holds at both places. */
static int mount_second_view(struct compiler *compiler, struct surveyed_volume alias)
{
	struct volume *volume = &alias.volume;
	const struct place *place = view_lookup(&compiler->facts->files->view, volume->source);

	if (volume->read_only ? !access_shows_host(place->access) : place->access != ACCESS_WRITE) {
		err_msg(compiler->err, EPERM, "%s: %s is %s (%s)", volume->origin, volume->source,
			access_name(place->access), place->rule->origin);
		return err_remedy(compiler->err, "grant it with --allow-%s",
				  volume->read_only ? "read" : "write");
	}
	volume->shallow = false;
	volume->source = arena_printf(compiler->arena, "%s/%s%s", compiler->plan->bundle.dir,
				      compiler->config->root.path, volume->source);
	compile_volume(compiler, &alias);
	return 0;
}

static int apply_on_host(struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	struct oci_config *config = compiler->config;

	TRY(refuse_image_flags(compiler));
	if (options->workdir)
		config->process.cwd = path_absolute(compiler->arena, compiler->facts->cwd, options->workdir);
	config->hostname = options->hostname ?: config->hostname;
	vec_each(volume, &compiler->facts->volumes->volumes) {
		if (volume->volume.kind == VOLUME_BIND)
			TRY(mount_second_view(compiler, *volume));
		else
			compile_volume(compiler, volume);
	}
	return 0;
}

static int apply_network(struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	const struct net_config *network = &compiler->plan->network;
	struct oci_linux *os = &compiler->config->os;
	size_t kept = 0;

	if (options->no_network && (network->allow.len || network->publish.len || network->learn)) {
		err_msg(compiler->err, EINVAL,
			"--network=none cannot go with allowed hosts or published ports");
		return err_remedy(compiler->err,
				  "drop that flag; the network is closed but for what you allow");
	}
	vec_each(space, &os->namespaces)
		if (!options->host_network || !streq(space->type, "network"))
			os->namespaces.items[kept++] = *space;
	os->namespaces.len = kept;
	return 0;
}

static struct strlist without(struct arena *arena, const struct strlist *paths,
			      const struct strlist *patterns)
{
	struct strlist kept = { 0 };

	vec_each(path, paths) {
		bool matched = false;

		vec_each(pattern, patterns)
			matched |= fnmatch(*pattern, *path, 0) == 0;
		if (!matched)
			vec_push(arena, &kept, *path);
	}
	return kept;
}

/* A command that can make mount namespaces can leave a mount behind, and then rename what stood under it. */
static int check_volume_holds(const struct compiler *compiler, const struct surveyed_volume *surveyed)
{
	const struct volume *volume = &surveyed->volume;

	if (!surveyed->protections.len || volume->read_only)
		return 0;
	err_msg(compiler->err, EPERM, "%s holds %s, which cannot be protected from a command that may nest",
		volume->origin, surveyed->protections.items[surveyed->protections.len - 1].path);
	return err_remedy(compiler->err, "keep that outside the volume, or make the volume read-only");
}

/* For a command whose filter lets it mount. */
static int check_mounts_hold(const struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	const char *flag = options->read_only  ? "--read-only"
			   : options->mask.len ? "--security-opt mask"
					       : NULL;

	vec_each(surveyed, &compiler->facts->volumes->volumes) {
		TRY(check_volume_holds(compiler, surveyed));
		if (surveyed->volume.source && surveyed->volume.read_only)
			flag = surveyed->volume.origin;
	}
	if (!flag || !strlist_has(&compiler->config->process.capabilities.bounding, "CAP_SYS_ADMIN"))
		return 0;
	err_msg(compiler->err, EPERM, "with CAP_SYS_ADMIN the command could undo %s", flag);
	return err_remedy(compiler->err, "drop --cap-add; inner sandboxes need only --nested");
}

static int check_security(const struct compiler *compiler)
{
	const struct request *request = compiler->request;

	if (request->podman.no_seccomp && (request->policy.no_subprocess || !compiler->facts->image)) {
		err_msg(compiler->err, EINVAL, "seccomp=unconfined cannot go with %s",
			compiler->facts->image ? "subprocess: false" : "a run on the host's files");
		return err_remedy(compiler->err, "to let the command start sandboxes, use --nested");
	}
	return request->podman.no_seccomp || request->policy.nested ? check_mounts_hold(compiler) : 0;
}

static int apply_security(struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	struct oci_config *config = compiler->config;

	TRY(check_security(compiler));
	if (options->new_privileges)
		config->process.no_new_privileges = false;
	config->process.apparmor_profile = options->apparmor_profile;
	config->os.masked_paths = without(compiler->arena, &config->os.masked_paths, &options->unmask);
	config->os.readonly_paths = without(compiler->arena, &config->os.readonly_paths, &options->unmask);
	strlist_extend(compiler->arena, &config->os.masked_paths, &options->mask);
	if (options->no_seccomp)
		config->os.seccomp = (struct oci_seccomp){ 0 };
	return 0;
}

static void set_rlimit(struct compiler *compiler, const struct oci_rlimit *wanted)
{
	vec_each(limit, &compiler->config->process.rlimits) {
		if (streq(limit->type, wanted->type)) {
			*limit = *wanted;
			return;
		}
	}
	vec_push(compiler->arena, &compiler->config->process.rlimits, *wanted);
}

int compile_podman(struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;

	if (!compiler->facts->image)
		TRY(apply_on_host(compiler));
	vec_each(limit, &options->ulimits)
		set_rlimit(compiler, limit);
	vec_each(annotation, &options->annotations) {
		if (text_after(annotation->key, ANNOTATION_OWN))
			return err_msg(compiler->err, EINVAL, "the annotation %s is hedgerow's own",
				       annotation->key);
		vec_push(compiler->arena, &compiler->config->annotations, *annotation);
	}
	TRY(apply_network(compiler));
	return apply_security(compiler);
}
