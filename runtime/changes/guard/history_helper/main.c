/*
 * hedgerow-history OBJECTS PATH... < REFS
 *
 * Lists each file that the commits behind REFS have at or below those paths, the tips' first: its mode, its id,
 * and its name with a NUL. A command may be writing to OBJECTS. So libgit2 checks every hash, and runs with that
 * folder as its root, no network, and a limit on its time.
 */
#include <git2.h>
#include <sched.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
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

static void list(struct history *history, const git_tree_entry *entry, const char *name)
{
	uint32_t mode = git_tree_entry_filemode(entry);
	const git_oid *id = git_tree_entry_id(entry);
	git_tree *tree;

	if (!is_new(history, id, arena_printf(&history->arena, "%o %s", mode, name)))
		return;
	if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB) {
		fwrite(&mode, sizeof(mode), 1, stdout);
		fwrite(id->id, 20, 1, stdout);
		fwrite(name, strlen(name) + 1, 1, stdout);
	} else if (git_tree_lookup(&tree, history->repository, id) == 0) {
		for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
			const git_tree_entry *inner = git_tree_entry_byindex(tree, i);

			list(history, inner, arena_printf(&history->arena, "%s/%s", name, git_tree_entry_name(inner)));
		}
		git_tree_free(tree);
	}
}

static void add_commit(struct history *history, const git_oid *id)
{
	if (is_new(history, id, ""))
		vec_push(&history->arena, &history->commits, *id);
}

static void read_commit(struct history *history, git_oid id, char **paths)
{
	git_object *object = NULL, *commit = NULL;
	git_tree *tree = NULL;
	git_tree_entry *entry;

	if (git_object_lookup(&object, history->repository, &id, GIT_OBJECT_ANY) == 0 &&
	    git_object_peel(&commit, object, GIT_OBJECT_COMMIT) == 0 && git_commit_tree(&tree, (git_commit *)commit) == 0) {
		for (unsigned i = 0; i < git_commit_parentcount((git_commit *)commit); i++)
			add_commit(history, git_commit_parent_id((git_commit *)commit, i));
		for (; *paths; paths++) {
			if (git_tree_entry_bypath(&entry, tree, *paths) < 0)
				continue;
			list(history, entry, *paths);
			git_tree_entry_free(entry);
		}
	}
	fflush(stdout);
	git_tree_free(tree);
	git_object_free(commit);
	git_object_free(object);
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
	git_oid id;

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	if (argc < 2 || !confine(argv[1]) || git_libgit2_init() < 0 || git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 1) < 0 ||
	    git_odb_open(&objects, "/") < 0 || git_repository_wrap_odb(&history.repository, objects) < 0)
		return 1;
	while (fgets(line, sizeof(line), stdin))
		if (strspn(line, "0123456789abcdef") == 40 && git_oid_fromstrn(&id, line, 40) == 0)
			add_commit(&history, &id);
	for (size_t i = 0; i < history.commits.len && i < COMMITS_MAX; i++)
		read_commit(&history, history.commits.items[i], argv + 2);
	_exit(0);
}
