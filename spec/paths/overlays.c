/* The host's folders whose writes go to memory, or to the project. */
#include "base/path.h"
#include "base/text.h"
#include "spec/paths/internal.h"

static const char *in_new_root(struct mounter *m, const char *path)
{
	return arena_printf(m->arena, "%s/%s%s", m->bundle->dir, m->bundle->config.root.path, path);
}

const char *layer_work_folder(struct arena *arena, const struct files_facts *files, const char *path)
{
	return arena_printf(arena, "%s/work%s", files->layers,
			    arena_replace(arena, path + strlen(files->home), "/", "_"));
}

/* KEPT is the path whose writes stay in the project, or NULL. Without "volatile", the end of a run would sync
 * the whole file system. */
static struct oci_mount *add_overlay(struct mounter *m, const char *lower, const char *path, const char *kept)
{
	const struct files_facts *files = m->guard->files;
	const char *upper =
		kept ? arena_printf(m->arena, "%s/upper%s", files->layers, kept + strlen(files->home))
		     : mount_add_folder(m, "upper", 0700);
	const char *work =
		kept ? layer_work_folder(m->arena, files, kept) : mount_add_folder(m, "work", 0700);
	struct oci_mount *mount =
		mount_add(m, "overlay", "overlay", path,
			  kept ? "nosuid,nodev,userxattr,volatile" : "nosuid,nodev,userxattr");

	mount_add_option(m, mount, arena_printf(m->arena, "lowerdir=%s", lower));
	mount_add_option(m, mount, arena_printf(m->arena, "upperdir=%s", upper));
	mount_add_option(m, mount, arena_printf(m->arena, "workdir=%s", work));
	return mount;
}

/* An overlay on disk costs as much as twenty binds. This one stays outside the root, which gets only its
 * caches. */
static void bind_cache(struct mounter *m, const char *path)
{
	const char *home = m->guard->files->home;

	if (!m->merged_home) {
		m->merged_home = mount_add_folder(m, "home", 0700);
		mount_add_option(m, add_overlay(m, home, m->merged_home, home), "x-in-bundle");
	}
	mount_add(m, "bind", path_move(m->arena, path, home, m->merged_home), path, "bind");
}

void mount_scratch(struct mounter *m, const struct place *place)
{
	const char *lower = place->rule->lower ?: place->path;
	bool kept = place->rule->lower && m->guard->files->layers;

	if (place->idmap) {
		mount_bind_host(m, lower, false, true)->destination = place->path;
		lower = in_new_root(m, place->path);
	}
	if (kept && m->guard->files->one_overlay)
		bind_cache(m, place->path);
	else
		add_overlay(m, lower, place->path, kept ? place->path : NULL);
}
