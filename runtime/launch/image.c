/* The image of a run: from the store, from a registry, or a --rootfs folder. */
#include "runtime/launch/plan.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "rootfs-tools/store/fetch.h"
#include "rootfs-tools/store/owner.h"
#include "runtime/survey/image/image.h"
#include "spec/image/reference.h"
#include "spec/request/image_facts.h"

static int find_image(const struct planner *planner, struct store *store, struct image_match *match)
{
	const struct podman_options *options = &planner->request->podman;
	const char *typed = planner->request->policy.image;
	enum pull_policy when = !planner->facts.container_dir ? PULL_NEVER : options->pull;
	struct helper_job job = { .if_newer = when == PULL_NEWER,
				  .quiet = planner->request->quiet,
				  .proxy = planner->request->policy.network.upstream_proxy,
				  .authfile = options->authfile,
				  .cert_dir = options->cert_dir,
				  .tls_verify = options->tls_verify };
	struct fetch_rules rules = { when != PULL_NEVER, when == PULL_ALWAYS || when == PULL_NEWER, job };
	struct reference name;
	int r = reference_parse(planner->arena, typed, &name, planner->err);

	if (r == 0 && ((r = fetch_image(store, typed, rules, match)) != -ENOENT || name.registry))
		return r;
	const char *remedy = arena_strdup(planner->arena, planner->err->remedy);

	return err_remedy(planner->err, "%s%sto run the host's program, write 'hedgerow run -- %s'", remedy,
			  *remedy ? "; " : "", typed);
}

static int list_layers(const struct planner *planner, const struct store *store,
		       const struct stored_image *stored, struct image_facts *image)
{
	/* Without a range, or as root, the stored owners are the right ones already. */
	bool shifted = planner->request->podman.keep_id && image->ids.count && planner->facts.uid != 0 &&
		       planner->aim != PLAN_TO_SHOW;
	bool complete = true;

	image->layers.len = 0;
	vec_each(layer, &stored->layers) {
		const char *path = arena_printf(planner->arena, "%s/" STORE_LAYERS "/%s%s", store->path,
						*layer, shifted ? STORE_KEEP_ID : "");

		complete = complete && (!shifted || access(path, F_OK) == 0);
		vec_push(planner->arena, &image->layers, path);
	}
	if (complete)
		return 0;
	/* A client would take that notice for the command's own output. */
	return helper_run(&(struct helper_job){ "keep-id", stored->id,
						.quiet = planner->request->quiet || !isatty(STDERR_FILENO) },
			  true, planner->err);
}

/* --user NAME counts as the number that the image gives it. Returns 1 if `request` now keeps our id. */
static int keep_id_for_name(struct planner *planner, const struct image_facts *image)
{
	const struct podman_options *options = &planner->request->podman;
	auto_image_files struct image_files files = { .dir = -1 };
	struct arena *arena = planner->arena;
	struct account account;
	const char *passwd, *group;

	if (!options->may_keep_id || options->keep_id || !image->ids.count)
		return 0;
	TRY(image_files_open(arena, image, &files, planner->err));
	TRY(image_files_read(arena, &files, "/etc/passwd", &passwd, planner->err));
	TRY(image_files_read(arena, &files, "/etc/group", &group, planner->err));
	TRY(account_resolve(arena, options->user, passwd, group, &account, planner->err));
	if (account.user.uid != planner->facts.uid)
		return 0;
	struct request *request = arena_new(planner->facts.secret_arena, struct request);

	*request = *planner->request;
	request->podman.keep_id = true;
	planner->request = request;
	return 1;
}

static int use_stored_image(struct planner *planner, struct image_facts *image)
{
	auto_store struct store store = STORE_INIT;
	struct image_match match = { 0 };

	TRY((planner->aim == PLAN_TO_SHOW ? store_peek : store_open)(planner->arena, &store, planner->err));
	TRY(find_image(planner, &store, &match));
	image->id = match.image->id;
	image->digest = match.image->digest;
	image->name = match.name ?: match.image->names.len ? match.image->names.items[0] : image->id;
	id_space_parse(match.image->ids, &image->ids);
	if (image->ids.unowned != planner->facts.real_root)
		return err_msg(planner->err, EPERM, "%s was stored by another user", image->name);
	TRY(store_read_config(&store, match.image, &image->config));
	if (planner->facts.container_dir && !planner->facts.again)
		TRY(store_pin(&store, match.image, planner->facts.container_dir));
	int r = list_layers(planner, &store, match.image, image) ?: keep_id_for_name(planner, image);

	return r > 0 ? list_layers(planner, &store, match.image, image) : r;
}

static int use_folder(const struct planner *planner, struct image_facts *image)
{
	const struct podman_options *options = &planner->request->podman;
	auto_free char *path = realpath(options->rootfs, NULL);
	struct err *err = planner->err;
	struct stat about;

	if (!path || stat(path, &about) < 0 || !S_ISDIR(about.st_mode))
		return err_set(err, path ? ENOTDIR : errno, "use --rootfs %s", options->rootfs);
	if (streq(path, "/")) {
		err_msg(err, EINVAL, "--rootfs / is not supported");
		return err_remedy(err, "to use the host's files, write 'hedgerow run -- COMMAND'");
	}
	if (options->rootfs_overlay && planner->facts.real_root) {
		err_msg(err, ENOTSUP, "root cannot put an overlay on a --rootfs folder");
		return err_remedy(err, "make it an image with 'hedgerow import'");
	}
	vec_push(planner->arena, &image->layers, arena_strdup(planner->arena, path));
	image->direct = !options->rootfs_overlay;
	image->ids = owner_space(planner->request->quiet);
	return 0;
}

int plan_fetch_image(struct planner *planner)
{
	const struct request *request = planner->request;
	struct image_facts *image = planner->facts.image = arena_new(planner->arena, struct image_facts);

	if (request->policy.image && request->podman.rootfs)
		return err_msg(planner->err, EINVAL, "--rootfs cannot go with the image '%s'",
			       request->policy.image);
	TRY(request->podman.rootfs ? use_folder(planner, image) : use_stored_image(planner, image));
	image->scratch = image->direct ? NULL : planner->facts.container_dir;
	return 0;
}
