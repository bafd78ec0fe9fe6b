/* Making a folder's shadow, and putting it in place. */
#include <sys/file.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/guard/internal.h"

enum {
	SHADOWS_MAX = 10000
};

int shadow_create(struct guard *guard, struct watched *watched, int like)
{
	char name[16];
	struct stat about;

	snprintf(name, sizeof(name), "%u", watched->number = ++guard->shadows);
	if (guard->shadows > SHADOWS_MAX)
		return -ENOSPC;
	if (fstat(like, &about) < 0 || mkdirat(guard->store, name, 0700) < 0)
		return -errno;
	auto_fd int fd = openat(guard->store, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (about.st_uid != geteuid())
		(void)!fchown(fd, about.st_uid, about.st_gid);
	return fchmod(fd, (about.st_mode & 0777) | (S_ISDIR(about.st_mode) ? 0 : 0755)) < 0 ? -errno
											    : fd_take(&fd);
}

/* What has a rule of its own keeps its mount, which lies under the shadow by now. */
static int carry_mounts_over(struct guard *guard, const struct watched *watched)
{
	struct view below = view_below(&guard->files->view, watched->plan.path);
	const char *done = NULL;

	vec_each(place, &below) {
		if (!(place->mounted || place->content) || (done && path_within(place->path, done)))
			continue;
		const char *rest = (done = place->path) + strlen(watched->plan.path) + 1;
		auto_fd int source = open_no_links(watched->covered, rest, O_PATH, 0);
		auto_fd int target =
			source < 0 ? -ENOENT
				   : inroot_ensure(watched->mount, rest, place->kind == KIND_FOLDER);
		auto_fd int mount = target < 0 ? target : cover_with(guard, target, source);

		TRY(source == -ENOENT ? 0 : mount);
	}
	return 0;
}

int shadow_mount(struct guard *guard, struct watched *watched, const struct versions *content, int target,
		 int real)
{
	watched->covered = target;
	watched->real = real;
	TRY(watched->shadow = shadow_create(guard, watched, target));
	vec_each(file, &content->files)
		TRY(version_write((struct side){ watched->shadow, "." }, file->name, file));
	TRY(versions_make_empty(content, watched->shadow));
	TRY(watched->mount = cover_with(guard, target, watched->shadow));
	/* Its folders are watched by the first check, which the command need not wait for. */
	watched->due_ms = 1;
	return carry_mounts_over(guard, watched);
}

/* Whether OPENED, which it closes, is FD's file: 1, 0, or a negative errno if that cannot be told. */
static int is_at(int fd, int opened)
{
	auto_fd int other = opened;
	struct stat a, b;

	if (other < 0)
		return other == -ENOENT || other == -ENOTDIR || other == -ELOOP ? 0 : other;
	return fstat(fd, &a) < 0 || fstat(other, &b) < 0 ? -errno : same_file(&a, &b);
}

int shadow_in_place(const struct guard *guard, const struct watched *watched)
{
	int r = is_at(watched->real, open_no_links(AT_FDCWD, watched->plan.path, O_PATH, 0));

	return r == 1 ? is_at(watched->shadow, cover_open(guard, watched->plan.inner)) : r;
}

void shadow_drop(struct guard *guard, struct watched *watched)
{
	char name[16];

	/* If the host renamed the folder, the shadow went along. */
	if (watched->mount >= 0 && !guard->ended)
		cover_remove(guard, watched->mount);
	snprintf(name, sizeof(name), "%u", watched->number);
	if (!guard->ended)
		tree_remove(guard->store, name, &(struct err){ 0 });
	fd_close(&watched->mount);
	fd_close(&watched->covered);
	fd_close(&watched->real);
	fd_close(&watched->shadow);
	vec_each(held, &watched->held)
		held->taken = true;
}

static uint64_t mount_of(int fd)
{
	struct statx about;

	return fd >= 0 && statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &about) == 0 ? about.stx_mnt_id : 0;
}

/* Through a second volume or mount, the command would still reach the real folder. */
static bool has_twin(const struct guard *guard, const struct watched *watched, int parent)
{
	auto_arena struct arena arena = { 0 };

	vec_each(other, &guard->watched)
		if (*other != watched && (*other)->plan.writable &&
		    streq(strrchr((*other)->plan.path, '/'), strrchr(watched->plan.path, '/')) &&
		    is_at(parent,
			  open_no_links(AT_FDCWD, path_parent(&arena, (*other)->plan.path), O_PATH, 0)))
			return true;
	return false;
}

const struct watched *shadow_spare(const struct guard *guard, const struct watched *watched, int parent)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int inner = cover_open(guard, path_parent(&arena, watched->plan.inner));
	auto_fd int folder = open_no_links(AT_FDCWD, watched->plan.path, O_RDONLY | O_DIRECTORY, 0);
	uint64_t mount = mount_of(inner);

	/* The lock is another run's guard's: two would replace each other's folder for ever. */
	if (guard->plan->nested || !mount || folder < 0 || flock(folder, LOCK_SH | LOCK_NB) < 0 ||
	    view_mount_below(&guard->files->view, watched->plan.path) || has_twin(guard, watched, parent))
		return NULL;
	vec_each(other, &guard->watched)
		if ((*other)->covered >= 0 && mount_of((*other)->covered) == mount &&
		    shadow_in_place(guard, *other) == 1)
			return *other;
	return NULL;
}

/* What reached the old folder while it was being replaced is the command's, for all we know. */
static void take_stragglers(struct guard *guard, struct watched *watched, struct side old,
			    const struct versions *content)
{
	auto_versions struct versions late = { 0 };
	auto_fd int folder = open_no_links(old.dir, old.name, O_PATH | O_DIRECTORY, 0);
	int r = versions_read(guard, watched, old, &late);

	vec_each(file, &late.files)
		if (r == 0 && !version_same(file, versions_find(content, file->name)))
			r = version_write((struct side){ watched->shadow, "." }, file->name, file);
	r = r ?: versions_make_empty(&late, watched->shadow);
	/* They may be the user's. */
	versions_make_empty(&late, watched->real);
	if (r < 0)
		hold_folder(guard, watched->plan.path, folder, "changed while it was given a private copy");
	tree_remove(old.dir, old.name, &(struct err){ 0 });
}

static int build_folder(struct guard *guard, struct watched *watched, const struct watched *spare,
			const char *name, const struct versions *content, int parent)
{
	struct stat about;

	if (fstatat(parent, strrchr(watched->plan.path, '/') + 1, &about, AT_SYMLINK_NOFOLLOW) < 0 ||
	    mkdirat(spare->real, name, 0700) < 0 ||
	    fchmodat(spare->real, name, (about.st_mode & 0777) | S_IRWXU, 0) < 0)
		return -errno;
	(void)!fchownat(spare->real, name, about.st_uid, about.st_gid, AT_SYMLINK_NOFOLLOW);
	auto_fd int real = open_no_links(spare->real, name, O_RDONLY | O_DIRECTORY, 0);
	auto_fd int target = real < 0 ? real : open_no_links(spare->covered, name, O_PATH | O_DIRECTORY, 0);

	TRY(target);
	flock(real, LOCK_EX | LOCK_NB);
	vec_each(file, &watched->base.files)
		TRY(version_write((struct side){ real, "." }, file->name, file));
	return shadow_mount(guard, watched, content, fd_take(&target), fd_take(&real));
}

static bool is_disturbed(struct guard *guard, const struct watched *watched)
{
	watch_collect(guard);
	return watched->events || marks_pending(guard, watched->plan.path);
}

/*
 * The command must never be able to open the new folder. So it is made inside one that a shadow covers, gets
 * its own there, and only then moves; a mount goes along with its folder.
 */
int shadow_replace(struct guard *guard, struct watched *watched, const struct watched *spare, int parent,
		   const struct versions *content, bool impatient)
{
	const char *own = strrchr(watched->plan.path, '/') + 1;
	uint64_t noise = 0;
	char name[32];

	(void)!getrandom(&noise, sizeof(noise), 0);
	snprintf(name, sizeof(name), ".hedgerow-%016jx", (uintmax_t)noise);
	int r = build_folder(guard, watched, spare, name, content, parent), at = spare->real;

	/* Building it took long enough for git to have begun another checkout. */
	if (r == 0 && !impatient && is_disturbed(guard, watched))
		r = -EAGAIN;
	if (r == 0 && renameat2(at, name, parent, name, RENAME_NOREPLACE) == 0) {
		at = parent;
		if (renameat2(parent, name, parent, own, RENAME_EXCHANGE) == 0) {
			take_stragglers(guard, watched, (struct side){ parent, name }, content);
			return 0;
		}
	}
	r = r ?: -errno;
	shadow_drop(guard, watched);
	tree_remove(at, name, &(struct err){ 0 });
	return r;
}
