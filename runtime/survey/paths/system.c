/* The system's folders: which are private, and what the host's file systems allow. */
#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/paths.h"
#include "spec/oci/bundle.h"
#include "spec/paths/builtin.h"

enum {
	OVERLAY_OPTION_MAX = 3900 /* mount options take one page, and their names need some of it */
};

static bool is_among(const char *type, const char *const *types)
{
	while (*types && !streq(type, *types))
		types++;
	return *types;
}

const char *files_overlay_obstacle(struct files_survey *survey, const char *path, bool stacked)
{
	static const char *const layer_types[] = { "ext4",     "btrfs", "xfs",	"tmpfs", "zfs",
						   "f2fs",     "nfs",	"nfs4", "ext3",	 "bcachefs",
						   "squashfs", "erofs", NULL };
	const char *type = mountinfo_type(&survey->mounts, path), *bundle = survey->facts->bundle_dir;
	const struct host_mount *below = mountinfo_below(&survey->mounts, path);

	/* A user namespace may not look under the mounts that it inherits, as an overlay would. */
	if (below)
		return arena_printf(survey->arena, "%s is mounted inside it", below->path);
	if (!is_among(type, layer_types) && !(stacked && (streq(type, "overlay") || streq(type, "ecryptfs"))))
		return arena_printf(survey->arena, "it is on a file system of type %s", type);
	if (strpbrk(path, ",:\\\"") || strpbrk(bundle, ",:\\\""))
		return "its path holds a comma, colon, quote or backslash";
	return strlen(path) + 3 * strlen(bundle) > OVERLAY_OPTION_MAX ? "its path is too long" : NULL;
}

bool files_takes_upper_layer(const struct files_survey *survey, const char *path)
{
	static const char *const types[] = {
		"ext4", "btrfs", "xfs", "tmpfs", "f2fs", "ext3", "bcachefs", NULL
	};

	return is_among(mountinfo_type(&survey->mounts, path), types) && !strpbrk(path, ",:\\\"") &&
	       strlen(path) < OVERLAY_OPTION_MAX / 4 &&
	       (!survey->facts->real_root || streq(survey->facts->bundle_dir, BUNDLE_STAGE));
}

static bool refuses_idmap(const char *type)
{
	static const char *const types[] = { "overlay",	 "nfs",	  "nfs4",   "cifs", "9p",
					     "ecryptfs", "ramfs", "autofs", "nsfs", NULL };

	return is_among(type, types) || text_after(type, "fuse");
}

const char *files_idmap_obstacle(const struct files_survey *survey, const char *path)
{
	const char *type = mountinfo_type(&survey->mounts, path);

	vec_each(mount, &survey->mounts)
		if (path_within(mount->path, path) && refuses_idmap(mount->type) &&
		    streq(mountinfo_type(&survey->mounts, mount->path), mount->type))
			return mount->type;
	return refuses_idmap(type) ? type : NULL;
}

int files_survey_system(struct files_survey *survey)
{
	static const char *const private_folders[] = { "/tmp", "/var/tmp", "/run", NULL };
	static const struct path_rule system = { .effect = EFFECT_SHOW,
						 .origin = "built in: a system folder",
						 .system = true };
	static const struct path_rule fixed[] = {
		{ "/proc", KIND_FOLDER, EFFECT_KERNEL, RANK_BUILT_IN, "built in: the sandbox's own /proc" },
		{ "/dev", KIND_FOLDER, EFFECT_KERNEL, RANK_BUILT_IN, "built in: the sandbox's own /dev" },
		{ "/sys", KIND_FOLDER, EFFECT_PROTECT, RANK_LOCKED, "built in: the kernel's settings" },
	};

	TRY(mountinfo_read(survey->arena, &survey->mounts, survey->err));
	vec_push(survey->arena, &survey->rules,
		 { "/", KIND_FOLDER, EFFECT_HIDE, RANK_BUILT_IN, "built in: only what is needed is shown" });
	if (survey->facts->image)
		return 0;
	array_each(rule, fixed)
		vec_push(survey->arena, &survey->rules, *rule);
	files_add_each(
		survey, "/", private_folders,
		(struct path_rule){ .effect = EFFECT_PRIVATE, .origin = "built in: a private folder" });
	for (const char *const *folder = system_folders; *folder; folder++) {
		struct resolved found = files_resolve(survey, *folder);

		if (found.kind == KIND_FOLDER && !found.blocked)
			files_add_found(survey, &found, system);
	}
	files_add_links(survey, "/var/run", &system);
	return 0;
}
