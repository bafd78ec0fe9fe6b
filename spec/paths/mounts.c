#include "spec/paths/mounts.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

#define READ_ONLY "rbind,rro,rnosuid,rnodev"
#define WRITABLE "rbind,rnosuid,rnodev"
#define GENERATED "bind,ro,nosuid,nodev"

static struct oci_mount *add_mount(struct mounter *m, const char *type, const char *source, const char *path,
				   const char *options)
{
	return bundle_mount(m->arena, m->bundle, type, source, path, options);
}

static void add_option(struct mounter *m, struct oci_mount *mount, const char *option)
{
	vec_push(m->arena, &mount->options, option);
}

static const char *add_file(struct mounter *m, const char *stem, mode_t mode, struct bytes content)
{
	return bundle_add(m->arena, m->bundle, arena_printf(m->arena, "%s.%u", stem, ++m->made), mode,
			  content);
}

static const char *add_folder(struct mounter *m, const char *stem, mode_t mode)
{
	return add_file(m, stem, S_IFDIR | mode, (struct bytes){ "", 0 });
}

static const char *empty_file(struct mounter *m)
{
	if (!m->empty_file)
		m->empty_file = add_file(m, "empty", S_IFREG | 0400, (struct bytes){ "", 0 });
	return m->empty_file;
}

static const char *empty_folder(struct mounter *m)
{
	if (!m->empty_folder)
		m->empty_folder = add_folder(m, "empty", 0555);
	return m->empty_folder;
}

static const char *in_new_root(struct mounter *m, const char *path)
{
	return arena_printf(m->arena, "%s/%s%s", m->bundle->dir, m->bundle->config.root.path, path);
}

static struct oci_mount *bind_host(struct mounter *m, const char *path, bool writable, bool idmap)
{
	struct oci_mount *mount = add_mount(m, "bind", path, path, writable ? WRITABLE : READ_ONLY);

	if (idmap)
		add_option(m, mount, "ridmap");
	return mount;
}

/* The host may remove a path before it is mounted on. Then none must be made; the guard takes over. */
static void only_if_present(struct mounter *m, struct oci_mount *mount)
{
	add_option(m, mount, "x-existing");
}

static struct oci_mount *mount_link(struct mounter *m, const struct place *place)
{
	struct bytes target = { place->target, strlen(place->target) };

	return add_mount(m, "bind", add_file(m, "link", S_IFLNK | 0777, target), place->path,
			 GENERATED ",src-nofollow,dest-nofollow");
}

static bool holds_mounts(const struct mounter *m, const struct place *place)
{
	const struct place *end = m->view->items + m->view->len;

	for (const struct place *below = place + 1; below < end && path_within(below->path, place->path);
	     below++)
		if (below->mounted)
			return true;
	vec_each(path, &m->shown)
		if (path_within(*path, place->path))
			return true;
	return !place->parent;
}

/* Only a folder that is to hold mount points needs a file system of its own. */
static struct oci_mount *mount_hidden(struct mounter *m, const struct place *place)
{
	if (place->kind == KIND_FOLDER && holds_mounts(m, place))
		return add_mount(m, "tmpfs", "tmpfs", place->path, "ro,nosuid,nodev,mode=755");
	return add_mount(m, "bind", place->kind == KIND_FOLDER ? empty_folder(m) : empty_file(m), place->path,
			 GENERATED);
}

static struct oci_mount *mount_private(struct mounter *m, const struct place *place)
{
	const char *mode = text_ends_with(place->path, "/tmp") ? "mode=1777"
			   : streq(place->path, "/run")	       ? "mode=755"
							       : "mode=700";

	return add_mount(m, "tmpfs", "tmpfs", place->path, arena_printf(m->arena, "nosuid,nodev,%s", mode));
}

static struct oci_mount *mount_scratch(struct mounter *m, const struct place *place)
{
	if (place->parent->access != ACCESS_READ || place->parent->idmap != place->idmap)
		bind_host(m, place->path, false, place->idmap);
	struct oci_mount *mount = add_mount(m, "overlay", "overlay", place->path, "nosuid,nodev,userxattr");

	add_option(m, mount, arena_printf(m->arena, "lowerdir=%s", in_new_root(m, place->path)));
	add_option(m, mount, arena_printf(m->arena, "upperdir=%s", add_folder(m, "upper", 0700)));
	add_option(m, mount, arena_printf(m->arena, "workdir=%s", add_folder(m, "work", 0700)));
	return mount;
}

/*
 * A mount point cannot be renamed, even if that mount is covered. So the pins go under a second bind, where
 * they do not turn a rename between folders into EXDEV. A nested mount namespace would shed covered mounts,
 * and the root cannot be bound twice: there, each folder is bound over itself.
 */
static void mount_pins(struct mounter *m, const struct place *place)
{
	const struct strlist *pins = &m->pins[place - m->view->items];

	if (m->nested || !place->parent) {
		vec_each(pin, pins)
			only_if_present(m, bind_host(m, *pin, true, place->idmap));
	} else if (pins->len) {
		for (size_t i = pins->len; i--;)
			only_if_present(m, add_mount(m, "bind", empty_folder(m), pins->items[i], "bind"));
		bind_host(m, place->path, true, place->idmap);
	}
}

/* Places come in order, so a folder that is pinned already lies above the last pin or is that pin. */
static void pin_folders(struct mounter *m, struct strlist *pins, const char *top, const char *folder)
{
	if (streq(folder, top) || (pins->len && path_within(pins->items[pins->len - 1], folder)))
		return;
	pin_folders(m, pins, top, path_parent(m->arena, folder));
	vec_push(m->arena, pins, folder);
}

static void find_pins(struct mounter *m)
{
	m->pins = arena_alloc(m->arena, m->view->len * sizeof(*m->pins));
	vec_each(place, m->view) {
		if (!place->parent || place->parent->access != ACCESS_WRITE ||
		    !(place->mounted || place->kept))
			continue;
		const struct place *holder = place_holder(place);

		pin_folders(m, &m->pins[holder - m->view->items], holder->path,
			    path_parent(m->arena, place->path));
	}
}

static struct oci_mount *mount_for(struct mounter *m, const struct place *place)
{
	if (place->kind == KIND_LINK)
		return mount_link(m, place);
	switch (place->access) {
	case ACCESS_HIDDEN:
		return mount_hidden(m, place);
	case ACCESS_PRIVATE:
		return mount_private(m, place);
	case ACCESS_SCRATCH:
		return mount_scratch(m, place);
	default:
		return bind_host(m, place->path, place->access == ACCESS_WRITE, place->idmap);
	}
}

static void mount_place(struct mounter *m, const struct place *place)
{
	struct oci_mount *mount = mount_for(m, place);

	/* Other runtimes pass over an unknown option only on a bind. */
	if (access_shows_host(place->parent->access) && (place->kept || effect_denies(place->rule->effect)) &&
	    streq(mount->type, "bind"))
		only_if_present(m, mount);
	mount_pins(m, place);
}

void mount_root(struct mounter *m)
{
	const struct place *root = m->view->items;

	find_pins(m);
	if (root->access == ACCESS_HIDDEN)
		mount_hidden(m, root);
	else
		add_option(m, bind_host(m, "/", root->access == ACCESS_WRITE, false), "rprivate");
}

void mount_places(struct mounter *m)
{
	mount_pins(m, m->view->items);
	vec_each(place, m->view)
		if (place->parent && (place->mounted || place->kept))
			mount_place(m, place);
}

void mount_content(struct mounter *m, const char *path, mode_t mode, struct bytes content)
{
	add_mount(m, "bind", add_file(m, "shown", S_IFREG | (mode & 0777), content), path,
		  GENERATED ",dest-nofollow");
}

void mount_layer(struct mounter *m, const char *layer, const char *path)
{
	add_option(m, add_mount(m, "overlay", "overlay", path, "ro,nosuid,nodev,userxattr"),
		   arena_printf(m->arena, "lowerdir=%s:%s", layer, in_new_root(m, path)));
}

void mount_aside(struct mounter *m, const struct place *place, const char *path, const char *aside)
{
	bind_host(m, path, false, place->idmap)->destination = aside;
	mount_link(m, &(struct place){ .path = path, .target = aside });
}
