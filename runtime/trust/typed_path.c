#include "runtime/trust/typed_path.h"

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/trust/inputs.h"
#include "runtime/trust/nodes.h"
#include "spec/paths/view.h"

static bool is_kernels(struct arena *arena, const char *typed)
{
	return *typed == '/' && path_is_kernels(path_absolute(arena, "/", typed));
}

static int resolve(struct arena *arena, const char *typed, const char **real, struct err *err)
{
	auto_free char *cwd = *typed == '/' ? NULL : getcwd(NULL, 0);

	if (!*typed)
		return err_msg(err, ENOENT, "the path is empty");
	if (!cwd && *typed != '/')
		return err_set(err, errno, "find the current folder");
	return input_resolve(arena, path_from(arena, cwd ?: "/", typed), real, err);
}

/* It would keep us waiting, or take what we write. Whatever takes its place meanwhile is new, and refused. */
static int check_pipe(struct arena *arena, const char *real, struct err *err)
{
	struct verdict verdict = { 0 };
	struct nodes nodes = { 0 };

	TRY(nodes_add(arena, &nodes, (struct node){ real }, err));
	vec_each(node, &nodes)
		TRY(node_judge(arena, node, &verdict, err));
	if (!verdict.fault)
		return 0;
	err_msg(err, EPERM, "the pipe %s %s", real, verdict.fault);
	return err_remedy(err, "remove it, or name another path");
}

int typed_path_resolve(struct arena *arena, const char *typed, const char **real, struct err *err)
{
	struct stat about;

	*real = typed;
	if (!typed || is_kernels(arena, typed))
		return 0;
	TRY(resolve(arena, typed, real, err));
	return lstat(*real, &about) == 0 && S_ISFIFO(about.st_mode) ? check_pipe(arena, *real, err) : 0;
}

/* O_PATH waits for no pipe, and what is then opened is the very file that was looked at. */
int typed_path_open(const char *typed, int flags, mode_t mode, struct err *err)
{
	const char *verb = flags & O_CREAT ? "create" : "read", *real = typed;
	auto_arena struct arena arena = { 0 };
	struct stat about;
	int fd;

	flags |= O_CLOEXEC | O_NOCTTY;
	if (streq(typed, "-") && (flags & O_ACCMODE) == O_RDONLY) {
		fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
	} else if (is_kernels(&arena, typed)) {
		fd = open(typed, flags, mode);
	} else {
		TRY(resolve(&arena, typed, &real, err));
		auto_fd int place = open_no_links(AT_FDCWD, real, O_PATH, 0);

		if (place >= 0 && (fstat(place, &about) < 0 || S_ISFIFO(about.st_mode)))
			TRY(check_pipe(&arena, real, err));
		fd = place >= 0 ? open(fd_path(place).text, flags, mode)
		     : place == -ENOENT && flags & O_CREAT
			     ? open_no_links(AT_FDCWD, real, flags | O_EXCL, mode)
			     : place;
	}
	return fd < 0 ? err_set(err, errno, "%s %s", verb, typed) : fd;
}

int typed_path_read(struct arena *arena, const char *typed, size_t limit, struct bytes *text, struct err *err)
{
	auto_fd int fd = typed_path_open(typed, O_RDONLY, 0, err);

	return fd < 0 ? fd : file_read_fd(arena, fd, typed, limit, text, err);
}
