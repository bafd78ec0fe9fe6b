/* Gives each volume a source and a target that hold no link, and its protections. */
#include <stdlib.h>
#include <sys/stat.h>

#include "runtime/survey/image/volume_targets.h"
#include "runtime/survey/paths/paths.h"
#include "runtime/survey/paths/volume_guards.h"

/* Makes *PATH link-free, and adds the links on the way to LINKS, each with ORIGIN. */
static int resolve_whole(const struct surveyor *surveyor, const char **path, const char *origin,
			 struct pairlist *links)
{
	struct resolved found = resolve_from_cwd(surveyor, *path);

	/* Where the way ended early, found.path is some folder above. */
	if (found.blocked || found.loops)
		return err_msg(surveyor->err, EINVAL, "%s leads to no path that can be mounted", origin);
	vec_each(link, &found.links)
		vec_push(surveyor->arena, links, { link->key, origin });
	*path = found.path;
	return 0;
}

static int resolve_source(const struct surveyor *surveyor, struct volume *volume, struct pairlist *links)
{
	struct stat about;

	if (stat(volume->source, &about) < 0)
		return err_set(surveyor->err, errno, "use %s", volume->origin);
	TRY(resolve_whole(surveyor, &volume->source, volume->origin, links));
	if (volume->kind == VOLUME_DEVICE && !S_ISCHR(about.st_mode) && !S_ISBLK(about.st_mode) &&
	    !(S_ISDIR(about.st_mode) && path_within(volume->source, "/dev")))
		return err_msg(surveyor->err, EINVAL, "%s: that is not a device", volume->origin);
	return 0;
}

static void add_links(const struct surveyor *surveyor, const char *path, const char *origin,
		      struct pairlist *links)
{
	struct resolved found = resolve_from_cwd(surveyor, path);

	vec_each(link, &found.links)
		if (!files_is_kernel_path(link->key))
			vec_push(surveyor->arena, links, { link->key, origin });
}

/* These files are not mounted, but what they hold reaches the command or its hosts. */
static void add_input_links(const struct surveyor *surveyor, struct pairlist *links)
{
	const struct policy *policy = &surveyor->request->policy;
	const struct facts *facts = surveyor->facts;

	vec_each(path, &surveyor->request->untrusted_env_files)
		add_links(surveyor, *path, "--untrusted-env-file", links);
	vec_each(credential, &policy->credentials)
		if (credential->file && credential->hosts.len)
			add_links(surveyor,
				  policy_path(surveyor->arena, policy, facts->home, facts->cwd,
					      credential->file),
				  credential->origin, links);
}

static int resolve_sources(const struct surveyor *surveyor, struct volumes *volumes)
{
	const char *rootfs = surveyor->request->podman.rootfs;
	struct pairlist links = { 0 };

	if (surveyor->facts->image)
		add_input_links(surveyor, &links);
	if (rootfs)
		TRY(resolve_whole(surveyor, &rootfs, "--rootfs", &links));
	vec_each(volume, volumes)
		if (volume->source)
			TRY(resolve_source(surveyor, volume, &links));
	vec_each(link, &links) {
		vec_each(volume, volumes) {
			if (volume->kind != VOLUME_BIND || volume->read_only ||
			    !path_within(link->key, volume->source))
				continue;
			err_msg(surveyor->err, ELOOP,
				"%s: %s is a link in a writable volume, so a command may have made it",
				link->value, link->key);
			return err_remedy(surveyor->err, "name the path that it leads to");
		}
	}
	return 0;
}

static void add_implied(const struct surveyor *surveyor, struct volumes *volumes, struct volume volume)
{
	if (!volume_at(volumes, volume.target))
		vec_push(surveyor->arena, volumes, volume);
}

static void add_image_volumes(const struct surveyor *surveyor, struct volumes *volumes)
{
	static const char *const scratch[] = { "/run", "/tmp", "/var/tmp" };
	const struct facts *facts = surveyor->facts;

	if (facts->image->direct)
		add_implied(surveyor, volumes,
			    (struct volume){ VOLUME_BIND, "--rootfs", facts->image->layers.items[0], "/",
					     .suid = true });
	vec_each(path, &facts->credential_files) {
		struct volume file = { VOLUME_BIND, *path, *path, *path, .read_only = true };

		add_implied(surveyor, volumes, file);
		file.target = image_home_path(surveyor->arena, facts, *path);
		if (file.target)
			add_implied(surveyor, volumes, file);
	}
	vec_each(path, &facts->state_dirs)
		add_implied(surveyor, volumes,
			    (struct volume){ VOLUME_BIND, *path, *path, *path, .granted = true });
	array_each(path, scratch)
		if (surveyor->request->podman.read_only)
			add_implied(surveyor, volumes,
				    (struct volume){ VOLUME_TMPFS, "--read-only", NULL, *path });
}

static int by_target(const void *a, const void *b)
{
	return strcmp(((const struct volume *)a)->target, ((const struct volume *)b)->target);
}

static int protect_volumes(const struct surveyor *surveyor, const struct volumes *volumes)
{
	struct guarded_list guarded = { 0 };

	vec_each(volume, volumes) {
		struct surveyed_volume *surveyed =
			vec_add(surveyor->arena, &surveyor->facts->volumes->volumes);

		surveyed->volume = *volume;
		if (!surveyor->facts->image || !volume->source || volume->granted)
			continue;
		if (!guarded.len)
			guarded = volume_guards_list(surveyor);
		TRY(volume_guards_apply(surveyor, &guarded, surveyed));
		if (surveyed->protections.len)
			TRY(volume_target_check(surveyor, volumes, volume));
	}
	return 0;
}

/* An overlay's lower folder takes no mount below it, so nothing in it could be hidden. */
static int check_lower_folder(const struct surveyor *surveyor)
{
	struct surveyed_volume root = { { VOLUME_BIND, "--rootfs", surveyor->facts->image->layers.items[0],
					  "/", .read_only = true } };
	struct guarded_list guarded = volume_guards_list(surveyor);

	TRY(volume_guards_apply(surveyor, &guarded, &root));
	if (root.protections.len)
		return err_msg(surveyor->err, EPERM, "--rootfs would expose %s",
			       root.protections.items[0].path);
	return 0;
}

int survey_volumes(struct surveyor *surveyor)
{
	struct volumes volumes = { 0 };

	surveyor->facts->volumes = arena_new(surveyor->arena, struct volume_facts);
	vec_each(volume, &surveyor->request->podman.volumes)
		vec_push(surveyor->arena, &volumes, *volume);
	if (surveyor->facts->image)
		add_image_volumes(surveyor, &volumes);
	if (surveyor->facts->image && surveyor->request->podman.rootfs_overlay)
		TRY(check_lower_folder(surveyor));
	if (!volumes.len)
		return 0;
	TRY(resolve_sources(surveyor, &volumes));
	if (surveyor->facts->image)
		TRY(volume_targets_resolve(surveyor, &volumes));
	qsort(volumes.items, volumes.len, sizeof(struct volume), by_target);
	return protect_volumes(surveyor, &volumes);
}
