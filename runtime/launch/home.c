/*
 * Makes a project's home ready for one run. Other runs may be using it, and any of them, or an earlier one,
 * may have left anything in it.
 */
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/idmap.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/hostfs/project.h"
#include "runtime/launch/plan.h"
#include "runtime/launch/settings.h"
#include "spec/env/env.h"
#include "spec/paths/facts.h"
#include "spec/request/intercept_facts.h"
#include "spec/settings/signing.h"

#define MOUNT_POINTS "mount-points"

enum {
	MOUNT_POINTS_MAX = 16 << 20
};

struct home {
	struct planner *planner;
	struct arena *arena;
	struct files_facts *files;
	const char *path; /* inside */
	int project, folder;
	bool alone; /* no other run was using it */
	struct env_variables variables;
};

/* Returns an O_PATH descriptor of the folder, which its owner can then use. */
static int open_folder(int dir, const char *name)
{
	auto_fd int fd = openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0 ||
	    (~about.st_mode & S_IRWXU && chmod(fd_path(fd).text, about.st_mode | S_IRWXU) < 0))
		return -errno;
	return fd_take(&fd);
}

static int record(const struct home *home, const char *path)
{
	auto_fd int fd = openat(home->project, MOUNT_POINTS, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 ? -errno : fd_write_all(fd, path, strlen(path) + 1);
}

/* What is of the wrong kind would lead a mount astray. It may be the project's work, so it is kept. */
static int clear_way(const struct home *home, int dir, const char *path, bool folder)
{
	const char *name = strrchr(path, '/') + 1;
	struct stat about;

	if (fstatat(dir, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -errno;
	if (folder ? S_ISDIR(about.st_mode) : S_ISREG(about.st_mode))
		return 0;
	const char *aside = arena_printf(home->arena, "%.200s.moved-%ju", name, (uintmax_t)about.st_ino);

	if (renameat(dir, name, dir, aside) < 0)
		return errno == ENOENT ? 0 : -errno;
	vec_push(home->arena, &home->files->warnings,
		 arena_printf(home->arena,
			      "~%s in the project's home was in the way of a mount, and is now %s", path,
			      aside));
	return 0;
}

/* PATH starts with a slash. For a folder, returns its descriptor. */
static int make_mount_point(const struct home *home, const char *path, bool folder)
{
	const char *name = strrchr(path, '/') + 1;
	auto_fd int dir = name == path + 1 ? open_folder(home->folder, ".")
					   : make_mount_point(home, path_parent(home->arena, path), true);

	TRY(dir);
	TRY(clear_way(home, dir, path, folder));
	int made = plan_make_private(home->planner, dir, name, folder);

	TRY(made > 0 ? record(home, path) : made);
	return folder ? open_folder(dir, name) : open_folder(dir, ".");
}

static bool is_ready(const struct home *home, const char *path, bool folder)
{
	auto_fd int fd = open_no_links(home->folder, path + 1, O_PATH | (folder ? O_DIRECTORY : 0), 0);
	struct stat about;

	return fd >= 0 && (folder || (fstat(fd, &about) == 0 && S_ISREG(about.st_mode)));
}

static int make_mount_points(const struct home *home)
{
	struct view below = view_below(&home->files->view, home->path);

	vec_each(place, &below) {
		const char *path = place->path + strlen(home->path);
		bool folder = place->kind == KIND_FOLDER && !place->content;

		if (!(place->mounted || place->content) || place_holder(place)->rule->effect != EFFECT_HOME ||
		    is_ready(home, path, folder))
			continue;
		auto_fd int fd = make_mount_point(home, path, folder);

		if (fd < 0) {
			err_set(home->planner->err, -fd, "make a mount point for %s in the project's home",
				place->path);
			return err_remedy(home->planner->err, "empty that with 'hedgerow home --reset'");
		}
	}
	return 0;
}

static void remove_if_empty(const struct home *home, const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	auto_fd int dir =
		open_no_links(home->folder, path_parent(home->arena, arena_printf(home->arena, ".%s", path)),
			      O_PATH | O_DIRECTORY, 0);
	struct stat about;

	if (dir >= 0 && fstatat(dir, name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (S_ISDIR(about.st_mode) || !about.st_size))
		unlinkat(dir, name, S_ISDIR(about.st_mode) ? AT_REMOVEDIR : 0);
}

/* An empty settings file stops some tools. Only with no other run: removing a mount point detaches their
 * mounts. */
static int drop_old_mount_points(const struct home *home)
{
	const struct view *view = &home->files->view;
	struct bytes text = { 0 };
	struct strlist old = { 0 };
	int r = file_read(home->arena, home->project, MOUNT_POINTS, MOUNT_POINTS_MAX, &text,
			  home->planner->err);
	char *kept = arena_alloc(home->arena, text.len + 2), *end = kept;

	TRY(r == -ENOENT ? 0 : r);
	for (const char *path = text.data; text.len && path < text.data + text.len;
	     path += strlen(path) + 1) {
		const char *inside = path_join(home->arena, home->path, path);
		const struct place *place = view_lookup(view, inside);

		if (*path == '/' && (place->mounted || place->content) && streq(place->path, inside)
			    ? true
			    : view_mount_below(view, inside) != NULL)
			end = stpcpy(end, path) + 1;
		else if (*path == '/')
			vec_push(home->arena, &old, path);
	}
	for (size_t i = old.len; i--;)
		remove_if_empty(home, old.items[i]);
	return old.len ? file_replace(home->project, MOUNT_POINTS,
				      (struct bytes){ kept, (size_t)(end - kept) }, 0600, home->planner->err)
		       : 0;
}

static enum settings_access settings_access(const void *context, const char *path)
{
	const struct home *home = context;
	const struct place *place = view_lookup(&home->files->view, path);

	if (place->lock || (place->rule->effect == EFFECT_HIDE && place->rule->rank == RANK_POLICY))
		return place->lock && access_shows_host(place->access) ? SETTINGS_SHOWN : SETTINGS_DENIED;
	if (place->access == ACCESS_WRITE || path_within(path, home->files->workspace))
		return SETTINGS_WRITABLE;
	return access_shows_host(place->access) ? SETTINGS_SHOWN : SETTINGS_HIDDEN;
}

static bool variable_enters(const void *context, const char *name)
{
	struct home *home = (struct home *)context;
	const struct request *request = home->planner->request;

	if (streq(name, SIGNING_GPG_AGENT))
		return env_grants_gpg_agent(&request->policy);
	if (streq(name, "SSH_AUTH_SOCK") && request->policy.ssh_agent)
		return true;
	if (!home->variables.len)
		home->variables = env_decide(home->arena, request, &home->planner->facts);
	vec_each(variable, &home->variables)
		if (streq(variable->name, name) &&
		    (variable->enters || policy_credential(&request->policy, name)))
			return true;
	return false;
}

/* A state folder is id-mapped, so what is in root's stays root's. */
static int copy_settings(struct home *home)
{
	const struct facts *facts = &home->planner->facts;
	bool unowned = facts->real_root && !home->files->state;
	struct settings_job job = {
		.home = facts->home,
		.environ = facts->environ,
		.project = home->project,
		.project_home = home->folder,
		.access = settings_access,
		.enters = variable_enters,
		.context = home,
		.ssh_agent = home->planner->request->policy.ssh_agent,
		.owner = unowned ? UNOWNED_ID_FIRST : facts->uid,
		.group = unowned ? UNOWNED_ID_FIRST : facts->gid,
	};

	if (!home->files->state)
		TRY(settings_sync(home->arena, &job, &home->files->warnings, home->planner->err));
	return plan_carry_settings(home->planner, job);
}

/* The project may have a file of its own at that path, or the copy of the user's settings. */
static bool has_own(const struct home *home, const char *path)
{
	const char *rest = text_after(path, home->planner->facts.home);
	auto_fd int own = rest && *rest == '/' ? open_no_links(home->folder, rest + 1, O_PATH, 0) : -1;

	return own >= 0 || own == -ELOOP;
}

static void drop_needless_lines(const struct home *home)
{
	struct pairlist unseen = { 0 };
	struct strlist warnings = { 0 };

	vec_each(line, &home->files->unseen)
		if (!has_own(home, line->key))
			vec_push(home->arena, &unseen, *line);
	vec_each(line, &home->files->warnings) {
		const char *end = strstr(*line, SETTINGS_UNSEEN);

		if (!end ||
		    !has_own(home, arena_copy(home->arena, *line,
					      (size_t)((strstr(*line, SETTINGS_NAMED_BY) ?: end) - *line))))
			vec_push(home->arena, &warnings, *line);
	}
	home->files->unseen = unseen;
	home->files->warnings = warnings;
}

static int open_home(struct home *home, int lock)
{
	struct err *err = home->planner->err;

	home->alone = flock(lock, LOCK_EX | LOCK_NB) == 0;
	if (!home->alone && TEMP_FAILURE_RETRY(flock(lock, LOCK_SH)) < 0)
		return err_set(err, errno, "lock %s", home->files->project);
	home->project = open(home->files->project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int r = home->project < 0 ? -errno : plan_make_private(home->planner, home->project, "home", true);

	if (r < 0 || (r = home->folder = open_folder(home->project, "home")) < 0)
		return err_set(err, -r, "open %s/home", home->files->project);
	if (!home->alone)
		return 0;
	TRY(drop_old_mount_points(home));
	return TEMP_FAILURE_RETRY(flock(lock, LOCK_SH)) < 0
		       ? err_set(err, errno, "lock %s", home->files->project)
		       : 0;
}

static void home_close(struct home *home)
{
	fd_close(&home->project);
	fd_close(&home->folder);
}

int plan_prepare_home(struct planner *planner)
{
	struct files_facts *files = planner->facts.files;
	__attribute__((cleanup(home_close))) struct home home = { planner, planner->arena,
								  files,   files->home,
								  -1,	   -1 };

	TRY(planner->held[0] = project_create(planner->arena, files->workspace, planner->err));
	TRY(open_home(&home, planner->held[0]));
	TRY(copy_settings(&home));
	if (planner->facts.intercept)
		TRY(settings_certificates(planner->arena, home.project,
					  &planner->facts.intercept->of_settings, planner->err));
	drop_needless_lines(&home);
	if (planner->aim == PLAN_TO_RUN)
		TRY(plan_prepare_layers(planner, home.alone ? home.folder : -1));
	return make_mount_points(&home);
}

int plan_prepare_state(struct planner *planner)
{
	struct files_facts *files = planner->facts.files;
	__attribute__((
		cleanup(home_close))) struct home home = { planner, planner->arena, files, NULL, -1, -1 };

	if ((planner->held[0] = project_create(planner->arena, files->workspace, planner->err)) < 0)
		return planner->err->remedy[0]
			       ? planner->held[0]
			       : err_remedy(planner->err,
					    "point XDG_DATA_HOME at a folder that you can write to");
	home.project = open(path_parent(planner->arena, files->state), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (home.project < 0 || TEMP_FAILURE_RETRY(flock(planner->held[0], LOCK_SH)) < 0 ||
	    (mkdirat(home.project, "state", 0700) < 0 && errno != EEXIST) ||
	    (home.folder = open_folder(home.project, "state")) < 0)
		return err_set(planner->err, errno, "open %s", files->state);
	return copy_settings(&home);
}
