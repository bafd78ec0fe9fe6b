#include "runtime/trust/seals.h"

#include <sys/file.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/trust/spans.h"
#include "spec/git/hash.h"

#define VERSION_LINE "1\n"

enum {
	SEALS_SIZE_MAX = 1 << 16
};

const char *seal_make(struct arena *arena, const char *about, struct bytes content)
{
	return git_id_text(arena,
			   git_hash(GIT_SHA256_LEN, (struct bytes){ about, strlen(about) + 1 }, content),
			   GIT_SHA256_LEN);
}

static const char *file_of(struct arena *arena, enum seal_kind kind, const char *path)
{
	return arena_printf(arena, "%s/trust/%s", user_dir_path(arena, USER_DIR_DATA),
			    seal_make(arena, kind == SEAL_PROJECT ? "project" : "inode",
				      (struct bytes){ path, strlen(path) }));
}

int seals_read(struct arena *arena, enum seal_kind kind, const char *path, struct strlist *seals,
	       int64_t *when, struct err *err)
{
	const char *file = file_of(arena, kind, path);
	struct inode inode = { 0 };
	struct bytes text;
	int r = inode_look(file, &inode);

	*seals = (struct strlist){ 0 };
	if (r < 0)
		return record_unopened(arena, -r, file, err);
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	TRY(file_read(arena, AT_FDCWD, file, SEALS_SIZE_MAX, &text, err));
	if (text.len && !text_after(text.data, VERSION_LINE)) {
		err_msg(err, EPROTO, "%s is damaged, or a newer hedgerow wrote it", file);
		return err_remedy(err, "upgrade hedgerow, or remove that file and trust %s again", path);
	}
	if (text.len)
		*seals = strlist_split(arena, text.data + strlen(VERSION_LINE), '\n');
	if (when)
		*when = inode.at.changed;
	return seals->len || !text.len;
}

static int open_folder(struct err *err)
{
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	TRY(dir_create(data, "trust", 0700, err));
	int fd = openat(data, "trust", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? err_set(err, errno, "open the folder of trusted files") : fd;
}

int seals_write(enum seal_kind kind, const char *path, const struct strlist *seals, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int folder = open_folder(err);
	const char *text = arena_printf(&arena, VERSION_LINE "%s\n", strlist_join(&arena, seals, "\n"));

	TRY(folder);
	return file_replace(AT_FDCWD, file_of(&arena, kind, path), (struct bytes){ text, strlen(text) }, 0600,
			    err);
}

int seals_lock(int operation, struct err *err)
{
	auto_fd int folder = open_folder(err);

	TRY(folder);
	if (TEMP_FAILURE_RETRY(flock(folder, operation)) < 0)
		return err_set(err, errno, "lock the folder of trusted files");
	return fd_take(&folder);
}

/* With its names, since a link could make one trusted file stand for another. */
const char *seal_of_policy(struct arena *arena, const char *path, const char *real, struct bytes text)
{
	return seal_make(arena, arena_printf(arena, "%zu %s%s", strlen(path), path, real), text);
}
