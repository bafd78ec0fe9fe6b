#include "runtime/changes/helper/libgit.h"

#include <git2.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/vec.h"

/* It reads the system's certificates, which takes longer than most of our jobs. */
static void start(void)
{
	static bool started;

	if (!started)
		git_libgit2_init();
	started = true;
}

static void free_patch(git_patch **patch)
{
	git_patch_free(*patch);
}

static void free_index(git_index **index)
{
	git_index_free(*index);
}

static void free_odb(git_odb **odb)
{
	git_odb_free(*odb);
}

static void free_indexer(git_indexer **indexer)
{
	git_indexer_free(*indexer);
}

int libgit_diff(struct arena *arena, struct bytes from, struct bytes to, unsigned context,
		struct hunks *hunks, struct err *err)
{
	git_diff_options options = GIT_DIFF_OPTIONS_INIT;
	__attribute__((cleanup(free_patch))) git_patch *patch = NULL;
	__attribute__((cleanup(git_buf_dispose))) git_buf text = { 0 };

	start();
	options.flags = GIT_DIFF_SHOW_BINARY | GIT_DIFF_INDENT_HEURISTIC;
	options.context_lines = context;
	*hunks = (struct hunks){ { "", 0 } };
	if (git_patch_from_buffers(&patch, from.data, from.len, "a", to.data, to.len, "a", &options) < 0 ||
	    git_patch_to_buf(&text, patch) < 0 ||
	    git_patch_line_stats(NULL, &hunks->added, &hunks->removed, patch) < 0)
		return err_msg(err, EIO, "cannot compare two files: %s", git_error_last()->message);
	hunks->binary = git_patch_get_delta(patch)->flags & GIT_DIFF_FLAG_BINARY;
	const char *first = strstr(text.ptr, hunks->binary ? "\nGIT binary patch" : "\n@@ ");
	size_t len = first ? text.size - (size_t)(++first - text.ptr) : 0;

	hunks->text = (struct bytes){ arena_copy(arena, first, len), len };
	return 0;
}

struct bytes libgit_merge_text(struct arena *arena, struct bytes base, struct bytes ours, struct bytes theirs)
{
	const struct bytes sides[] = { base, ours, theirs };
	git_merge_file_input inputs[3];
	__attribute__((cleanup(git_merge_file_result_free))) git_merge_file_result result = { 0 };

	start();
	for (size_t i = 0; i < 3; i++) {
		if (memchr(sides[i].data, 0, sides[i].len))
			return (struct bytes){ 0 };
		inputs[i] =
			(git_merge_file_input){ GIT_MERGE_FILE_INPUT_VERSION, sides[i].data, sides[i].len };
	}
	if (git_merge_file(&result, &inputs[0], &inputs[1], &inputs[2], NULL) < 0 || !result.automergeable)
		return (struct bytes){ 0 };
	return (struct bytes){ arena_copy(arena, result.ptr, result.len), result.len };
}

static git_index *open_index(const char *path, struct bytes content)
{
	git_index *index = NULL;
	struct err unused;

	unlink(path);
	if (content.len && file_create(AT_FDCWD, path, content, 0600, &unused) < 0)
		return NULL;
	return git_index_open(&index, path) < 0 ? NULL : index;
}

static bool same_entry(const git_index_entry *a, const git_index_entry *b)
{
	return a && b ? a->mode == b->mode && git_oid_equal(&a->id, &b->id) : !a && !b;
}

/* Without its file's times, git looks at the file again. */
static int merge_entry(git_index *base, git_index *ours, git_index *theirs, const git_index_entry *key,
		       size_t *collisions)
{
	int stage = git_index_entry_stage(key);
	const git_index_entry *old = git_index_get_bypath(base, key->path, stage),
			      *new = git_index_get_bypath(theirs, key->path, stage),
			      *now = git_index_get_bypath(ours, key->path, stage);

	bool marked =
		old && new && (old->flags_extended ^ new->flags_extended) & GIT_INDEX_ENTRY_EXTENDED_FLAGS;

	if (!marked && (same_entry(old, new) || same_entry(now, new)))
		return 0;
	if (!same_entry(now, old) && !same_entry(now, new)) {
		++*collisions;
		return 0;
	}
	if (!new)
		return git_index_remove(ours, key->path, stage);
	return git_index_add(ours, &(git_index_entry){ .mode = new->mode,
						       .id = new->id,
						       .flags = new->flags,
						       .flags_extended = new->flags_extended,
						       .path = new->path });
}

struct bytes libgit_merge_index(struct arena *arena, const char *scratch, const struct bytes sides[3],
				size_t *collisions)
{
	const char *path = path_join(arena, scratch, "ours");
	struct bytes merged = { 0 };
	struct err unused;

	start();
	__attribute__((cleanup(free_index)))
	git_index *base = open_index(path_join(arena, scratch, "base"), sides[0]),
		  *ours = open_index(path, sides[1]),
		  *theirs = open_index(path_join(arena, scratch, "theirs"), sides[2]);
	git_index *changed[] = { base, theirs };

	if (!base || !ours || !theirs)
		return merged;
	array_each(index, changed)
		for (size_t i = 0; i < git_index_entrycount(*index); i++)
			if (merge_entry(base, ours, theirs, git_index_get_byindex(*index, i), collisions) < 0)
				return merged;
	if (git_index_write(ours) == 0)
		file_read(arena, AT_FDCWD, path, 1 << 30, &merged, &unused);
	return merged;
}

/* libgit2 hashes each object that it reads. */
bool libgit_verify_loose(const char *objects, const char *id)
{
	__attribute__((cleanup(free_odb))) git_odb *odb = NULL;
	git_odb_object *object = NULL;
	git_oid oid;

	start();
	if (strlen(id) != GIT_OID_HEXSZ || git_oid_fromstr(&oid, id) < 0 || git_odb_open(&odb, objects) < 0 ||
	    git_odb_read(&object, odb, &oid) < 0)
		return false;
	git_odb_object_free(object);
	return true;
}

const char *libgit_index_pack(struct arena *arena, const char *scratch, int fd)
{
	static char chunk[1 << 16];
	__attribute__((cleanup(free_indexer))) git_indexer *indexer = NULL;
	git_indexer_progress progress = { 0 };
	ssize_t got;

	start();
	if (git_indexer_new(&indexer, scratch, 0444, NULL, NULL) < 0)
		return NULL;
	for (off_t at = 0; (got = pread(fd, chunk, sizeof(chunk), at)) > 0; at += got)
		if (git_indexer_append(indexer, chunk, (size_t)got, &progress) < 0)
			return NULL;
	if (got < 0 || git_indexer_commit(indexer, &progress) < 0)
		return NULL;
	return arena_printf(arena, "pack-%s", git_indexer_name(indexer));
}

bool libgit_has_object(const char *objects, const char *id)
{
	__attribute__((cleanup(free_odb))) git_odb *odb = NULL;
	git_oid oid;

	start();
	return strlen(id) == GIT_OID_HEXSZ && git_oid_fromstr(&oid, id) == 0 &&
	       git_odb_open(&odb, objects) == 0 && git_odb_exists(odb, &oid);
}

bool libgit_is_ref_name(const char *name)
{
	int valid = 0;

	start();
	return text_after(name, "refs/") && git_reference_name_is_valid(&valid, name) == 0 && valid;
}
