/*
 * How a layer deletes. A marker speaks only of the layers below, wherever it stands in the tar file, so
 * whiteouts are made last. None is made for what is not there: in a folder that only one layer has, overlayfs
 * would list it.
 */
#include <sys/xattr.h>

#include "base/path.h"
#include "base/text.h"
#include "rootfs-tools/unpack/extractor.h"

#define MARKER ".wh."
#define OPAQUE_MARKER ".wh..wh..opq"

enum {
	WHITEOUTS_MAX = 1 << 20
};

bool whiteout_is_marker(const char *path)
{
	return strstr(path, "/" MARKER) != NULL;
}

/* Hides the lower layers' content of the folder FD. */
static int folder_make_opaque(const struct extractor *extractor, int fd)
{
	if (fsetxattr(fd, OPAQUE_XATTR, "y", 1, 0) < 0)
		return err_set(extractor->err, errno, "mark a folder as opaque");
	return 0;
}

int whiteout_add(struct extractor *extractor, const char *path)
{
	if (extractor->whiteouts.len == WHITEOUTS_MAX)
		return err_msg(extractor->err, E2BIG, "the layer deletes more than %d paths", WHITEOUTS_MAX);
	vec_push(extractor->arena, &extractor->whiteouts, arena_strdup(extractor->arena, path));
	return 0;
}

int whiteout_note(struct extractor *extractor, const char *path)
{
	if (!whiteout_is_marker(path))
		return 0;
	const char *folder = path_parent(&extractor->scratch, path), *name = strrchr(path, '/') + 1;

	/* aufs kept books of its own under such names. */
	if (whiteout_is_marker(folder))
		return 1;
	if (streq(name, OPAQUE_MARKER)) {
		TRY(folder_enter(extractor, folder));
		return folder_make_opaque(extractor, extractor->folder) ?: 1;
	}
	name += strlen(MARKER);
	if (!*name || streq(name, ".") || streq(name, ".."))
		return err_msg(extractor->err, EINVAL, "this whiteout names no file");
	return whiteout_add(extractor, path_join(&extractor->scratch, folder, name)) ?: 1;
}

static int apply(struct extractor *extractor, const char *path)
{
	struct layer_file file;
	int r = layers_find(&extractor->scratch, &extractor->merged, path, false, &file);

	if (r < 0)
		return err_set(extractor->err, -r, "find it");
	if (!file.layer)
		return 0;
	if (file.layer != extractor->merged.items) {
		TRY(folder_enter(extractor, path_parent(&extractor->scratch, file.path)));
		if (mknodat(extractor->folder, strrchr(file.path, '/') + 1, S_IFCHR, 0) < 0)
			return err_set(extractor->err, errno, "create a whiteout");
	} else if (S_ISDIR(file.about.st_mode)) {
		TRY(folder_enter(extractor, file.path));
		return folder_make_opaque(extractor, extractor->folder);
	}
	return 0;
}

int whiteouts_apply(struct extractor *extractor)
{
	/* A folder sorts before what is in it, which is then already gone. */
	strlist_sort(&extractor->whiteouts);
	vec_each(path, &extractor->whiteouts) {
		if (apply(extractor, *path) < 0)
			return err_prefix(extractor->err, "the whiteout of %s", *path);
		arena_free(&extractor->scratch);
	}
	return 0;
}
