#include "runtime/hostfs/project.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "rootfs-tools/store/store.h"

const char *projects_root(struct arena *arena)
{
	static char root[PATH_MAX];

	if (!*root)
		snprintf(root, sizeof(root), "%s/projects", user_dir_path(arena, USER_DIR_DATA));
	return root;
}

/* The hash is FNV-1a. Two paths can be made to share one, which project_create notices. */
const char *project_folder(struct arena *arena, const char *workspace)
{
	char *name = arena_printf(arena, "%.32s", strrchr(workspace, '/') + 1);
	uint64_t hash = 0xcbf29ce484222325;

	for (const char *at = workspace; *at; at++)
		hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
	for (char *at = name; *at; at++)
		*at = isalnum((unsigned char)*at) || *at == '-' ? *at : '_';
	return arena_printf(arena, "%s/%s-%016" PRIx64, projects_root(arena), name, hash);
}

int project_open(struct arena *arena, const char *folder, const char **workspace, struct err *err)
{
	const char *path = path_join(arena, folder, "project");
	auto_fd int fd = open(path, O_RDWR | O_CLOEXEC);
	struct bytes text;

	if (fd < 0)
		return err_set(err, errno, "open %s", path);
	TRY(file_read_fd(arena, fd, path, 2 * PATH_MAX, &text, err));
	*workspace = text_after(text.data, arena_printf(arena, "%d\n", PROJECT_VERSION));
	if (*workspace && **workspace == '/')
		return fd_take(&fd);
	err_msg(err, EPROTO, "%s is damaged, or a newer hedgerow wrote it", path);
	return err_remedy(err, "upgrade hedgerow, or remove %s", folder);
}

/* Runs lock the file, so it appears whole and is never replaced. */
static int create(struct arena *arena, const char *folder, const char *workspace, struct err *err)
{
	const char *text = arena_printf(arena, "%d\n%s", PROJECT_VERSION, workspace);
	const char *draft = arena_printf(arena, "%s/project.%d", folder, getpid());
	auto_fd int data = user_dir_open(USER_DIR_DATA, err);

	TRY(data);
	TRY(store_make_folder(data, "projects", err));
	TRY(store_make_folder(AT_FDCWD, folder, err));
	TRY(file_replace(AT_FDCWD, draft, (struct bytes){ text, strlen(text) }, 0600, err));
	auto_fd int written = open(draft, O_RDONLY | O_CLOEXEC);
	int r = written < 0 || fsync(written) < 0 ||
				(link(draft, path_join(arena, folder, "project")) < 0 && errno != EEXIST)
			? err_set(err, errno, "create %s/project", folder)
			: 0;

	unlink(draft);
	return r;
}

int project_create(struct arena *arena, const char *workspace, struct err *err)
{
	const char *folder = project_folder(arena, workspace), *stored = "";
	auto_fd int fd = project_open(arena, folder, &stored, err);

	if (fd == -ENOENT) {
		TRY(create(arena, folder, workspace, err));
		fd = project_open(arena, folder, &stored, err);
	}
	if (fd < 0 || streq(stored, workspace))
		return fd_take(&fd);
	err_msg(err, EEXIST, "%s belongs to another project, %s", folder, stored);
	return err_remedy(err, "rename the workspace, or remove that folder");
}
