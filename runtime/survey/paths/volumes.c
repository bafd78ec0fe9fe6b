/* Volumes. Each source is a grant like any other, and shows what the view has there. */
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/inroot.h"
#include "runtime/survey/image/image.h"
#include "runtime/survey/paths/paths.h"
#include "runtime/trust/inputs.h"

static int add_source(struct files_survey *survey, struct volume *volume)
{
	const char *path = path_from(survey->arena, survey->facts->cwd, volume->source);
	struct path_rule rule =
		files_policy_rule(volume->read_only ? EFFECT_SHOW : EFFECT_WRITE, volume->origin);
	struct resolved found = files_resolve(survey, path);
	struct stat about;

	if (stat(path, &about) < 0)
		return err_set(survey->err, errno, "use %s", volume->origin);
	/* Where the way ended early, found.path is some folder above. */
	if (found.blocked || found.loops)
		return err_msg(survey->err, EINVAL, "%s leads to no path that can be mounted",
			       volume->origin);
	TRY(found.links.len ? input_resolve(survey->arena, path, &found.path, survey->err) : 0);
	volume->source = found.path;
	volume->target = arena_strdup(survey->arena, volume->target); /* the guard reads it */
	/* It lies among hedgerow's own files, and has the image's owners. */
	rule.unlocks = volume->managed;
	rule.idmap &= !volume->managed;
	if (volume->kind == VOLUME_DEVICE) {
		files_add_links(survey, path, &rule);
		if (S_ISCHR(about.st_mode) || S_ISBLK(about.st_mode) ||
		    (S_ISDIR(about.st_mode) && path_within(found.path, "/dev")))
			return 0;
		return err_msg(survey->err, EINVAL, "%s: that is not a device", volume->origin);
	}
	if (found.kind == KIND_SOCKET)
		files_add(survey, path, files_policy_rule(EFFECT_SOCKET, volume->origin));
	rule.unlocks |=
		survey->request->podman.own_rootfs && path_within(path, survey->request->podman.rootfs);
	if (!survey->facts->image)
		return files_add_named(survey, path, rule);
	files_add(survey, path, rule);
	return 0;
}

int files_grant_volumes(struct files_survey *survey)
{
	const struct image_facts *image = survey->facts->image;
	const char *rootfs = survey->request->podman.rootfs;
	struct volumes *volumes = &survey->files->volumes;

	vec_each(volume, &survey->request->podman.volumes)
		vec_push(survey->arena, volumes, *volume);
	if (rootfs) {
		struct volume root = { VOLUME_BIND, "--rootfs", rootfs, "/", !image->direct, .suid = true };

		if (image->direct)
			vec_push(survey->arena, volumes, root);
		else
			TRY(add_source(survey, &root));
	}
	vec_each(volume, volumes)
		if (volume->source)
			TRY(add_source(survey, volume));
	return 0;
}

const struct volume *files_volume_of(const struct files_survey *survey, const char *path)
{
	vec_each(volume, &survey->files->volumes)
		if (volume->kind == VOLUME_BIND && path_within(path, volume->source))
			return volume;
	return NULL;
}

static void add_implied(struct files_survey *survey, struct volume volume)
{
	if (volume.target && !volume_at(&survey->request->podman.volumes, volume.target))
		vec_push(survey->arena, &survey->files->volumes, volume);
}

static void show_at(struct files_survey *survey, const char *path, const char *target, bool read_only)
{
	add_implied(survey, (struct volume){ VOLUME_BIND, path, files_resolve(survey, path).path, target,
					     read_only });
}

/* The image has a root and system folders of its own, so one policy can grant those to runs on the host's
 * files. */
static bool is_own_grant(const struct files_survey *survey, const struct place *place)
{
	static const char *const images[] = { "/",    "/bin",  "/etc", "/lib", "/lib64", "/opt",
					      "/run", "/sbin", "/sys", "/tmp", "/usr",	 "/var" };

	array_each(folder, images)
		if (streq(place->path, *folder))
			return false;
	return access_shows_host(place->access) && place->kind != KIND_ABSENT && place->kind != KIND_LINK &&
	       place->granted && !files_volume_of(survey, place->path);
}

/* What the policy grants outside every volume is at its own path, as on the host's files. */
static void add_image_volumes(struct files_survey *survey)
{
	static const char *const scratch[] = { "/run", "/tmp", "/var/tmp" };
	const struct facts *facts = survey->facts;

	vec_each(path, &facts->credential_files) {
		const char *in_home = image_home_path(survey->arena, facts, *path);

		show_at(survey, *path, *path, true);
		show_at(survey, *path, in_home, true);
	}
	vec_each(path, &facts->state_dirs)
		show_at(survey, *path, *path, false);
	vec_each(place, &survey->files->view)
		if (is_own_grant(survey, place))
			add_implied(survey, (struct volume){ VOLUME_BIND, place->rule->origin, place->path,
							     place->path });
	array_each(path, scratch)
		if (survey->request->podman.read_only)
			add_implied(survey, (struct volume){ VOLUME_TMPFS, "--read-only", NULL, *path });
}

static int check_source(struct files_survey *survey, const struct volume *volume)
{
	const struct place *place = view_lookup(&survey->files->view, volume->source);

	if (access_shows_host(place->access) || path_is_kernels(volume->source))
		return 0;
	err_msg(survey->err, EPERM, "%s would expose %s, which is hidden (%s)", volume->origin,
		volume->source, (place->lock ?: place->rule)->origin);
	return err_remedy(survey->err, "mount another path");
}

/* A command that can make mount namespaces can leave a mount behind, and then rename what stood under it. */
static int check_nesting(struct files_survey *survey, const struct volume *volume)
{
	struct view below = view_below(&survey->files->view, volume->source);

	if (!survey->facts->image || !request_may_mount(survey->request) || volume->read_only)
		return 0;
	vec_each(place, &below) {
		if (!place->lock || !place->mounted)
			continue;
		err_msg(survey->err, EPERM,
			"%s holds %s, which cannot be protected from a command that may nest", volume->origin,
			place->path);
		return err_remedy(survey->err, "keep that outside the volume, or make the volume read-only");
	}
	return 0;
}

/* The host's path for the target, if it lies among files that a command can write; or NULL. */
static const char *target_on_host(struct files_survey *survey, const struct volume *volume)
{
	const struct volume *outer = volume_around(&survey->files->volumes, volume->target);

	if (outer)
		return path_move(survey->arena, volume->target, outer->target, outer->source);
	return files_access(survey, volume->target) == ACCESS_WRITE && !survey->facts->image ? volume->target
											     : NULL;
}

/* A link on the way could send the volume to one place, and the mounts in it to another. */
static int check_target(struct files_survey *survey, const struct volume *volume)
{
	const char *path = view_mount_below(&survey->files->view, volume->source)
				   ? target_on_host(survey, volume)
				   : NULL;
	auto_fd int fd = path ? open_no_links(AT_FDCWD, path, O_PATH, 0) : -ENOENT;

	if (fd >= 0 || fd == -ENOENT || fd == -ENOTDIR)
		return 0;
	/* The sandbox's set-up passes through a folder that is closed to us, and follows a link behind it. */
	if (fd != -ELOOP)
		return err_set(survey->err, -fd, "look for links in %s, the target of %s", path,
			       volume->origin);
	err_msg(survey->err, ELOOP, "%s holds protected files, and its target leads through a link",
		volume->origin);
	return err_remedy(survey->err, "choose a target with no link in it");
}

/* An overlay's lower folder takes no mount below it, so nothing in it could be hidden. */
static int check_lower_folder(struct files_survey *survey, const char *folder)
{
	struct view below = view_below(&survey->files->view, folder);

	TRY(check_source(survey, &(struct volume){ VOLUME_BIND, "--rootfs", folder }));
	vec_each(place, &below)
		if (place->mounted && !access_shows_host(place->access))
			return err_msg(survey->err, EPERM, "--rootfs would expose %s", place->path);
	return 0;
}

static int by_target(const void *a, const void *b)
{
	return strcmp(((const struct volume *)a)->target, ((const struct volume *)b)->target);
}

int files_place_volumes(struct files_survey *survey)
{
	const struct image_facts *image = survey->facts->image;
	struct volumes *volumes = &survey->files->volumes;

	if (image)
		add_image_volumes(survey);
	if (image && survey->request->podman.rootfs_overlay)
		TRY(check_lower_folder(survey, image->layers.items[0]));
	if (!volumes->len)
		return 0;
	if (image)
		TRY(image_resolve_targets(survey->arena, survey->facts, volumes, survey->err));
	qsort(volumes->items, volumes->len, sizeof(struct volume), by_target);
	vec_each(volume, volumes) {
		if (volume->kind != VOLUME_BIND)
			continue;
		TRY(check_source(survey, volume));
		TRY(check_nesting(survey, volume));
		TRY(check_target(survey, volume));
	}
	return 0;
}
