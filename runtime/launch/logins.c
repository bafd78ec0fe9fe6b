/*
 * Puts a shared login into the files where the program looks for it, with stand-ins. Those files are the
 * sandbox's to write, so nothing is taken from them but what it has done with its own login.
 *
 * For each file, the project's folder has a note, "login-HASH": the version 1, the store's name, and the
 * store's generation when the file was last looked at. By that, a logout is told from a login that has yet to
 * arrive.
 */
#include <inttypes.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/idmap.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "netns/logins/store.h"
#include "runtime/launch/login_folder.h"
#include "runtime/launch/plan.h"
#include "spec/doc/json.h"
#include "spec/env/env.h"
#include "spec/login/derive.h"
#include "spec/login/template.h"
#include "spec/paths/facts.h"
#include "spec/request/intercept_facts.h"

enum {
	FILE_MAX = 16 << 20
};

struct job {
	struct planner *planner;
	struct arena *arena; /* it holds real tokens */
	const struct login_facts *facts;
	const struct login *login;
	struct grants grants;
	const char *root; /* the project's home, or else its state folder; or NULL */
	struct err *err;
};

struct login_file {
	const char *path; /* on the host */
	struct doc *template, *content;
	bool foreign; /* it exists, and is no JSON object */
};

/* A link is not followed, and counts as foreign. */
static struct login_file read_file(const struct job *job, const char *root, const char *path,
				   const char *json)
{
	struct login_file file = { path_join(job->arena, root, path) };
	auto_fd int dir = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_fd int fd = dir < 0 ? -errno : open_no_links(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	struct bytes text = { 0 };
	struct err unused;

	json_parse(job->arena, "", (struct bytes){ json, strlen(json) }, &file.template, &unused);
	if (fd == -ENOENT ||
	    (fd >= 0 && file_read_fd(job->arena, fd, "", FILE_MAX, &text, &unused) == 0 && !text.len))
		return file;
	file.foreign = !text.len || json_parse(job->arena, "", text, &file.content, &unused) < 0 ||
		       file.content->type != DOC_MAP;
	file.content = file.foreign ? NULL : file.content;
	return file;
}

/* What root starts has a state folder through an id-mapped mount, and a home without one. */
static bool belongs_to_unowned_id(const struct job *job, const char *root)
{
	return job->planner->facts.real_root && root != job->planner->facts.files->state;
}

/* Returns a descriptor of the folder that holds PATH below ROOT, and makes it if need be. */
static int open_parent(const struct job *job, const char *root, const char *path)
{
	struct strlist names = strlist_split(job->arena, path, '/');
	auto_fd int dir = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (size_t at = 0; dir >= 0 && at + 1 < names.len; at++) {
		auto_fd int above = fd_take(&dir);

		if (belongs_to_unowned_id(job, root))
			TRY(plan_make_private(job->planner, above, names.items[at], true));
		else if (mkdirat(above, names.items[at], 0700) < 0 && errno != EEXIST)
			return -errno;
		dir = open_no_links(above, names.items[at], O_PATH | O_DIRECTORY, 0);
	}
	return dir < 0 ? -errno : fd_take(&dir);
}

/* FILLED may be NULL, to take the login out. */
static int write_file(const struct job *job, const char *root, const struct login_file *file,
		      const struct doc *filled)
{
	const struct doc *merged = template_merge(job->arena, file->template, file->content, filled);
	const char *name = strrchr(file->path, '/') + 1;
	auto_fd int dir = open_parent(job, root, file->path + strlen(root));

	if (dir < 0 || (!merged->first && unlinkat(dir, name, 0) < 0 && errno != ENOENT))
		return err_set(job->err, dir < 0 ? -dir : errno, "write %s", file->path);
	if (!merged->first)
		return 0;
	TRY(file_replace(dir, name, json_format(job->arena, merged, true), 0600, job->err));
	if (belongs_to_unowned_id(job, root) &&
	    fchownat(dir, name, UNOWNED_ID_FIRST, UNOWNED_ID_FIRST, AT_SYMLINK_NOFOLLOW) < 0)
		return err_set(job->err, errno, "write %s", file->path);
	return 0;
}

/* Agents once kept their files, real tokens included, in a state folder named as the login is. */
static int import_old(struct job *job)
{
	const char *root =
		path_join(job->arena, env_state_root(job->arena, &job->planner->facts), job->login->name);
	struct grant grant = { .project = "", .shared = 1, .made = time(NULL) };
	VEC(struct login_file) old = { 0 };

	vec_each(entry, &job->login->files) {
		struct login_file file = read_file(job, root, strrchr(entry->key, '/') + 1, entry->value);

		if (template_read(job->arena, file.template, file.content, &grant))
			vec_push(job->arena, &old, file);
	}
	array_each(token, grant.tokens)
		if (*token && strstr(*token, TAG_MARK))
			return 0;
	if (!old.len)
		return 0;
	TRY(seed_make(job->arena, &grant.seed, job->err));
	grant_learn(job->arena, &grant, NULL);
	TRY(login_store_lock(job->facts->store, job->login->name, job->err));
	int r = login_store_read(job->arena, job->facts->store, job->login->name, &job->grants, job->err);
	bool first = r == 0 && job->grants.generation == 0;

	if (first) {
		job->grants = (struct grants){ .name = job->login->name, .hosts = job->login->hosts };
		vec_push(job->arena, &job->grants.list, grant);
		r = login_store_write(job->facts->store, &job->grants, job->err);
	}
	login_store_unlock(job->facts->store);
	if (r < 0 || !first)
		return r;
	vec_each(file, &old)
		TRY(write_file(job, root, file, template_fill(job->arena, file->template, &grant)));
	say("moved the %s login out of %s; it now stays outside, and serves every project", job->login->name,
	    root);
	return 0;
}

enum holding {
	HOLDS_NOTHING,
	HOLDS_STALE, /* stand-ins that mean nothing in this run */
	HOLDS_LOGIN, /* ours, or one that is none of our business */
};

static enum holding holding_of(const struct job *job, const struct login_file *file)
{
	struct grant found = { 0 };

	if (!template_read(job->arena, file->template, file->content, &found))
		return HOLDS_NOTHING;
	for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
		if (found.tokens[kind] &&
		    (!strstr(found.tokens[kind], TAG_MARK) ||
		     grants_find(job->arena, &job->grants, job->planner->facts.files->workspace, kind,
				 found.tokens[kind])))
			return HOLDS_LOGIN;
	return HOLDS_STALE;
}

struct note {
	const char *path, *start;
	int64_t seen; /* the generation, or -1 */
};

static int read_note(const struct job *job, const char *file, struct note *note)
{
	struct bytes text;

	note->path = arena_printf(job->arena, "%s/login-%s", path_parent(job->arena, job->root),
				  derive_hex(job->arena, job->login->name, file, 16));
	note->start = arena_printf(job->arena, "1 %s ", login_store_name(job->arena, job->login));
	int r = file_read(job->arena, AT_FDCWD, note->path, 1024, &text, job->err);
	const char *number = r == 0 ? text_after(text.data, note->start) : NULL;
	int64_t seen = number ? strtoll(number, NULL, 10) : -1;

	note->seen = seen > (int64_t)job->grants.generation ? -1 : seen;
	return r == -ENOENT ? 0 : r;
}

/* After the file, or a start that fails in between would pass for a logout. */
static int write_note(const struct job *job, const struct note *note, const struct grant *shared)
{
	const char *line = arena_printf(job->arena, "%s%" PRIu64 "\n", note->start, job->grants.generation);

	if (note->seen >= (shared ? (int64_t)shared->shared : 0))
		return 0;
	return file_replace(AT_FDCWD, note->path, (struct bytes){ line, strlen(line) }, 0600, job->err);
}

/* A command made it, and perhaps not at the user's wish. */
static void tell_of_arrival(const struct job *job, const struct grant *shared)
{
	const char *name = job->login->name;

	if (*shared->project && !streq(shared->project, job->planner->facts.files->workspace))
		say("this project now has the %s login of %s, made in %s; if that is not yours, run "
		    "'hedgerow logins --forget %s'",
		    name, grant_account(shared) ?: "an unnamed account", shared->project, name);
}

/* Where below `root` the program looks for PATH, which starts with "~/"; or NULL if that place does not last.
 */
static const char *place_of(const struct job *job, const char *path)
{
	const struct files_facts *files = job->planner->facts.files;
	const char *place = NULL;
	size_t longest = 0;

	if (job->root != files->state)
		return path + 2;
	vec_each(item, &job->planner->request->policy.settings) {
		const char *moved = item->moved_by ? pairlist_get(&files->moved, item->moved_by) : NULL;

		if (moved && path_within(path, item->folder) && strlen(item->folder) > longest) {
			longest = strlen(item->folder);
			place = arena_printf(job->arena, "%s%s", moved + strlen(job->root), path + longest) +
				1;
		}
	}
	return place;
}

static int place(const struct job *job, const struct pair *entry)
{
	const struct files_facts *files = job->planner->facts.files;
	const char *home = job->root, *name = job->login->name;
	struct login_file file = read_file(job, home, place_of(job, entry->key), entry->value);
	const struct grant *shared = grants_shared(&job->grants);
	const struct doc *filled = shared ? template_fill(job->arena, file.template, shared) : NULL;
	enum holding holding = holding_of(job, &file);
	bool first = entry == job->login->files.items;
	struct note note;

	if (file.foreign && filled)
		say("the %s login is left out, since %s is no plain JSON file; remove that", name, file.path);
	if (file.foreign)
		return 0;
	TRY(read_note(job, home == files->state ? file.path + strlen(home) : entry->key, &note));
	bool had_it = filled && note.seen >= 0 &&
		      (note.seen >= (int64_t)shared->shared || streq(shared->project, files->workspace));

	if (holding == HOLDS_STALE || (holding == HOLDS_NOTHING && filled && !had_it)) {
		TRY(write_file(job, home, &file, filled));
		if (filled && first)
			tell_of_arrival(job, shared);
	}
	if (holding == HOLDS_NOTHING && had_it && !job->facts->has_key && first)
		say("this project has logged out of %s, and the others have not; 'hedgerow logins --forget "
		    "%s' ends the "
		    "login for all, and --share brings it back here",
		    name, name);
	return write_note(job, &note, shared);
}

/* See runtime/container/callback.h, which does without the watch if there is none. */
static void watch_folder(const struct job *job, struct login_facts *facts)
{
	const char *home = job->root, *path = place_of(job, job->login->files.items[0].key);
	auto_fd int folder = open_parent(job, home, path);
	auto_fd int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	facts->file = path_join(job->planner->arena, home, path);
	if (folder >= 0 && watch >= 0 &&
	    inotify_add_watch(watch, fd_path(folder).text, IN_OPEN | IN_CREATE | IN_DELETE) >= 0)
		facts->activity = fd_take(&watch);
}

static int prepare_login(struct planner *planner, struct login_facts *facts)
{
	auto_arena struct arena scratch = { 0 };
	const struct files_facts *files = planner->facts.files;
	struct job job = { planner,
			   &scratch,
			   facts,
			   facts->login,
			   .root = files->state
					   ?: files->project ? path_join(&scratch, files->project, "home")
							     : NULL,
			   .err = planner->err };

	TRY(facts->store = login_store_open(&scratch, job.login, job.err));
	TRY(login_store_read(&scratch, facts->store, job.login->name, &job.grants, job.err));
	if (job.grants.generation == 0)
		TRY(import_old(&job));
	if (!job.login->files.len)
		return 0;
	if (!place_of(&job, job.login->files.items[0].key)) {
		if (grants_shared(&job.grants) && !facts->has_key)
			say("the %s login is left out, since it goes only into a project's home; log in "
			    "again, or use --home project and no image",
			    job.login->name);
		return 0;
	}
	vec_each(entry, &job.login->files)
		if (pairlist_get(&job.login->files, entry->key) == entry->value && place_of(&job, entry->key))
			TRY(place(&job, entry));
	if (job.login->callback_port)
		watch_folder(&job, facts);
	return 0;
}

int plan_prepare_logins(struct planner *planner)
{
	vec_each(login, &planner->facts.intercept->logins)
		TRY(prepare_login(planner, login));
	return 0;
}
