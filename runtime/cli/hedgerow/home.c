#include <stdio.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/idmap.h"
#include "base/path.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/cli/request_flags.h"
#include "runtime/hostfs/project.h"

struct options {
	struct request_options common;
	bool reset, prune;
};

static const struct flag flags[] = {
	{ "reset", 0, NULL, flag_bool, offsetof(struct options, reset), "empty this project's home" },
	{ "prune", 0, NULL, flag_bool, offsetof(struct options, prune),
	  "remove the homes whose workspace is gone" },
	{ 0 },
};

/* Leaves the file "project", on which LOCK is. */
static int empty(struct arena *arena, const char *folder, int lock, struct err *err)
{
	struct strlist names = { 0 };

	if (flock(lock, LOCK_EX | LOCK_NB) < 0) {
		err_msg(err, errno, "%s/home is in use", folder);
		return err_remedy(err, "end the project's runs first");
	}
	TRY(dir_list(arena, folder, &names, err));
	vec_each(name, &names)
		if (!streq(*name, "project"))
			TRY(tree_remove(AT_FDCWD, path_join(arena, folder, *name), err));
	return 0;
}

static void print_path(const char *start, const char *path)
{
	char line[4 * PATH_MAX];

	text_escape(line, sizeof(line), path, strlen(path));
	printf("%s%s\n", start, line);
}

static int prune_one(struct arena *arena, const char *folder, struct err *err)
{
	const char *workspace = "";
	auto_fd int lock = project_open(arena, folder, &workspace, err);

	/* Without that file, a start is just creating the folder. */
	if (lock < 0)
		return lock == -ENOENT ? 0 : lock;
	if (access(workspace, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR))
		return 0;
	TRY(empty(arena, folder, lock, err));
	TRY(tree_remove(AT_FDCWD, folder, err));
	print_path("Removed the home of ", workspace);
	return 0;
}

static int prune(struct arena *arena, struct err *err)
{
	struct strlist names = { 0 };
	int status = 0;

	TRY(dir_list(arena, projects_root(arena), &names, err));
	vec_each(name, &names)
		if (prune_one(arena, path_join(arena, projects_root(arena), *name), err) < 0)
			status = err_report(err);
	return status;
}

static int run(const struct invocation *call)
{
	struct options *options = call->options;
	struct arena *arena = call->arena;
	auto_free char *cwd = getcwd(NULL, 0);

	TRY(request_finish(arena, &options->common, call->err));
	if (options->prune && !options->reset)
		return prune(arena, call->err);
	const char *path =
		policy_path(arena, &options->common.request.policy, user_home(arena), cwd ?: ".", ".");
	auto_free char *workspace = cwd ? realpath(path, NULL) : NULL;

	if (!workspace)
		return err_set(call->err, errno, "find the workspace");
	const char *folder = project_folder(arena, workspace), *home = path_join(arena, folder, "home");
	auto_fd int lock = project_create(arena, workspace, call->err);

	TRY(lock);
	if (options->reset)
		TRY(empty(arena, folder, lock, call->err));
	TRY(dir_create(AT_FDCWD, home, 0700, call->err));
	if (user_is_real_root() && chown(home, UNOWNED_ID_FIRST, UNOWNED_ID_FIRST) < 0)
		return err_set(call->err, errno, "create %s", home);
	if (!options->reset)
		print_path("", home);
	return options->prune ? prune(arena, call->err) : 0;
}

COMMAND(home, .name = "home", .usage = "[--policy FILE] [--reset] [--prune]",
	.summary = "Print the folder that this project's commands have as their home",
	.flags = { flags, request_flags }, .options_size = sizeof(struct options), .run = run);
