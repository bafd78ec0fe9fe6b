#include "rootfs-tools/store/owner.h"

#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/process.h"
#include "base/user.h"

enum {
	MSG_UNSHARED = MSG_FIRST,
	MSG_MAPPED,
	SUBIDS_MAX = 16 << 20
};

static int become_root(const struct id_space *space, int channel, struct err *err)
{
	if (unshare(CLONE_NEWUSER) < 0) {
		err_set(err, errno, "create a user namespace");
		return err_remedy(err, "'hedgerow check' tells why");
	}
	TRY(msg_tell(channel, "hedgerow", MSG_UNSHARED, NULL, 0, -1, err));
	TRY(msg_expect(channel, "hedgerow", MSG_MAPPED, NULL, err));
	if ((space->unowned && setgroups(0, NULL) < 0) || setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0)
		return err_set(err, errno, "take on the image's ids");
	return 0;
}

static int run_work(const struct work *work, int channel, struct err *err)
{
	if (work->space)
		TRY(become_root(work->space, channel, err));
	TRY(child_tie(channel, err));
	return work->run(work->context, channel, err);
}

static int map_ids(const struct worker *worker, const struct id_space *space, struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct id_maps maps =
		id_space_maps(&arena, space, (struct id_pair){ geteuid(), getegid() }, (struct id_pair){ 0 });

	TRY(msg_expect(worker->channel, worker->name, MSG_UNSHARED, NULL, err));
	TRY(id_map_write(worker->pid, &maps.uids, &maps.gids, err));
	return msg_tell(worker->channel, worker->name, MSG_MAPPED, NULL, 0, -1, err);
}

int worker_start(struct worker *worker, const struct work *work, struct err *err)
{
	struct child_options options = { work->name, .keep = work->keep, .keep_count = work->keep_count };
	int channel;
	pid_t pid = child_fork(&options, &channel, err);

	TRY(pid);
	if (pid == 0)
		child_exit(channel, run_work(work, channel, err), err);
	*worker = (struct worker){ pid, channel, work->name };
	int r = work->space ? map_ids(worker, work->space, err) : 0;

	if (r < 0)
		worker_stop(worker);
	return r;
}

int worker_finish(struct worker *worker, struct err *err)
{
	auto_msg struct msg msg = { 0 };
	struct err reported = { 0 };
	int status = process_wait(worker->pid);

	worker->pid = 0;
	if (status != 0)
		msg_next(worker->channel, worker->name, &msg, &reported);
	fd_close(&worker->channel);
	if (status == 0)
		return 0;
	if (msg.type != MSG_FAILED)
		return err_msg(err, EIO, "%s ended with status %d", worker->name, status);
	*err = reported;
	err->status = 0;
	return err_negative(err->code);
}

void worker_stop(struct worker *worker)
{
	if (worker->pid <= 0)
		return;
	kill(worker->pid, SIGKILL);
	process_wait(worker->pid);
	worker->pid = 0;
	fd_close(&worker->channel);
}

static int do_nothing(void *context, int channel, struct err *err)
{
	(void)context, (void)channel, (void)err;
	return 0;
}

static struct id_space granted_range(void)
{
	auto_arena struct arena arena = { 0 };
	struct bytes uids, gids;
	struct err err;

	if (file_read(&arena, AT_FDCWD, "/etc/subuid", SUBIDS_MAX, &uids, &err) < 0 || !uids.len ||
	    file_read(&arena, AT_FDCWD, "/etc/subgid", SUBIDS_MAX, &gids, &err) < 0)
		return (struct id_space){ 0 };
	const struct passwd *account = getpwuid(geteuid());

	return id_space_from_subids(uids.data, gids.data, account ? account->pw_name : NULL, geteuid());
}

struct id_space owner_space(bool quiet)
{
	if (user_is_real_root())
		return (struct id_space){ .unowned = true };
	struct id_space space = granted_range();
	struct worker probe;
	struct err err;

	/* newuidmap may be absent, or powerless under no_new_privs or in another user namespace. */
	if (space.count && worker_start(&probe, &(struct work){ "a probe", &space, do_nothing }, &err) == 0 &&
	    worker_finish(&probe, &err) == 0)
		return space;
	if (space.count && !quiet)
		say("the image gets one id, because your range cannot be used: %s; check that newuidmap "
		    "works here, and that /etc/subuid and /etc/subgid hold no stray space or carriage return",
		    err.cause);
	return (struct id_space){ 0 };
}

struct removal {
	int dir;
	const char *name;
};

static int remove_inside(void *context, int channel, struct err *err)
{
	const struct removal *removal = context;

	(void)channel;
	return tree_remove(removal->dir, removal->name, err);
}

int owner_remove_tree(int dir, const char *name, struct err *err)
{
	int r = tree_remove(dir, name, err);

	if (r != -EACCES && r != -EPERM)
		return r;
	struct id_space space = granted_range();
	struct removal removal = { dir, name };
	struct work work = { "the removal", &space, remove_inside, &removal, &dir, 1 };
	struct worker worker;

	if (!space.count)
		return r;
	TRY(worker_start(&worker, &work, err));
	return worker_finish(&worker, err);
}
