#include "runtime/changes/snapshot/run.h"

#include <sys/file.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/user.h"
#include "rootfs-tools/store/owner.h"

enum {
	TEXTS_MAX = 64 << 20
};

static const struct {
	char letter;
	size_t at;
} note_lists[] = {
	{ 'm', offsetof(struct notes, mode) },	   { 'r', offsetof(struct notes, roots) },
	{ 'o', offsetof(struct notes, own) },	   { 'p', offsetof(struct notes, protected) },
	{ 'd', offsetof(struct notes, denied) },   { 'g', offsetof(struct notes, granted) },
	{ '*', offsetof(struct notes, patterns) }, { 'G', offsetof(struct notes, git_dirs) },
	{ 'n', offsetof(struct notes, named) },	   { 'h', offsetof(struct notes, hidden) },
	{ 'b', offsetof(struct notes, beside) },
};

int notes_save(const char *folder, const struct notes *notes, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	VEC(char) all = { 0 };

	array_each(list, note_lists) {
		vec_each(text, (const struct strlist *)((const char *)notes + list->at)) {
			vec_push(&arena, &all, list->letter);
			for (size_t i = 0, len = strlen(*text); i <= len; i++)
				vec_push(&arena, &all, (*text)[i]);
		}
	}
	return file_replace(AT_FDCWD, path_join(&arena, folder, "notes"),
			    (struct bytes){ all.items, all.len }, 0600, err);
}

/* An absent file holds none. */
static int read_texts(struct arena *arena, const char *folder, const char *name, struct strlist *texts,
		      struct err *err)
{
	struct bytes all = { 0 };
	int r = file_read(arena, AT_FDCWD, path_join(arena, folder, name), TEXTS_MAX, &all, err);

	for (size_t at = 0; at < all.len; at += strlen(all.data + at) + 1)
		vec_push(arena, texts, all.data + at);
	return r == -ENOENT || r == -ENOTDIR ? 0 : r;
}

static int read_run(struct arena *arena, const char *folder, struct runs *runs, struct err *err)
{
	struct strlist texts = { 0 }, notes = { 0 };
	struct run run = { .record = { strrchr(folder, '/') + 1, folder } };

	TRY(read_texts(arena, folder, "run", &texts, err));
	if (!texts.len)
		return 0;
	if (texts.len < 4 || !streq(texts.items[0], arena_printf(arena, "%d", RECORD_VERSION)) ||
	    !parse_uint(texts.items[2], UINT64_MAX, &run.record.began_ns)) {
		err_msg(err, EBADMSG, "%s/run is damaged, or a newer hedgerow wrote it", folder);
		return err_remedy(err, "upgrade hedgerow, or remove %s", folder);
	}
	run.record.workspace = texts.items[1];
	run.record.program = texts.items[3];
	TRY(read_texts(arena, folder, "notes", &notes, err));
	vec_each(text, &notes)
		array_each(list, note_lists)
			if (**text == list->letter)
				vec_push(arena, (struct strlist *)((char *)&run.notes + list->at), *text + 1);
	TRY(held_list(arena, folder, &run.held, err));
	vec_push(arena, runs, run);
	return 0;
}

static int newest_first(const void *a, const void *b)
{
	uint64_t one = ((const struct run *)a)->record.began_ns,
		 other = ((const struct run *)b)->record.began_ns;

	return (one < other) - (one > other);
}

int runs_list(struct arena *arena, const char *folder, struct runs *runs, struct err *err)
{
	const char *top = folder ?: path_join(arena, user_dir_path(arena, USER_DIR_DATA), "changes");
	struct strlist names = { 0 };

	TRY(dir_list(arena, top, &names, err));
	vec_each(name, &names)
		TRY((folder ? read_run : runs_list)(arena, path_join(arena, top, *name), runs, err));
	if (runs->len)
		qsort(runs->items, runs->len, sizeof(*runs->items), newest_first);
	return 0;
}

/* The length of the run's folder that holds CWD, or 0. A live run's volumes are known by its held paths. */
static size_t nearness(const struct run *run, const char *cwd)
{
	const char *const *root = run_root_of(run, cwd), *workspace = run->record.workspace;

	if (!run->held.len && !run->notes.roots.len)
		return 0;
	if (root)
		return strlen(*root);
	vec_each(held, &run->held)
		if (path_within(held->path, cwd) && !path_within(workspace, cwd) &&
		    !path_within(held->path, workspace))
			return strlen(cwd);
	return path_within(cwd, workspace) ? strlen(workspace) : 0;
}

struct runs runs_here(struct arena *arena, const struct runs *runs, const char *cwd)
{
	struct runs found = { 0 };
	size_t best = 1;

	vec_each(run, runs)
		best = nearness(run, cwd) > best ? nearness(run, cwd) : best;
	vec_each(run, runs)
		if (nearness(run, cwd) == best)
			vec_push(arena, &found, *run);
	return found;
}

static const char *start_name(struct arena *arena, const struct run *run)
{
	return strchr(run->record.id, '.') ? run->record.id : arena_printf(arena, "%s.1", run->record.id);
}

static bool is_named(struct arena *arena, const struct run *run, const char *text)
{
	if (!*text || (!run->held.len && !run->notes.roots.len))
		return false;
	if (strchr(text, '.'))
		return streq(text, start_name(arena, run));
	return strncmp(run->record.id, text, strnlen(text, RECORD_ID_LEN)) == 0;
}

int runs_pick(const struct runs *runs, const char *text, bool only_look, struct run **run, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist starts = { 0 };

	*run = NULL;
	vec_each(each, runs) {
		if (!is_named(&arena, each, text))
			continue;
		*run = *run ?: each;
		if (strncmp((*run)->record.id, each->record.id, RECORD_ID_LEN) != 0)
			return err_msg(err, EINVAL, "'%s' starts the id of more than one run", text);
		vec_push(&arena, &starts, start_name(&arena, each));
	}
	if (starts.len > 1 && !only_look) {
		err_msg(err, EINVAL, "%zu starts of container %.12s have changes", starts.len, text);
		return err_remedy(err, "name one of %s", strlist_join(&arena, &starts, ", "));
	}
	if (starts.len > 1)
		say("this is the last of the starts that have changes: %s",
		    strlist_join(&arena, &starts, ", "));
	if (*run)
		return 0;
	err_msg(err, ENOENT, "no changes are kept of a run '%s'", text);
	return err_remedy(err, "'hedgerow diff --list' shows the runs, and paths go after '--'");
}

const char *const *run_root_of(const struct run *run, const char *path)
{
	vec_each(root, &run->notes.roots)
		if (path_within(path, *root))
			return root;
	return NULL;
}

const char *run_place_of(struct arena *arena, const struct run *run, const char *path)
{
	const char *const *root = run_root_of(run, path);

	if (!run_is(run, "review"))
		return path;
	return path_move(
		arena, path, *root,
		arena_printf(arena, "%s/copy/%td", run->record.folder, root - run->notes.roots.items));
}

bool run_has(const struct run *run, const char *name)
{
	auto_arena struct arena arena = { 0 };

	return access(path_join(&arena, run->record.folder, name), F_OK) == 0 || errno != ENOENT;
}

int run_mark(const struct run *run, const char *name, bool present, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *path = path_join(&arena, run->record.folder, name);

	if (!present)
		return tree_remove(AT_FDCWD, path, err);
	return run_has(run, name) ? 0 : file_create(AT_FDCWD, path, (struct bytes){ "", 0 }, 0600, err);
}

bool run_is_open(const struct run *run)
{
	return run_is(run, "review") && !run_has(run, "applied");
}

int run_lock(const struct run *run, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	const char *path = path_join(&arena, run->record.folder, "lock");
	auto_fd int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		return fd_take(&fd);
	if (errno != EWOULDBLOCK)
		return err_set(err, errno, "lock %s", path);
	err_msg(err, EBUSY, "run %s is still in use", run->record.id);
	return err_remedy(err, "end its command first");
}

/* The root of a user namespace may ignore the modes of the files whose owners it has ids for. */
int run_as_owner(const struct run *run, int (*work)(void *context, int channel, struct err *err),
		 void *context, int keep, struct err *err)
{
	struct id_space space = run_is(run, "image") ? owner_space(true) : (struct id_space){ 0 };
	struct worker worker;

	TRY(worker_start(&worker,
			 &(struct work){ "the work on a run's changes", geteuid() ? &space : NULL, work,
					 context, &keep, 1 },
			 err));
	return worker_finish(&worker, err);
}

/* Without its notes, what a kill leaves is no run. */
int run_drop(const struct run *run, struct err *err)
{
	static const char *const names[] = { "notes", "copy", "layers", "copied", "base", "result" };
	auto_arena struct arena arena = { 0 };
	struct held_list held = { 0 };

	array_each(name, names)
		TRY(owner_remove_tree(AT_FDCWD, path_join(&arena, run->record.folder, *name), err));
	TRY(held_list(&arena, run->record.folder, &held, err));
	return held.len ? 0 : tree_remove(AT_FDCWD, run->record.folder, err);
}
