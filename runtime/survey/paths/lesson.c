#include "runtime/survey/paths/lesson.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/paths/notes.h"
#include "spec/policy/decode.h"

enum {
	MANY_FILES = 4,	      /* in one folder, which is then granted in their place */
	SEARCHED_MAX = 50000, /* names in a folder that is to be granted */
	DEPTH_MAX = 40
};

struct judge {
	struct files_survey *survey;
	struct arena *arena;
	struct path_lesson *lesson;
	struct text_set written; /* link-free, with each folder above them */
	struct text_set listed;
	struct strlist wanted;
};

/* What cannot be searched may hold anything. */
static bool may_hold_secrets(int dir, const char *name, unsigned depth, size_t *left)
{
	int r;

	dir_each(entry, dir, name, O_NOFOLLOW, r) {
		if (!*left || depth == DEPTH_MAX || learn_name_is_private(entry.name))
			return true;
		--*left;
		if ((entry.type == DT_DIR || entry.type == DT_UNKNOWN) &&
		    may_hold_secrets(entry.folder, entry.name, depth + 1, left))
			return true;
	}
	return r < 0 && r != -ENOTDIR && r != -ELOOP;
}

static bool has_private_name(const struct judge *judge, const char *path)
{
	for (; !files_too_wide(judge->survey, path); path = path_parent(judge->arena, path))
		if (learn_name_is_private(basename(path)))
			return true;
	return false;
}

/* A place that is not shown is there for a denial, such as that of a start-up file which a link leads to. */
static bool is_above_closed(struct files_survey *survey, const char *path)
{
	struct view below = view_below(&survey->files->view, path);
	const char *settings = files_moved(survey, ".config");

	vec_each(place, &below)
		if (place->kind != KIND_ABSENT && place->kind != KIND_LINK &&
		    (!access_shows_host(place->access) || place->lock || files_store_at(survey, place->path)))
			return true;
	return settings && path_within(files_resolve(survey, settings).path, path);
}

static bool passes_doubtful_link(struct files_survey *survey, const struct resolved *found)
{
	struct stat about;

	vec_each(link, &found->links)
		if (files_may_be_planted(survey, link->key) ||
		    files_leaves_other_project(survey, link->key, found->path) ||
		    lstat(link->key, &about) < 0 || (about.st_uid && about.st_uid != survey->facts->uid))
			return true;
	return false;
}

/* YAML has no way to write bytes that are not UTF-8. A pattern follows no link, and matches its own text too.
 */
static bool fits_a_policy(const struct judge *judge, const char *path, const struct resolved *found)
{
	const char *rule = files_as_rule(judge->arena, path);
	char shown[PATH_MAX];
	struct err ignored;

	text_escape(shown, sizeof(shown), path, strlen(path));
	return streq(shown, path) && check_path(judge->arena, &rule, &ignored) == 0 &&
	       (pattern_base_len(path) < 0 || (!found->links.len && access(rule, F_OK) < 0));
}

/* PATH is FOUND's name in the policy. */
static enum withheld reason_to_withhold(const struct judge *judge, const char *path,
					const struct resolved *found)
{
	struct files_survey *survey = judge->survey;
	struct stat about;

	if (files_store_at(survey, found->path))
		return WITHHELD_STORE;
	if (files_is_denied(survey, found->path))
		return WITHHELD_DENIED;
	if (found->kind == KIND_SOCKET)
		return WITHHELD_SOCKET;
	if (files_too_wide(survey, found->path))
		return WITHHELD_SHARED;
	if (files_is_personal(survey, path) || files_is_personal(survey, found->path) ||
	    has_private_name(judge, path) || has_private_name(judge, found->path))
		return WITHHELD_PERSONAL;
	if (passes_doubtful_link(survey, found))
		return WITHHELD_LINK;
	if (!fits_a_policy(judge, path, found) || stat(found->path, &about) < 0 ||
	    !(S_ISREG(about.st_mode) || S_ISDIR(about.st_mode)))
		return WITHHELD_ODD;
	if (is_above_closed(survey, found->path) ||
	    may_hold_secrets(AT_FDCWD, found->path, 0, &(size_t){ SEARCHED_MAX }))
		return WITHHELD_HOLDER;
	return WITHHELD_NONE;
}

static const char *with_tilde(const struct judge *judge, const char *path)
{
	const char *homes[] = { judge->survey->facts->home, judge->survey->home };

	array_each(home, homes)
		if (path_within(path, *home) && !streq(*home, "/"))
			return arena_printf(judge->arena, "~%s", path + strlen(*home));
	return path;
}

static void list(struct judge *judge, enum withheld reason, const char *path)
{
	if (text_set_has(&judge->listed, path))
		return;
	text_set_add(judge->arena, &judge->listed, path);
	vec_push(judge->arena, &judge->lesson->withheld[reason],
		 reason == WITHHELD_SOCKET || reason == WITHHELD_WRITTEN
			 ? files_flag_for(judge->arena, reason == WITHHELD_SOCKET ? "socket" : "write", path)
			 : with_tilde(judge, path));
}

/* Tools make their own settings and caches in the project's home, which is what it is for. */
static void judge_write(struct judge *judge, const char *path)
{
	struct files_survey *survey = judge->survey;
	struct resolved found = files_resolve(survey, path);

	if (found.kind == KIND_ABSENT || files_too_wide(survey, found.path) || path_is_kernels(found.path))
		return;
	if (!files_is_personal(survey, found.path) && !files_is_denied(survey, found.path) &&
	    !path_within(found.path, survey->files->workspace))
		list(judge, WITHHELD_WRITTEN, found.path);
	/* A read-only grant would make a write fail that went to a private folder. */
	if (files_access(survey, found.path) == ACCESS_PRIVATE)
		for (path = found.path; !files_too_wide(survey, path); path = path_parent(judge->arena, path))
			text_set_add(judge->arena, &judge->written, path);
}

static void judge_miss(struct judge *judge, const char *path, bool by_link)
{
	struct resolved found = files_resolve(judge->survey, path);

	/* Every program asks the name cache first, and does as well without. */
	if (!files_is_missed(judge->survey, &found) || text_set_has(&judge->written, found.path) ||
	    path_within(found.path, "/run/nscd"))
		return;
	path = files_name_for(judge->survey, path, &found);
	enum withheld reason = reason_to_withhold(judge, path, &found);

	if (reason == WITHHELD_NONE && !by_link)
		vec_push(judge->arena, &judge->wanted, path);
	else
		list(judge, reason ?: WITHHELD_LINK, path);
}

static int by_path(const void *a, const void *b)
{
	return path_order(*(const char *const *)a, *(const char *const *)b);
}

static bool is_plain(struct judge *judge, const char *path)
{
	struct stat about;

	return lstat(path, &about) == 0 && !S_ISLNK(about.st_mode) && !text_set_has(&judge->written, path);
}

/* Sorts PATHS, and leaves out those that another one shows. A link may lead out of the folder that holds it.
 */
static struct strlist outermost(struct judge *judge, struct strlist paths)
{
	struct strlist kept = { 0 };
	const char *above = NULL, *last = "";
	size_t links_above = 0;

	if (paths.len)
		qsort(paths.items, paths.len, sizeof(*paths.items), by_path);
	vec_each(path, &paths) {
		size_t links = files_resolve(judge->survey, *path).links.len;
		bool inside = above && path_within(*path, above);

		if (!streq(*path, last) && !(inside && links == links_above))
			vec_push(judge->arena, &kept, *path);
		last = *path;
		if (!inside) {
			above = *path;
			links_above = links;
		}
	}
	return kept;
}

static bool holds_listed(const struct judge *judge, const char *folder)
{
	vec_each(path, &judge->listed.texts)
		if (path_within(*path, folder))
			return true;
	return false;
}

static void add_crowded_folders(struct judge *judge)
{
	struct strlist folders = { 0 };

	vec_each(path, &judge->wanted)
		vec_push(judge->arena, &folders, path_parent(judge->arena, *path));
	if (folders.len)
		qsort(folders.items, folders.len, sizeof(*folders.items), by_path);
	for (size_t i = 0, run = 0; i < folders.len; i++) {
		const char *folder = folders.items[i];

		run = i && streq(folder, folders.items[i - 1]) ? run + 1 : 1;
		if (run != MANY_FILES || !is_plain(judge, folder) || holds_listed(judge, folder))
			continue;
		struct resolved found = files_resolve(judge->survey, folder);

		if (!reason_to_withhold(judge, folder, &found))
			vec_push(judge->arena, &judge->wanted, folder);
	}
}

static void grant(struct judge *judge)
{
	judge->wanted = outermost(judge, judge->wanted);
	add_crowded_folders(judge);
	judge->wanted = outermost(judge, judge->wanted);
	vec_each(path, &judge->wanted) {
		if (judge->lesson->reads.len < LEARNED_PATHS_MAX)
			vec_push(judge->arena, &judge->lesson->reads,
				 files_as_rule(judge->arena, with_tilde(judge, *path)));
		else
			list(judge, WITHHELD_TOO_MANY, *path);
	}
}

void files_learn(struct files_survey *survey, const struct strlist *sightings, struct path_lesson *lesson)
{
	struct judge judge = { survey, survey->arena, lesson };

	survey->resolver = (struct resolver){ .arena = survey->arena };
	vec_each(seen, sightings)
		if (**seen == SEEN_WRITTEN)
			judge_write(&judge, *seen + 1);
	vec_each(seen, sightings)
		if (**seen != SEEN_WRITTEN)
			judge_miss(&judge, *seen + 1, **seen == SEEN_BY_LINK);
	grant(&judge);
	text_set_close(&judge.written);
	text_set_close(&judge.listed);
}
