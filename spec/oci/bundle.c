#include "spec/oci/bundle.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/oci/codec.h"

const char *bundle_add(struct arena *arena, struct bundle *bundle, const char *path, mode_t mode,
		       struct bytes content)
{
	vec_push(arena, &bundle->files, { path, mode, content });
	return path_join(arena, bundle->dir, path);
}

struct oci_mount *bundle_mount(struct arena *arena, struct bundle *bundle, const char *type,
			       const char *source, const char *destination, const char *options)
{
	struct oci_mount *mount = vec_add(arena, &bundle->config.mounts);

	*mount = (struct oci_mount){ destination, type, source, strlist_split(arena, options, ',') };
	return mount;
}

/* Returns 0 or a negative errno. A later entry replaces an earlier one. */
static int write_entry(int dir, const char *name, const struct bundle_file *file)
{
	if (S_ISDIR(file->mode))
		return mkdirat(dir, name, file->mode & 07777) < 0 && errno != EEXIST ? -errno : 0;
	unlinkat(dir, name, 0);
	if (S_ISLNK(file->mode))
		return symlinkat(file->content.data, dir, name) < 0 ? -errno : 0;
	auto_fd int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode & 07777);

	return fd < 0 ? -errno : fd_write_all(fd, file->content.data, file->content.len);
}

int bundle_write_files(const struct bundle *bundle, int dir, struct err *err)
{
	auto_arena struct arena arena = { 0 };

	vec_each(file, &bundle->files) {
		const char *slash = strrchr(file->path, '/');
		auto_fd int parent = slash ? inroot_ensure(dir, path_parent(&arena, file->path), true) : -1;
		int r = !slash	     ? write_entry(dir, file->path, file)
			: parent < 0 ? parent
				     : write_entry(parent, slash + 1, file);

		if (r < 0)
			return err_set(err, -r, "write %s in the bundle", file->path);
	}
	return 0;
}

int bundle_write(const struct bundle *bundle, int dir, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	mode_t mask = umask(0);
	int r = bundle_write_files(bundle, dir, err);

	umask(mask);
	TRY(r);
	/* The config holds the values of variables. */
	return file_replace(dir, "config.json",
			    json_format(&arena, oci_config_to_doc(&arena, &bundle->config), true), 0600, err);
}
