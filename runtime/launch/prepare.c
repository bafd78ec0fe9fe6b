/* What must exist on the host before the sandbox's mounts are made. */
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "rootfs-tools/store/owner.h"
#include "rootfs-tools/store/store.h"
#include "runtime/launch/plan.h"
#include "spec/paths/facts.h"
#include "spec/request/image_facts.h"

static int make_needed(const struct needed_path *needed, struct err *err)
{
	if (S_ISDIR(needed->mode))
		return dir_create(AT_FDCWD, needed->path, needed->mode & 0777, err);
	auto_fd int fd =
		open_no_links(AT_FDCWD, needed->path, O_WRONLY | O_CREAT | O_EXCL, needed->mode & 0777);
	int r = fd < 0 || !needed->text ? fd : fd_write_all(fd, needed->text, strlen(needed->text));

	return r < 0 && r != -EEXIST ? err_set(err, -r, "create %s", needed->path) : 0;
}

static int make_layer_folder(const struct planner *planner, const char *name)
{
	const char *path = path_join(planner->arena, planner->facts.image->scratch, name);

	/* The upper folder's mode becomes that of "/", whatever the umask. */
	if (planner->facts.again && access(path, F_OK) == 0)
		return 0;
	if (mkdir(path, 0755) < 0 || chmod(path, 0755) < 0 ||
	    (planner->facts.real_root && chown(path, UNOWNED_ID_FIRST, UNOWNED_ID_FIRST) < 0))
		return err_set(planner->err, errno, "create %s", path);
	return 0;
}

int plan_prepare(struct planner *planner)
{
	const struct image_facts *image = planner->facts.image;

	if (planner->aim == PLAN_TO_SHOW)
		return 0;
	if (planner->facts.files && planner->facts.files->state)
		TRY(plan_prepare_state(planner));
	vec_each(needed, &planner->facts.needed)
		if (make_needed(needed, planner->err) < 0)
			return err_remedy(planner->err, "%s", needed->remedy ?: "");
	if (planner->facts.files && planner->facts.files->project && plan_prepare_home(planner) < 0)
		return planner->err->remedy[0]
			       ? err_negative(planner->err->code)
			       : err_remedy(planner->err, "to run without the project's home and your "
							  "settings, add --home empty");
	if (image)
		TRY(plan_fill_volumes(planner));
	if (!image || !image->scratch)
		return 0;
	TRY(store_make_folder(AT_FDCWD, image->scratch, planner->err));
	TRY(make_layer_folder(planner, "upper"));
	/* The kernel refuses a work folder that has the mark of a volatile overlay. */
	if (planner->facts.again && planner->request->podman.remove)
		TRY(owner_remove_tree(AT_FDCWD, path_join(planner->arena, image->scratch, "work/work"),
				      planner->err));
	return make_layer_folder(planner, "work");
}
