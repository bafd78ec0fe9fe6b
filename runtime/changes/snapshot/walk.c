#include "runtime/changes/snapshot/walk.h"

#include <limits.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/changes/index.h"
#include "runtime/changes/snapshot/ignore.h"
#include "runtime/changes/snapshot/judge.h"

enum {
	LEVELS_MAX = 256,
	RULES_MAX = 1 << 20,
};

/* What holds in a folder. */
struct tracked {
	bool read, unknown;
	struct strlist names; /* sorted */
};

struct level {
	const struct ignore *rules;
	const char *checkout;
	struct tracked *tracked; /* by the checkout */
	bool in_git;
	unsigned depth;
};

/* git follows no link to its rules. Rules that cannot be read leave nothing out. */
static const struct ignore *add_rules(struct walk *walk, const struct ignore *rules, const char *folder,
				      const char *name)
{
	const char *path = path_join(walk->arena, folder, name);
	struct node found = { .file = path };
	const struct node *node = &found;
	struct bytes text;
	struct stat about;

	if (walk->base && run_root_of(walk->run, path))
		node = tree_find(walk->base, path);
	else if (lstat(path, &about) == 0)
		found.is = stamp_of(&about);
	if (!node || !S_ISREG(node->is.mode) || node->is.size > RULES_MAX ||
	    packs_read(walk->store, walk->arena, node, &text) < 0)
		return rules;
	return ignore_add(walk->arena, rules, folder, text.data);
}

static void enter_checkout(struct walk *walk, struct level *level, const char *folder)
{
	level->rules = add_rules(walk, NULL, folder, ".git/info/exclude");
	level->checkout = folder;
	level->tracked = arena_new(walk->arena, struct tracked);
}

/* The first entry of each folder that has any is enough. */
static void read_tracked(struct walk *walk, const struct level *level)
{
	auto_arena struct arena scratch = { 0 };
	const char *dot_git = path_join(&scratch, level->checkout, ".git"), *last = "";
	const char *pointer = git_read_pointer(&scratch, dot_git, "gitdir: ");
	struct git_entries entries = { 0 };
	struct git_index index;

	level->tracked->read = true;
	int r = index_read(&scratch, path_absolute(&scratch, "/", pointer ?: dot_git), NULL, &index,
			   &entries);
	auto_free char *real = r == -ELOOP ? realpath(pointer ?: dot_git, NULL) : NULL;

	level->tracked->unknown = (real ? index_read(&scratch, real, NULL, &index, &entries) : r) < 0;
	vec_each(entry, &entries) {
		const char *slash = strrchr(entry->name, '/');

		if (slash && strncmp(last, entry->name, (size_t)(slash + 1 - entry->name)) != 0)
			vec_push(walk->arena, &level->tracked->names,
				 last = arena_strdup(walk->arena, entry->name));
	}
}

static int by_start(const void *start, const void *name)
{
	return strncmp(start, *(const char *const *)name, strlen(start));
}

/* An index that cannot be read may list anything. */
static bool is_tracked(struct walk *walk, const struct level *level, const char *path)
{
	if (!level->tracked)
		return false;
	if (!level->tracked->read)
		read_tracked(walk, level);
	const struct strlist *names = &level->tracked->names;

	if (level->tracked->unknown)
		return true;
	return names->len && bsearch(arena_printf(walk->arena, "%s/", path + strlen(level->checkout) + 1),
				     names->items, names->len, sizeof(*names->items), by_start);
}

static unsigned reason_to_leave(struct walk *walk, const struct level *level, const char *path)
{
	if (!walk->run)
		return 0;
	if (strlist_has(&walk->run->notes.own, path))
		return NODE_OWN;
	const struct node *before = walk->base ? tree_find(walk->base, path) : NULL;

	if (before)
		return before->is.flags & NODE_IGNORED;
	if (!level->depth || level->in_git || text_ends_with(path, "/.git") ||
	    !ignore_has_folder(level->rules, path))
		return 0;
	return judge_holds_protected(walk->run, path) || is_tracked(walk, level, path) ? 0 : NODE_IGNORED;
}

static int list_names(struct arena *arena, int folder, struct strlist *names)
{
	int r;

	dir_each(entry, folder, ".", 0, r)
		vec_push(arena, names, arena_strdup(arena, entry.name));
	strlist_sort(names);
	return r;
}

static int visit(struct walk *walk, struct level level, int dir, const char *name, struct node node);

/* Returns 1 if it cannot be read. */
static int visit_content(struct walk *walk, struct level level, int dir, const char *name,
			 const struct node *node)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int folder = openat(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct strlist names = { 0 };
	int r = folder < 0 ? -errno : list_names(&arena, folder, &names);

	if (r == -ENOENT)
		return 0;
	if (r == -EACCES || ++level.depth > LEVELS_MAX || strlen(node->file) + NAME_MAX + 2 > PATH_MAX)
		return 1;
	if (r < 0)
		return err_set(walk->err, -r, "list %s", node->path);
	level.in_git |= text_ends_with(node->path, "/.git");
	if (walk->run && !level.in_git && strlist_has(&names, ".git"))
		enter_checkout(walk, &level, node->path);
	if (walk->run && !level.in_git && (walk->base || strlist_has(&names, ".gitignore")))
		level.rules = add_rules(walk, level.rules, node->path, ".gitignore");
	vec_each(each, &names) {
		struct node next = { .path = path_join(walk->arena, node->path, *each) };

		next.file = node->file == node->path ? next.path : path_join(walk->arena, node->file, *each);
		TRY(visit(walk, level, folder, *each, next));
	}
	return 0;
}

static int visit(struct walk *walk, struct level level, int dir, const char *name, struct node node)
{
	struct stat about;
	size_t at = walk->tree->len;

	if (fstatat(dir, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : err_set(walk->err, errno, "look at %s", node.path);
	if (!S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode) && !S_ISLNK(about.st_mode))
		return 0;
	if (at && at == walk->nodes_max)
		return err_msg(walk->err, E2BIG, "the snapshot would hold more than %zu files", at);
	node.is = stamp_of(&about);
	node.is.flags = node_is_folder(&node) ? reason_to_leave(walk, &level, node.path) : 0;
	vec_push(walk->arena, walk->tree, node);
	int r = node_is_folder(&node) && !node.is.flags ? visit_content(walk, level, dir, name, &node) : 0;

	if (r > 0)
		walk->tree->items[at].is.flags = NODE_UNREAD;
	return r < 0 ? r : 0;
}

/* What the checkout around a root says of FOLDER, which is above it. */
static struct level level_above(struct walk *walk, const char *folder)
{
	struct level level = { 0 };

	if (access(path_join(walk->arena, folder, ".git"), F_OK) == 0)
		enter_checkout(walk, &level, folder);
	else if (!streq(folder, "/"))
		level = level_above(walk, path_parent(walk->arena, folder));
	if (level.checkout)
		level.rules = add_rules(walk, level.rules, folder, ".gitignore");
	return level;
}

int walk_root(struct walk *walk, const char *file, const char *path)
{
	const char *above = path_parent(walk->arena, file);
	auto_fd int dir = open_no_links(AT_FDCWD, above, O_PATH | O_DIRECTORY, 0);
	struct level level =
		walk->run ? level_above(walk, path_parent(walk->arena, path)) : (struct level){ 0 };

	if (dir < 0)
		return dir == -ENOENT ? 0 : err_set(walk->err, -dir, "open %s", above);
	level.in_git = walk->run && judge_in_git(walk->run, path);
	return visit(walk, level, dir, streq(file, "/") ? "." : strrchr(file, '/') + 1,
		     (struct node){ .path = path, .file = file });
}
