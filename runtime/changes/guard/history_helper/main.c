/*
 * hedgerow-history all|new|tip|blob OBJECTS PATH... < IDS
 *
 * Lists each file that the commits behind IDS have at or below those paths, the tips' first: its mode, its
 * id, and its name with a NUL. "new" leaves out the commits behind each "^ID", and what a commit has of its
 * parent; if it could read all, it ends with a mode of 0. After a line "<NANOSECONDS", "all" lists only
 * commits that were stored before that time. "tip" reads one commit, and ends as "new" does. "blob" prints
 * the file ID.
 *
 * A command may be writing to OBJECTS. So libgit2 checks every hash, and runs with that folder as its root,
 * no network, and a limit on its time.
 */
#include <git2.h>
#include <glob.h>
#include <sched.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"

enum {
	COMMITS_MAX = 20000,
	SECONDS_MAX = 3
};

struct visit {
	git_oid id;
	const char *name;
};

struct history {
	struct arena arena;
	git_repository *repository;
	VEC(git_oid) commits;
	void *seen;
	git_revwalk *walk; /* for "new" */
	bool failed;
	int64_t before; /* or 0 */
	git_odb *old_packs;
};

static int visit_order(const void *left, const void *right)
{
	const struct visit *a = left, *b = right;

	return git_oid_cmp(&a->id, &b->id) ?: strcmp(a->name, b->name);
}

static bool is_new(struct history *history, const git_oid *id, const char *name)
{
	if (tfind(&(struct visit){ *id, name }, &history->seen, visit_order))
		return false;
	struct visit *visit = arena_new(&history->arena, struct visit);

	*visit = (struct visit){ *id, arena_strdup(&history->arena, name) };
	return tsearch(visit, &history->seen, visit_order);
}

static void put(uint32_t mode, const git_oid *id, const char *name)
{
	fwrite(&mode, sizeof(mode), 1, stdout);
	fwrite(id->id, 20, 1, stdout);
	fwrite(name, strlen(name) + 1, 1, stdout);
}

static void list(struct history *history, const git_tree_entry *entry, const char *name)
{
	uint32_t mode = git_tree_entry_filemode(entry);
	const git_oid *id = git_tree_entry_id(entry);
	git_tree *tree;

	if (!is_new(history, id, arena_printf(&history->arena, "%o %s", mode, name)))
		return;
	if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB) {
		put(mode, id, name);
	} else if (git_tree_lookup(&tree, history->repository, id) == 0) {
		for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
			const git_tree_entry *inner = git_tree_entry_byindex(tree, i);

			list(history, inner,
			     arena_printf(&history->arena, "%s/%s", name, git_tree_entry_name(inner)));
		}
		git_tree_free(tree);
	} else {
		history->failed |= git_tree_entry_type(entry) == GIT_OBJECT_TREE;
	}
}

static void list_path(struct history *history, const git_tree *tree, const git_tree *parent, const char *path)
{
	git_tree_entry *entry = NULL, *old = NULL;
	int r = git_tree_entry_bypath(&entry, tree, path);

	/* A folder on the way that is missing gives the same code as one that lacks the name. */
	history->failed |= r < 0 && (r != GIT_ENOTFOUND || git_error_last()->klass != GIT_ERROR_TREE);
	if (r == 0 && (!parent || git_tree_entry_bypath(&old, parent, path) < 0 ||
		       git_oid_cmp(git_tree_entry_id(old), git_tree_entry_id(entry)) != 0))
		list(history, entry, path);
	git_tree_entry_free(entry);
	git_tree_entry_free(old);
}

static void add_commit(struct history *history, const git_oid *id)
{
	if (is_new(history, id, ""))
		vec_push(&history->arena, &history->commits, *id);
}

/* No command can set the time of a file's last change. */
static bool is_old_file(const struct history *history, const char *path)
{
	struct stat about;

	return lstat(path, &about) == 0 && S_ISREG(about.st_mode) &&
	       about.st_ctim.tv_sec * INT64_C(1000000000) + about.st_ctim.tv_nsec < history->before;
}

static void keep_to_old(struct history *history, int64_t before)
{
	git_odb_backend *pack;
	glob_t found;

	history->before = before;
	if (git_odb_new(&history->old_packs) < 0)
		_exit(1);
	if (glob("/pack/*.idx", GLOB_NOSORT, NULL, &found) != 0)
		return;
	for (char **path = found.gl_pathv; *path; path++)
		if (is_old_file(history, *path) && git_odb_backend_one_pack(&pack, *path) == 0)
			git_odb_add_backend(history->old_packs, pack, 1);
	globfree(&found);
}

static bool is_old(struct history *history, const git_oid *id)
{
	const char *text = git_oid_tostr_s(id);

	return !history->before ||
	       is_old_file(history, arena_printf(&history->arena, "/%.2s/%s", text, text + 2)) ||
	       git_odb_exists(history->old_packs, id);
}

static void read_commit(struct history *history, git_oid id, char **paths)
{
	git_commit *commit = NULL, *parent = NULL;
	git_tree *tree = NULL, *old = NULL;

	if (git_commit_lookup(&commit, history->repository, &id) < 0 || git_commit_tree(&tree, commit) < 0)
		history->failed = true;
	else if (history->walk && git_commit_parent(&parent, commit, 0) == 0)
		git_commit_tree(&old, parent);
	for (unsigned i = 0; tree && !history->walk && i < git_commit_parentcount(commit); i++)
		add_commit(history, git_commit_parent_id(commit, i));
	for (bool old_enough = tree && is_old(history, &id); old_enough && *paths; paths++)
		list_path(history, tree, old, *paths);
	fflush(stdout);
	git_tree_free(old);
	git_tree_free(tree);
	git_commit_free(parent);
	git_commit_free(commit);
}

static void add_tip(struct history *history, const char *line)
{
	git_object *object = NULL, *commit = NULL;
	bool hidden = *line == '^';
	git_oid id;

	if (git_oid_fromstrn(&id, line + hidden, 40) < 0 ||
	    git_object_lookup(&object, history->repository, &id, GIT_OBJECT_ANY) < 0 ||
	    git_object_peel(&commit, object, GIT_OBJECT_COMMIT) < 0)
		history->failed |= !hidden;
	else if (!history->walk)
		add_commit(history, git_object_id(commit));
	else if (hidden)
		git_revwalk_hide(history->walk, git_object_id(commit));
	else
		history->failed |= git_revwalk_push(history->walk, git_object_id(commit)) < 0;
	git_object_free(commit);
	git_object_free(object);
}

static void list_new(struct history *history, char **paths)
{
	git_oid id;
	int r;

	while ((r = git_revwalk_next(&id, history->walk)) == 0)
		read_commit(history, id, paths);
	if (r == GIT_ITEROVER && !history->failed)
		put(0, &(git_oid){ 0 }, "");
	fflush(stdout);
}

static void list_tip(struct history *history, char **paths)
{
	if (history->commits.len)
		read_commit(history, *history->commits.items, paths);
	if (history->commits.len && !history->failed)
		put(0, &(git_oid){ 0 }, "");
	fflush(stdout);
	history->commits.len = 0;
}

static void put_blob(struct history *history, const char *line)
{
	git_blob *blob;
	git_oid id;

	if (git_oid_fromstrn(&id, line, 40) == 0 && git_blob_lookup(&blob, history->repository, &id) == 0)
		fwrite(git_blob_rawcontent(blob), 1, (size_t)git_blob_rawsize(blob), stdout);
	fflush(stdout);
}

static bool confine(const char *objects)
{
	alarm(SECONDS_MAX);
	return chdir(objects) == 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && chroot(".") == 0 &&
	       setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0 }) == 0;
}

int main(int argc, char **argv)
{
	static char buffer[1 << 20];
	struct history history = { 0 };
	char line[4096];
	git_odb *objects;

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	if (argc < 3 || !confine(argv[2]) || git_libgit2_init() < 0 ||
	    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 1) < 0 ||
	    git_odb_open(&objects, "/") < 0 || git_repository_wrap_odb(&history.repository, objects) < 0 ||
	    (strcmp(argv[1], "new") == 0 && git_revwalk_new(&history.walk, history.repository) < 0))
		return 1;
	while (fgets(line, sizeof(line), stdin))
		if (*line == '<')
			keep_to_old(&history, strtoll(line + 1, NULL, 10));
		else
			(strcmp(argv[1], "blob") == 0 ? put_blob : add_tip)(&history, line);
	if (history.walk)
		list_new(&history, argv + 3);
	if (strcmp(argv[1], "tip") == 0)
		list_tip(&history, argv + 3);
	for (size_t i = 0; i < history.commits.len && i < COMMITS_MAX; i++)
		read_commit(&history, history.commits.items[i], argv + 3);
	_exit(0);
}
