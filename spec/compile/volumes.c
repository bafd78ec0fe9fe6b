#include "spec/compile/volumes.h"

#include <sys/stat.h>

/* Each comes after a comma and PREFIX; "r" makes it hold for every submount. */
static const char *limiting_options(struct arena *arena, const struct volume *volume, bool read_only,
				    const char *prefix)
{
	const char *names[] = { read_only ? "ro" : NULL, volume->suid ? NULL : "nosuid",
				volume->dev ? NULL : "nodev", volume->no_exec ? "noexec" : NULL };
	const char *options = "";

	array_each(name, names)
		if (*name)
			options = arena_printf(arena, "%s,%s%s", options, prefix, *name);
	return options;
}

static void mount_tmpfs(struct compiler *compiler, const struct volume *volume)
{
	struct arena *arena = compiler->arena;
	struct oci_mount *mount =
		bundle_mount(arena, &compiler->plan->bundle, "tmpfs", "tmpfs", volume->target,
			     limiting_options(arena, volume, volume->read_only, ""));

	strlist_extend(arena, &mount->options, &volume->data);
	if (!volume->no_copy && !path_within(volume->target, "/dev"))
		vec_push(arena, &mount->options, "tmpcopyup");
}

static void mount_bind(struct compiler *compiler, const struct volume *volume, const char *source,
		       const char *target, bool read_only)
{
	struct arena *arena = compiler->arena;
	/* No device file system can be id-mapped. */
	bool mapped = compiler->facts->real_root && compiler->facts->image && !path_within(source, "/dev") &&
		      !path_within(source, "/sys");
	const char *options =
		arena_printf(arena, "%s%s%s", volume->shallow ? "bind" : "rbind",
			     limiting_options(arena, volume, read_only, "r"), mapped ? ",idmap" : "");

	bundle_mount(arena, &compiler->plan->bundle, "bind", source, target, options);
}

static const char *empty_file(struct compiler *compiler)
{
	struct bundle *bundle = &compiler->plan->bundle;

	return bundle_add(compiler->arena, bundle,
			  arena_printf(compiler->arena, "hidden/%zu", bundle->files.len), S_IFREG | 0444,
			  (struct bytes){ "", 0 });
}

/* A mount point cannot be renamed or removed, so a bind of a path on itself holds it in place. */
static void protect(struct compiler *compiler, const struct volume *volume, const struct protected_path *path)
{
	struct arena *arena = compiler->arena;
	struct bundle *bundle = &compiler->plan->bundle;
	const char *target = path_absolute(
		arena, volume->target, arena_printf(arena, "./%s", text_after(path->path, volume->source)));

	if (path->how == PROTECT_HIDE_FOLDER)
		bundle_mount(arena, bundle, "tmpfs", "tmpfs", target, "ro,nosuid,nodev,noexec,mode=555");
	else if (path->how == PROTECT_HIDE_FILE)
		bundle_mount(arena, bundle, "bind", empty_file(compiler), target,
			     "bind,ro,nosuid,nodev,noexec");
	else if (path->how == PROTECT_LINK)
		bundle_mount(arena, bundle, "bind", path->path, target, "bind,ro,src-nofollow,dest-nofollow");
	else
		mount_bind(compiler, volume, path->path, target, path->how == PROTECT_READ_ONLY);
}

static bool is_hidden(const struct surveyed_volume *volume, const struct protected_path *path)
{
	for (const struct protected_path *above = volume->protections.items; above < path; above++)
		if (above->how == PROTECT_HIDE_FOLDER && path_within(path->path, above->path))
			return true;
	return false;
}

void compile_volume(struct compiler *compiler, const struct surveyed_volume *surveyed)
{
	const struct volume *volume = &surveyed->volume;

	if (volume->kind == VOLUME_TMPFS)
		mount_tmpfs(compiler, volume);
	else
		mount_bind(compiler, volume, volume->source, volume->target, volume->read_only);
	vec_each(path, &surveyed->protections)
		if (!is_hidden(surveyed, path))
			protect(compiler, volume, path);
}
