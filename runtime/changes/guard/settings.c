/*
 * git's settings. Their shadow is a link, mounted over the file, to a private copy: git follows it to lock
 * and replace that. Each key flows by itself.
 */
#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/git_files.h"
#include "runtime/hostfs/unread.h"

static bool parse(struct settings *file, const struct version *version, struct pairlist *settings)
{
	return !version->mode || (S_ISREG(version->mode) && version->content.len <= GIT_CONFIG_MAX &&
				  git_config_parse(&file->arena, version->content, settings));
}

static struct version with_text(const struct version *like, struct bytes text)
{
	return (struct version){
		"", S_ISREG(like->mode) ? like->mode & ~(mode_t)(S_IWOTH | 0111) : S_IFREG | 0644, text
	};
}

static const char *naming(struct settings *file, const char *verb, const struct strlist *risky)
{
	if (!risky->len)
		return "cannot be read as git settings";
	return arena_printf(&file->arena, "%s %.100s%s, which may make git run a program", verb,
			    risky->items[0], risky->len > 1 ? " and more" : "");
}

/* For a file that the command may have written. Returns what the host then has. */
static struct version screen(struct settings *file, const struct version *base, const struct version *host)
{
	struct pairlist old = { 0 }, new = { 0 };
	struct strlist harmless = { 0 }, risky = { 0 };
	bool whole = parse(file, host, &new);

	parse(file, base, &old);
	keys_sort(file, &old, &new, !file->guard->plan->nested, &harmless, &risky);
	if ((whole && !risky.len) || permit_covers(file->guard->data, file->path, host->changed))
		return *host;
	struct version kept =
		with_text(base->mode ? base : host,
			  whole || !base->mode ? git_config_take(&file->arena, base->content, &new, &harmless)
					       : base->content);

	hold_take(file->guard, file->path, whole ? HELD_GIT_SETTINGS : HELD_FILE, &kept,
		  naming(file, "gained the setting", &risky));
	return kept;
}

/* `cp -a` of a repository copies the link to its shadow, which would lead nowhere on the host. */
static void fill_copied_link(struct settings *file, struct side side)
{
	struct guard *guard = file->guard;
	auto_versions struct versions shadow = { 0 };
	char text[PATH_MAX] = "";
	const char *rest = guard->plan->shadows && readlinkat(side.dir, side.name, text, sizeof(text) - 1) > 0
				   ? text_after(text, guard->plan->shadows)
				   : NULL;

	vec_each(each, &guard->watched) {
		struct watched loose = { .shadow = (*each)->shadow, .file = -1 };

		if (rest && loose.shadow >= 0 &&
		    streq(rest, arena_printf(&file->arena, "/%u/config", (*each)->number)) &&
		    versions_read_file(guard, &loose, (struct side){ loose.shadow, "config" }, &shadow) ==
			    0 &&
		    shadow.files.len)
			version_write(side, "", shadow.files.items);
	}
}

void settings_screen(struct guard *guard, const char *path)
{
	struct settings file = { guard, .path = path };
	struct watched loose = { .shadow = -1, .file = -1 };
	auto_versions struct versions host = { 0 }, none = { 0 };
	auto_fd int dir = open_no_links(AT_FDCWD, path_parent(&file.arena, path), O_PATH | O_DIRECTORY, 0);

	struct side side = { dir, strrchr(path, '/') + 1 };

	fill_copied_link(&file, side);
	if (versions_read_file(guard, &loose, side, &host) < 0)
		hold_take(guard, path, HELD_FILE, NULL, "cannot be read as git settings");
	else if (host.files.len)
		screen(&file, versions_find(&none, ""), host.files.items);
	arena_free(&file.arena);
}

static int mount_link(struct guard *guard, struct watched *watched, int target)
{
	char text[PATH_MAX];

	if (watched->read_only)
		return cover_read_only(guard, target);
	snprintf(text, sizeof(text), "%s/%u/config", guard->plan->shadows, watched->number);
	unlinkat(guard->store, "link", 0);
	if (symlinkat(text, guard->store, "link") < 0)
		return -errno;
	auto_fd int link = open_no_links(guard->store, "link", O_PATH | O_NOFOLLOW, 0);
	auto_fd int mount = link < 0 ? link : cover_with(guard, target, link);

	/* Removing its source would detach nothing, but a later link must not take its name. */
	snprintf(text, sizeof(text), "link.%u", ++guard->shadows);
	renameat(guard->store, "link", guard->store, text);
	return mount < 0 ? mount : 0;
}

static ino_t inode_of(int dir)
{
	struct stat about;

	return dir >= 0 && fstat(dir, &about) == 0 ? about.st_ino : 0;
}

/*
 * Whether the host's file is certainly the host's work. The link stood until the first change, so that one
 * is. But once it has been down, the command may have a way to the file itself.
 */
static bool restore_link(struct guard *guard, struct watched *watched, int dir, unsigned events)
{
	auto_fd int inside = cover_open(guard, watched->plan.inner);

	if (watched->shadow < 0 || inside < 0)
		return false;
	if (cover_in_place(inside))
		return !watched->told;
	int r = guard->ended ? 0 : mount_link(guard, watched, inside);
	bool first = !watched->vacated_ms && watched->restored_in == inode_of(dir);

	if (r < 0 && r != -ENOENT && r != -ENOTDIR && r != -EINVAL)
		guard_stop(guard, "cannot protect %s again after it was replaced: %s", watched->plan.path,
			   strerror(-r));
	watched->told = true;
	watched->vacated_ms = r < 0;
	watched->restored_in = inode_of(dir);
	return first && events == 1;
}

/* In place, since a new file would lose this run's link and every other's. Blank lines fill a shorter text.
 */
static int write_host(struct settings *file, struct side side, const struct version *old, struct bytes text)
{
	const char *lock = arena_printf(&file->arena, "%s.lock", side.name);
	size_t len = text.len > old->content.len ? text.len : old->content.len;
	char *padded = memset(arena_alloc(&file->arena, len + 1), '\n', len);
	auto_fd int locked = openat(side.dir, lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	auto_fd int fd = locked < 0 && !file->guard->ended
				 ? -EAGAIN
				 : open_no_links(side.dir, side.name, O_WRONLY | O_NONBLOCK, 0);
	struct stat about;
	int r = fd < 0 ? fd
		: fstat(fd, &about) < 0 || time_order(about.st_ctim, old->changed) != 0
			? -EAGAIN
			: -posix_fallocate(fd, 0, (off_t)len + !len);

	memcpy(padded, text.data, text.len);
	if (r == 0 && (r = fd_write_all(fd, padded, len)) == 0 && ftruncate(fd, (off_t)text.len) < 0)
		r = -errno;
	if (locked >= 0)
		unlinkat(side.dir, lock, 0);
	return r;
}

static void hold_rest(struct settings *file, struct watched *watched, const struct version *host,
		      const struct version *new, const struct strlist *risky)
{
	struct guard *guard = file->guard;
	struct held_file now = { watched->plan.path, git_blob_id(GIT_SHA1_LEN, new->content),
				 git_blob_id(GIT_SHA1_LEN, (struct bytes){ "", 0 }) };
	const char *keys = strlist_join(&file->arena, risky, " ");

	now.host = git_blob_id(GIT_SHA1_LEN, (struct bytes){ keys, strlen(keys) });
	if (watched->held.len && same_id(watched->held.items->new, now.new))
		return;
	bool told = watched->held.len && same_id(watched->held.items->host, now.host);

	hold_copy(guard, file->path, risky->len ? HELD_GIT_SETTINGS : HELD_FILE, host, new,
		  told ? NULL : naming(file, "has the command's setting", risky));
	watched->held.len = 0;
	vec_push(&guard->arena, &watched->held, now);
}

/* Returns what the host then has. */
static struct version flow_out(struct settings *file, struct watched *watched, struct side side,
			       struct version host, const struct version *own)
{
	struct pairlist old = { 0 }, new = { 0 };
	struct strlist harmless = { 0 }, risky = { 0 };

	if (!own->mode || !parse(file, own, &new) || !parse(file, &host, &old)) {
		if (own->mode && file->guard->ended)
			hold_rest(file, watched, &host, own, &risky);
		return host;
	}
	keys_sort(file, &old, &new, false, &harmless, &risky);
	struct bytes text = git_config_take(&file->arena, host.content, &new, &harmless);

	if (harmless.len && write_host(file, side, &host, text) == 0)
		host.content = text;
	else if (harmless.len && file->guard->ended)
		risky = git_config_differences(&file->arena, &old, &new);
	else if (harmless.len)
		watched->due_ms = now_ms() + QUIET_MS;
	struct version wanted = with_text(&host, git_config_take(&file->arena, host.content, &new, &risky));

	if (risky.len)
		hold_rest(file, watched, &host, &wanted, &risky);
	else if (watched->held.len && held_remove(file->guard->record, file->path, &(struct err){ 0 }) == 0)
		watched->held.len = 0;
	return host;
}

/* Returns what the shadow then has; no data while the command's git has its lock. */
static struct version flow_in(struct settings *file, struct watched *watched, const struct version *base,
			      const struct version *host, const struct version *own)
{
	struct bytes merged = version_same(own, base) ? host->content
						      : git_config_merge(&file->arena, base->content,
									 host->content, own->content);
	struct version new = with_text(host, merged.data ? merged : host->content);

	if (!file->guard->ended && faccessat(watched->shadow, "config.lock", F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return (struct version){ 0 };
	version_write((struct side){ watched->shadow, "config" }, "", &new);
	return new;
}

/* FLOWED is what the shadow last had of the host's. */
static void set_base(struct watched *watched, const struct version *host, const struct version *flowed)
{
	struct versions next = { 0 };

	versions_add(&next, "", host);
	versions_add(&next, "/shadow", flowed);
	versions_free(&watched->base);
	watched->base = next;
}

static void synchronize(struct settings *file, struct watched *watched, struct side side, struct version host)
{
	auto_versions struct versions own = { 0 };
	struct watched loose = { .shadow = watched->shadow, .file = -1 };
	const struct version *flowed = versions_find(&watched->base, "/shadow");

	int r = versions_read_file(file->guard, &loose, (struct side){ watched->shadow, "config" }, &own);

	/* git could make nothing of a folder or of so large a file either. */
	if (r < 0 && r != -EISDIR && r != -EFBIG && r != -EACCES) {
		unread_note(-r, file->path);
		return;
	}
	struct version inside = host.mode && !version_same(&host, flowed)
					? flow_in(file, watched, flowed, &host, versions_find(&own, ""))
					: *versions_find(&own, "");

	if (!inside.content.data)
		watched->due_ms = now_ms() + QUIET_MS;
	else if (host.mode)
		host = flow_out(file, watched, side, host, &inside);
	set_base(watched, &host, inside.content.data && host.mode ? &host : flowed);
}

void settings_check(struct guard *guard, struct watched *watched)
{
	struct settings file = { guard, .path = watched->plan.path };
	auto_fd int dir =
		open_no_links(AT_FDCWD, path_parent(&file.arena, file.path), O_PATH | O_DIRECTORY, 0);
	struct side side = { dir, strrchr(file.path, '/') + 1 };
	auto_versions struct versions read = { 0 };
	unsigned events = watched->events;

	watched->events = 0;
	bool certain = restore_link(guard, watched, dir, events);

	if (dir == -ELOOP)
		hold_detour(guard, file.path);
	else if (versions_read_file(guard, watched, side, &read) < 0)
		hold_take(guard, file.path, HELD_FILE, versions_find(&watched->base, ""),
			  "cannot be read as git settings");
	else {
		const struct version *base = versions_find(&watched->base, "");
		struct version host = *versions_find(&read, "");

		watch_collect(guard);
		certain &= !watched->events && !(watched->told && host.being_written);
		if (!version_same(&host, base)) {
			host = host.mode && may_be_commands(guard, watched, certain)
				       ? screen(&file, base, &host)
				       : host;
			guard->look_ms = now_ms();
		}
		watched->vacated_ms |= !host.mode;
		watched->due_ms = host.being_written ? now_ms() + QUIET_MS : 0;
		if (watched->shadow >= 0)
			synchronize(&file, watched, side, host);
		else
			set_base(watched, &host, &host);
	}
	arena_free(&file.arena);
}

int settings_begin(struct guard *guard, struct watched *watched)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int dir = watched->plan.present || watched->events
				  ? open_no_links(AT_FDCWD, path_parent(&arena, watched->plan.path),
						  O_PATH | O_DIRECTORY, 0)
				  : -ENOENT;
	auto_fd int target = dir < 0 ? dir : cover_open(guard, watched->plan.inner);

	watched->events = 0;
	if (target == -ENOENT || target == -ENOTDIR)
		return 0;
	TRY(target);
	TRY(watched->shadow = shadow_create(guard, watched, target));
	in_tree_begin(guard, watched);
	int r = mount_link(guard, watched, target);

	TRY(r == -ENOENT ? 0 : r);
	TRY(versions_read_file(guard, watched, (struct side){ dir, strrchr(watched->plan.path, '/') + 1 },
			       &watched->base));
	struct version host = *versions_find(&watched->base, "");

	versions_add(&watched->base, "/shadow", &host);
	watched->restored_in = inode_of(dir);
	TRY(version_write((struct side){ watched->shadow, "config" }, "", &host));
	watch_also(guard, watched, watched->shadow, true);
	return 0;
}
