/* An inner sandbox such as bubblewrap makes an empty file or folder to mount on, and may leave it behind. */
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "runtime/changes/guard/internal.h"
#include "runtime/hostfs/resolve.h"

static bool remove_empty(const char *path, bool folder)
{
	auto_arena struct arena arena = { 0 };
	auto_fd int dir = open_no_links(AT_FDCWD, path_parent(&arena, path), O_PATH | O_DIRECTORY, 0);

	return dir >= 0 && unlinkat(dir, strrchr(path, '/') + 1, folder ? AT_REMOVEDIR : 0) == 0;
}

bool placeholder_settle(struct guard *guard, struct watched *watched, int on_host)
{
	struct stat about;

	if (!guard->plan->nested || on_host < 0 || fstat(on_host, &about) < 0)
		return false;
	bool folder = S_ISDIR(about.st_mode);

	if (folder)
		watch_also(guard, watched, on_host, true);
	if (folder ? !folder_is_empty(fd_path(on_host).text)
		   : !S_ISREG(about.st_mode) || about.st_size || about.st_nlink != 1)
		return false;
	return !guard->ended || remove_empty(watched->plan.path, folder);
}
