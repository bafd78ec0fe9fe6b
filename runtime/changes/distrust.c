#include "runtime/changes/distrust.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/trust/spans.h"

enum {
	ID_TEXT_LEN = 2 * GIT_SHA1_LEN
};

struct files VEC_OF(struct known_file);

static const char *path_of(struct arena *arena, const char *data, const char *id)
{
	return arena_printf(arena, "%s/distrusted/%s", data, id);
}

static bool is_listed(const char *data, const char *id)
{
	auto_arena struct arena arena = { 0 };

	return access(path_of(&arena, data, id), F_OK) == 0 || errno != ENOENT;
}

bool distrust_has(const char *data, struct git_id id)
{
	auto_arena struct arena arena = { 0 };

	return is_listed(data, git_id_text(&arena, id, GIT_SHA1_LEN));
}

void distrust_lift(const char *data, struct git_id id)
{
	auto_arena struct arena arena = { 0 };

	unlink(path_of(&arena, data, git_id_text(&arena, id, GIT_SHA1_LEN)));
}

static int add(struct arena *arena, const char *data, const char *id, struct err *err)
{
	const char *path = path_of(arena, data, id);

	TRY(dir_create(AT_FDCWD, data, 0711, err));
	TRY(dir_create(AT_FDCWD, path_parent(arena, path), 0700, err));
	return file_replace(AT_FDCWD, path, (struct bytes){ "", 0 }, 0600, err);
}

/* The ids in the text of some refs, sorted; less those that DATA distrusts, unless that is NULL. */
static struct strlist ids_in(struct arena *arena, const struct strlist *texts, const char *data)
{
	struct strlist ids = { 0 };

	vec_each(text, texts) {
		struct strlist lines = strlist_split(arena, *text, '\n');

		vec_each(line, &lines) {
			const char *id = strspn(*line, "0123456789abcdef") == ID_TEXT_LEN
						 ? arena_copy(arena, *line, ID_TEXT_LEN)
						 : NULL;

			if (id && (!data || !is_listed(data, id)))
				vec_push(arena, &ids, id);
		}
	}
	strlist_sort(&ids);
	return ids;
}

/* Lowers FIRST to the start of each live run that can write to FOLDER. */
static int find_first_live(struct arena *arena, const char *folder, int64_t *first, struct err *err)
{
	struct spans spans = { 0 };
	struct inode inode;
	int r = inode_look(folder, &inode);

	if (r < 0 && r != -ENOENT)
		return err_set(err, -r, "look at %s", folder);
	TRY(r < 0 ? 0 : spans_read(arena, &inode, &spans, err));
	vec_each(span, &spans)
		if (span->end == INT64_MAX && span->start < *first)
			*first = span->start;
	return streq(folder, "/") ? 0 : find_first_live(arena, path_parent(arena, folder), first, err);
}

/* A run that ends meanwhile has told of its gains by then, so the live ones are looked for first. */
int distrust_tips(struct arena *arena, const char *data, const char *objects, const struct strlist *texts,
		  struct strlist *lines, struct err *err)
{
	auto_free char *real = realpath(objects, NULL);
	int64_t began = spans_own_start(), first = began;

	if (!real)
		return errno == ENOENT ? 0 : err_set(err, errno, "find %s", objects);
	TRY(find_first_live(arena, real, &first, err));
	struct strlist ids = ids_in(arena, texts, data);

	if (first < began)
		vec_push(arena, lines, arena_printf(arena, "<%" PRId64, first));
	strlist_extend(arena, lines, &ids);
	return 0;
}

/* Reads the history behind TIPS only until each of FILES is found there, and takes the mode of those. */
static void cross_out_old(struct history *history, const struct strlist *tips, struct files *files)
{
	auto_arena struct arena arena = { 0 };
	struct known_file old;
	size_t left = files->len;

	if (left)
		history_begin(history, "all", tips, &(struct err){ 0 });
	while (left && history_next(&arena, history, &old)) {
		vec_each(file, files) {
			if (file->mode && memcmp(&file->id, &old.id, sizeof(old.id)) == 0 &&
			    streq(file->name, old.name)) {
				file->mode = 0;
				left--;
			}
		}
	}
	history_end(history);
}

/* Appends the files' ids to IDS. Returns whether that is all of them. */
static bool list_gains(struct arena *arena, struct gains *gains, struct strlist lines, struct strlist *ids)
{
	struct strlist trusted = ids_in(arena, &gains->before, gains->data);
	struct files files = { 0 };
	struct known_file file;

	vec_each(id, &trusted)
		vec_push(arena, &lines, arena_printf(arena, "^%s", *id));
	history_begin(&gains->history, "new", &lines, &(struct err){ 0 });
	while (history_next(arena, &gains->history, &file) && file.mode)
		vec_push(arena, &files, file);
	bool whole = gains->history.stream;

	history_end(&gains->history);
	if (!gains->is_known)
		cross_out_old(&gains->history, &trusted, &files);
	vec_each(each, &files)
		if (each->mode && !(gains->is_known && gains->is_known(gains->context, each)))
			vec_push(arena, ids, git_id_text(arena, each->id, GIT_SHA1_LEN));
	return whole;
}

int distrust_gains(struct gains *gains, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct strlist before = ids_in(&arena, &gains->before, NULL),
		       after = ids_in(&arena, &gains->after, NULL);
	struct strlist tips = { 0 }, ids = { 0 };

	vec_each(id, &after)
		if (!strlist_has_sorted(&before, *id))
			vec_push(&arena, &tips, *id);
	if (tips.len && !list_gains(&arena, gains, strlist_copy(&arena, &tips), &ids))
		strlist_extend(&arena, &ids, &tips);
	vec_each(id, &ids)
		TRY(add(&arena, gains->data, *id, err));
	return 0;
}
