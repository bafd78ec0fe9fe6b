#include "spec/paths/mounts.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "spec/paths/internal.h"

#define GENERATED "bind,ro,nosuid,nodev"

const struct volume host_root = { VOLUME_BIND, "the host's root", "/", "/" };

const char *mount_inner(const struct mounter *m, const char *path)
{
	return path_move(m->arena, path, m->volume->source, m->volume->target);
}

/* Scratch space exists once, at its own path. */
enum path_access mount_access(const struct mounter *m, const struct place *place)
{
	bool limited = place->access == ACCESS_SCRATCH ? m->volume != &host_root : m->volume->read_only;

	return limited && place->access > ACCESS_READ ? ACCESS_READ : place->access;
}

static bool is_staged(const struct mounter *m)
{
	return streq(m->bundle->dir, BUNDLE_STAGE);
}

/* Where the host's root is hidden, the sandbox's is a folder of the bundle. */
static void add_to_root(struct mounter *m, const char *path, mode_t mode, const char *content)
{
	bundle_add(m->arena, m->bundle, path_join(m->arena, m->bundle->config.root.path, path), mode,
		   (struct bytes){ content, strlen(content) });
}

/* Root's command could make none in a bundle on disk. */
static void add_mount_point(struct mounter *m, const char *path, bool folder)
{
	if (!is_staged(m) && !m->image && m->view->items->access == ACCESS_HIDDEN)
		add_to_root(m, path, folder ? S_IFDIR | 0755 : S_IFREG | 0444, "");
}

struct oci_mount *mount_add(struct mounter *m, const char *type, const char *source, const char *path,
			    const char *options)
{
	return bundle_mount(m->arena, m->bundle, type, source, mount_inner(m, path), options);
}

void mount_add_option(struct mounter *m, struct oci_mount *mount, const char *option)
{
	vec_push(m->arena, &mount->options, option);
}

static const char *add_file(struct mounter *m, const char *stem, mode_t mode, struct bytes content)
{
	return bundle_add(m->arena, m->bundle, arena_printf(m->arena, "%s.%u", stem, ++m->made), mode,
			  content);
}

const char *mount_add_folder(struct mounter *m, const char *stem, mode_t mode)
{
	return add_file(m, stem, S_IFDIR | mode, (struct bytes){ "", 0 });
}

static const char *empty_file(struct mounter *m)
{
	if (!m->empty_file)
		m->empty_file = add_file(m, "empty", S_IFREG | 0444, (struct bytes){ "", 0 });
	return m->empty_file;
}

static const char *empty_folder(struct mounter *m)
{
	if (!m->empty_folder)
		m->empty_folder = mount_add_folder(m, "empty", 0555);
	return m->empty_folder;
}

struct oci_mount *mount_bind_host(struct mounter *m, const char *path, bool writable, bool idmap)
{
	const struct volume *volume = m->volume;
	struct oci_mount *mount = mount_add(m, "bind", path, path, volume->shallow ? "bind" : "rbind");
	const char *options[] = {
		writable ? NULL : "rro",
		volume->suid ? NULL : "rnosuid",
		volume->dev ? NULL : "rnodev",
		volume->no_exec ? "rnoexec" : NULL,
		!idmap	   ? NULL
		: m->image ? "idmap"
			   : "ridmap",
	};

	array_each(option, options)
		if (*option)
			mount_add_option(m, mount, *option);
	return mount;
}

/* The host may remove a path before it is mounted on. Then none must be made; the guard takes over. */
static void only_if_present(struct mounter *m)
{
	struct oci_mount *last = &m->bundle->config.mounts.items[m->bundle->config.mounts.len - 1];

	/* Other runtimes pass over an unknown option only on a bind. */
	if (streq(last->type, "bind"))
		mount_add_option(m, last, "x-existing");
}

static struct oci_mount *mount_link(struct mounter *m, const char *path, const char *target)
{
	return mount_add(m, "bind",
			 add_file(m, "link", S_IFLNK | 0777, (struct bytes){ target, strlen(target) }), path,
			 GENERATED ",src-nofollow,dest-nofollow");
}

static bool holds_mounts(const struct mounter *m, const char *folder)
{
	vec_each(path, &m->shown)
		if (path_within(*path, folder))
			return true;
	return view_mount_below(m->view, folder);
}

/* Only a folder that is to hold mount points needs a file system of its own. */
static struct oci_mount *mount_hidden(struct mounter *m, const struct place *place)
{
	if (place->kind == KIND_FOLDER && holds_mounts(m, place->path))
		return mount_add(m, "tmpfs", "tmpfs", place->path, "ro,nosuid,nodev,mode=755");
	return mount_add(m, "bind", place->kind == KIND_FOLDER ? empty_folder(m) : empty_file(m), place->path,
			 GENERATED);
}

/* All share the stage's tmpfs, and so one cap. */
void mount_private(struct mounter *m, const char *path)
{
	mode_t mode = text_ends_with(path, "/tmp") || streq(path, "/dev/shm") ? 01777
		      : streq(path, "/run") || path == m->guard->shadows      ? 0755
									      : 0700;

	if (is_staged(m))
		mount_add(m, "bind", mount_add_folder(m, "private", mode), path, "bind,nosuid,nodev");
	else
		mount_add(m, "tmpfs", "tmpfs", path, arena_printf(m->arena, "nosuid,nodev,mode=%o", mode));
}

static void bind_writable(struct mounter *m, const struct place *holder, const char *path)
{
	struct oci_mount *mount = mount_bind_host(m, path, true, holder->idmap);

	if (holder->rule->effect == EFFECT_HOME)
		mount->source = path_move(m->arena, path, holder->path,
					  path_join(m->arena, m->guard->files->project, "home"));
}

static bool is_writable_here(const struct mounter *m, const struct place *place)
{
	return mount_access(m, place) == ACCESS_WRITE ||
	       (place->rule->effect == EFFECT_HOME && m->volume == &host_root);
}

/*
 * A mount point cannot be renamed, even if that mount is covered. So the pins go under a second bind, where
 * they do not turn a rename between folders into EXDEV. A nested mount namespace would shed covered mounts,
 * and the root cannot be bound twice: there, each folder is bound over itself.
 */
static void mount_pins(struct mounter *m, const struct place *holder, const char *top)
{
	struct strlist pins = { 0 };

	vec_each(pin, &m->pins[holder - m->view->items])
		if (is_writable_here(m, holder) && path_within(*pin, top) && !streq(*pin, top))
			vec_push(m->arena, &pins, *pin);
	if (m->guard->nested || streq(mount_inner(m, top), "/")) {
		vec_each(pin, &pins) {
			bind_writable(m, holder, *pin);
			only_if_present(m);
		}
	} else if (pins.len) {
		for (size_t i = pins.len; i--;) {
			mount_add(m, "bind", empty_folder(m), pins.items[i], "bind");
			only_if_present(m);
		}
		bind_writable(m, holder, top);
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

/* In a project's home, only the way to the host's writable folders matters: the guard finds them by name. */
static bool needs_pins(const struct place *place)
{
	if (!place->parent || !(place->mounted || place->kept))
		return false;
	return place->parent->access == ACCESS_WRITE ||
	       (place->parent->rule->effect == EFFECT_HOME && place->granted);
}

static void find_pins(struct mounter *m)
{
	m->pins = arena_alloc(m->arena, m->view->len * sizeof(*m->pins));
	vec_each(place, m->view) {
		if (!needs_pins(place))
			continue;
		const struct place *holder = place_holder(place);

		pin_folders(m, &m->pins[holder - m->view->items], holder->path,
			    path_parent(m->arena, place->path));
	}
}

/* The host's cgroup mounts do not match the sandbox's cgroup namespace: java misses its limits, or throws. */
static void mount_sys(struct mounter *m)
{
	mount_add(m, "sysfs", "sysfs", "/sys", "ro,nosuid,nodev,noexec");
	mount_add(m, "cgroup", "cgroup", "/sys/fs/cgroup", "ro,nosuid,nodev,noexec");
}

static void mount_for(struct mounter *m, const struct place *place)
{
	enum path_access access = mount_access(m, place);

	if (place->kind == KIND_LINK)
		mount_link(m, place->path, place->target);
	else if (is_writable_here(m, place))
		bind_writable(m, place, place->path);
	else if (access == ACCESS_HIDDEN)
		mount_hidden(m, place);
	else if (access == ACCESS_PRIVATE)
		mount_private(m, place->path);
	else if (access == ACCESS_SCRATCH)
		mount_scratch(m, place);
	else if (m->own_sys && m->volume == &host_root && streq(place->path, "/sys"))
		mount_sys(m);
	else
		mount_bind_host(m, place->path, false, place->idmap);
}

static bool needs_mount_here(const struct mounter *m, const struct place *place)
{
	enum path_access access = mount_access(m, place);

	if (place_is_shadow(m, place) && mount_access(m, place->parent) == ACCESS_WRITE)
		return false;

	if (place->kept)
		return access == ACCESS_WRITE;
	/* Anywhere else than at its own path, the host's /proc or /dev would show. */
	if (place->rule->effect == EFFECT_KERNEL && streq(place->rule->path, place->path))
		return m->volume != &host_root;
	return place->mounted && (access != ACCESS_READ || mount_access(m, place->parent) != ACCESS_READ ||
				  place->idmap != place->parent->idmap);
}

static void mount_place(struct mounter *m, const struct place *place)
{
	bool in_root = place_holder(place)->access == ACCESS_HIDDEN && !place_holder(place)->parent;

	if (in_root && place->kind == KIND_LINK) {
		add_to_root(m, place->path, S_IFLNK | 0777, place->target);
		return;
	}
	if (in_root)
		add_mount_point(m, place->path, place->kind != KIND_FILE && place->kind != KIND_SOCKET);
	if (!m->layered || m->volume != &host_root || !streq(place->path, m->layered))
		mount_for(m, place);
	if (access_shows_host(place->parent->access) && (place->kept || effect_denies(place->rule->effect)))
		only_if_present(m);
	mount_pins(m, place, place->path);
}

void mount_top(struct mounter *m, const struct volume *volume)
{
	const struct place *place = view_lookup(m->view, volume->source);

	m->volume = volume;
	if (!m->pins)
		find_pins(m);
	if (volume->kind == VOLUME_DEVICE || path_is_kernels(volume->source)) {
		mount_bind_host(m, volume->source, !volume->read_only, false);
	} else if (place->access != ACCESS_HIDDEN) {
		mount_add_option(m,
				 mount_bind_host(m, volume->source, mount_access(m, place) == ACCESS_WRITE,
						 place->idmap),
				 "rprivate");
	} else {
		m->bundle->config.root.readonly = true;
		add_mount_point(m, "/proc", true);
		add_mount_point(m, "/dev", true);
	}
}

/* Another volume may stand at, or above, where this one would show PATH. */
static bool is_covered(const struct mounter *m, const char *path)
{
	vec_each(other, &m->guard->files->volumes)
		if (other != m->volume && path_within(other->target, m->volume->target) &&
		    path_within(mount_inner(m, path), other->target))
			return true;
	return false;
}

void mount_places(struct mounter *m)
{
	const char *top = m->volume->source;
	const struct place *place = view_lookup(m->view, top);
	struct view below = view_below(m->view, top);

	mount_pins(m, place->mounted ? place : place_holder(place), top);
	vec_each(each, &below) {
		if (needs_mount_here(m, each))
			mount_place(m, each);
		if (place_needs_watch(m, each) && !is_covered(m, each->path))
			place_watch(m, each);
		if (each->lifted)
			vec_push(m->arena, &m->guard->granted, each->path);
	}
}

void mount_content(struct mounter *m, const char *path, mode_t mode, struct bytes content)
{
	/* An image's command may be any user, and nobody outside the sandbox can reach the file. */
	const char *source = add_file(m, "shown", S_IFREG | (mode & 0777) | (m->image ? 0444 : 0), content);

	bundle_mount(m->arena, m->bundle, "bind", source, path,
		     m->image ? GENERATED : GENERATED ",dest-nofollow");
	place_watch_content(m, path, content);
}

void mount_layer(struct mounter *m, const char *layer, const char *path)
{
	mount_add_option(m, mount_add(m, "overlay", "overlay", path, "ro,nosuid,nodev,userxattr"),
			 arena_printf(m->arena, "lowerdir=%s:%s", layer, path));
	m->layered = path;
}

void mount_aside(struct mounter *m, const struct place *place, const char *path, const char *aside)
{
	mount_bind_host(m, path, false, place->idmap)->destination = aside;
	mount_link(m, path, aside);
}
