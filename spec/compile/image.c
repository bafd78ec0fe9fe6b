/* A run in an image: its root, its mounts, and its process. */
#include <sys/stat.h>

#include "spec/compile/volumes.h"
#include "spec/image/capabilities.h"

/* With one id apt cannot become its own user, and stops. */
#define APT_AS_ROOT "APT::Sandbox::User \"root\";\n"

static int refuse_host_paths(const struct compiler *compiler)
{
	const struct filesystem_policy *files = &compiler->request->policy.filesystem;
	const struct {
		const char *key;
		const struct entries *entries;
	} lists[] = { { "allow_write", &files->allow_write },
		      { "deny_write", &files->deny_write },
		      { "allow_read", &files->allow_read },
		      { "deny_read", &files->deny_read },
		      { "allow_sockets", &files->allow_sockets } };
	int r = files->workspace
			? err_msg(compiler->err, EINVAL, "filesystem.workspace cannot go with an image")
			: 0;

	array_each(list, lists)
		if (list->entries->len)
			r = err_msg(compiler->err, EINVAL,
				    "%s: filesystem.%s cannot be enforced with an image",
				    list->entries->items[0].origin, list->key);
	return r ? err_remedy(compiler->err,
			      "an image sees only its volumes: use -v HOST:PATH, or -v HOST:PATH:ro")
		 : 0;
}

/* The writable layer would be a folder of the bundle, and root's unowned id can write to none. */
static int refuse_roots_bundle(const struct compiler *compiler)
{
	const struct facts *facts = compiler->facts;

	if (!facts->real_root || facts->image->direct || streq(facts->bundle_dir, BUNDLE_STAGE))
		return 0;
	err_msg(compiler->err, ENOTSUP, "root cannot write a bundle for an image");
	return err_remedy(compiler->err, "do it as an ordinary user");
}

static int set_command(struct compiler *compiler, const struct image_config *image)
{
	const struct request *request = compiler->request;
	const struct podman_options *options = &request->podman;
	struct strlist args = { 0 };

	strlist_extend(compiler->arena, &args,
		       options->has_entrypoint ? &options->entrypoint : &image->entrypoint);
	if (args.len == 1 && !*args.items[0])
		args = (struct strlist){ 0 };
	/* The image's Cmd is meant for its own entrypoint. */
	if (request->command.len || !options->entrypoint.len)
		strlist_extend(compiler->arena, &args,
			       request->command.len ? &request->command : &image->cmd);
	compiler->config->process.args = args;
	if (args.len)
		return 0;
	err_msg(compiler->err, EINVAL, "the image names no command");
	return err_remedy(compiler->err, "give one after it");
}

static int set_user(struct compiler *compiler, const struct image_facts *image)
{
	const struct oci_user *wanted = &image->account.user;
	const struct id_pair own = { compiler->facts->uid, compiler->facts->gid }, root = { 0 };
	bool one_id = id_space_size(&image->ids) == 1;
	bool kept = compiler->request->podman.keep_id && own.uid != 0;
	struct id_maps maps = id_space_maps(compiler->arena, &image->ids, own,
					    one_id ? (struct id_pair){ wanted->uid, wanted->gid }
					    : kept ? own
						   : root);
	struct oci_config *config = compiler->config;

	config->os.uid_mappings = maps.uids;
	config->os.gid_mappings = maps.gids;
	config->process.user.umask = (struct opt_uint){ true, 022 };
	if (account_assume(compiler->arena, &image->account, &config->os, &config->process.user))
		return 0;
	err_msg(compiler->err, EINVAL, "the user %u:%u is beyond the %u ids that the image has", wanted->uid,
		wanted->gid, id_space_size(&image->ids));
	return err_remedy(compiler->err, "choose another with -u");
}

static const char *link_in_bundle(struct compiler *compiler, const char *name, const char *target)
{
	bundle_add(compiler->arena, &compiler->plan->bundle, name, target ? S_IFLNK | 0777 : S_IFDIR | 0755,
		   (struct bytes){ target ?: "", target ? strlen(target) : 0 });
	return name;
}

/* mount(2) takes one page of options, and a path may hold its separators; so short links stand for the
 * folders. */
static void mount_overlay(struct compiler *compiler, const struct image_facts *image)
{
	struct arena *arena = compiler->arena;
	struct strlist lower = { 0 };

	vec_each(layer, &image->layers)
		vec_push(arena, &lower,
			 link_in_bundle(compiler, arena_printf(arena, "l/%zu", lower.len), *layer));
	if (!lower.len)
		vec_push(arena, &lower, link_in_bundle(compiler, "l/0", NULL));
	link_in_bundle(compiler, "upper", image->scratch ? path_join(arena, image->scratch, "upper") : NULL);
	link_in_bundle(compiler, "work", image->scratch ? path_join(arena, image->scratch, "work") : NULL);
	/* A container never starts twice, and without "volatile" its end would sync the whole file system. */
	bundle_mount(arena, &compiler->plan->bundle, "overlay", "overlay", "/",
		     arena_printf(arena, "lowerdir=%s,upperdir=upper,workdir=work,userxattr%s",
				  strlist_join(arena, &lower, ":"), image->scratch ? ",volatile" : ""));
}

static void mount_sys(struct compiler *compiler)
{
	struct bundle *bundle = &compiler->plan->bundle;
	const struct limits_policy *limits = &compiler->request->policy.limits;

	bundle_mount(compiler->arena, bundle, "sysfs", "sysfs", "/sys", "ro,nosuid,nodev,noexec");
	/* Runtimes such as java's size themselves by what they find there. */
	if (limits->memory || limits->cpus > 0)
		bundle_mount(compiler->arena, bundle, "cgroup", "cgroup", "/sys/fs/cgroup",
			     "ro,nosuid,nodev,noexec");
}

static void show(struct compiler *compiler, const char *path, mode_t mode, struct bytes content)
{
	struct arena *arena = compiler->arena;
	struct bundle *bundle = &compiler->plan->bundle;

	if (!path || volume_at(&compiler->request->podman.volumes, path))
		return;
	/* The command may be any user, and nobody outside the sandbox can reach the file. */
	const char *source = bundle_add(arena, bundle, arena_printf(arena, "shown/%zu", bundle->files.len),
					mode | S_IFREG | 0444, content);

	bundle_mount(arena, bundle, "bind", source, path, "bind,ro,nosuid,nodev");
}

static void show_text(struct compiler *compiler, const char *path, const char *text)
{
	if (text)
		show(compiler, path, 0644, (struct bytes){ text, strlen(text) });
}

static void mount_all(struct compiler *compiler, const struct image_facts *image)
{
	const struct volume_facts *facts = compiler->facts->volumes;

	if (image->direct)
		compile_volume(compiler, &facts->volumes.items[0]);
	else
		mount_overlay(compiler, image);
	compile_kernel_mounts(compiler);
	mount_sys(compiler);
	show_text(compiler, "/etc/passwd", image->passwd);
	show_text(compiler, "/etc/group", image->group);
	show_text(compiler, "/etc/hostname", arena_printf(compiler->arena, "%s\n", image->hostname));
	show_text(compiler, "/etc/apt/apt.conf.d/00hedgerow", image->has_apt ? APT_AS_ROOT : NULL);
	for (size_t at = image->direct; at < facts->volumes.len; at++)
		compile_volume(compiler, &facts->volumes.items[at]);
	vec_each(file, &compiler->plan->shown) {
		show(compiler, file->path, file->mode, file->content);
		show(compiler, image_home_path(compiler->arena, compiler->facts, file->path), file->mode,
		     file->content);
	}
	vec_push(compiler->arena, &compiler->config->annotations, { ANNOTATION_CANONICAL_SOURCES, "true" });
}

int compile_image(struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	const struct image_facts *image = compiler->facts->image;
	struct oci_config *config = compiler->config;

	TRY(refuse_host_paths(compiler));
	TRY(refuse_roots_bundle(compiler));
	TRY(set_command(compiler, &image->config));
	TRY(set_user(compiler, image));
	TRY(capabilities_choose(compiler->arena, &options->cap_add, &options->cap_drop,
				config->process.user.uid == 0, &config->process.capabilities, compiler->err));
	config->process.cwd = image->workdir;
	config->hostname = image->hostname;
	config->root.readonly = options->read_only;
	compiler->plan->stop_signal = image->config.stop_signal;
	compiler->plan->init = options->init;
	mount_all(compiler, image);
	return 0;
}
