/* A run in an image: its root and its process. */
#include <sys/stat.h>

#include "spec/compile/compile.h"
#include "spec/image/capabilities.h"
#include "spec/request/image_facts.h"

/* With one id apt cannot become its own user, and stops. */
#define APT_AS_ROOT "APT::Sandbox::User \"root\";\n"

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
	if (!config->process.user.umask.set)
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
	/* Without "volatile" its end syncs the whole file system, which only files that last are worth. */
	bundle_mount(arena, &compiler->plan->bundle, "overlay", "overlay", "/",
		     arena_printf(arena, "lowerdir=%s,upperdir=upper,workdir=work,userxattr%s",
				  strlist_join(arena, &lower, ":"),
				  image->scratch && compiler->request->podman.remove ? ",volatile" : ""));
}

static void add_default(struct compiler *compiler, const char *path, const char *text)
{
	if (text)
		vec_push(compiler->arena, &compiler->plan->defaults, { path, 0644, { text, strlen(text) } });
}

int compile_image(struct compiler *compiler)
{
	const struct podman_options *options = &compiler->request->podman;
	const struct image_facts *image = compiler->facts->image;
	struct oci_config *config = compiler->config;

	if (!image)
		return 0;
	TRY(refuse_roots_bundle(compiler));
	TRY(set_command(compiler, &image->config));
	TRY(set_user(compiler, image));
	TRY(capabilities_choose(compiler->arena, &options->cap_add, &options->cap_drop,
				config->process.user.uid == 0, &config->process.capabilities, compiler->err));
	config->process.cwd = image->workdir;
	config->hostname = image->hostname;
	config->root.readonly = options->read_only;
	compiler->plan->stop_signal = options->stop_signal ?: image->config.stop_signal;
	compiler->plan->init = options->init;
	if (!image->direct)
		mount_overlay(compiler, image);
	add_default(compiler, "/etc/passwd", image->passwd);
	add_default(compiler, "/etc/group", image->group);
	add_default(compiler, "/etc/hostname", arena_printf(compiler->arena, "%s\n", image->hostname));
	add_default(compiler, "/etc/apt/apt.conf.d/00hedgerow", image->has_apt ? APT_AS_ROOT : NULL);
	return 0;
}
