#include "rootfs-tools/store/owner.h"

#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/msg.h"
#include "base/process.h"
#include "base/user.h"

enum {
	MSG_UNSHARED = MSG_FIRST,
	MSG_MAPPED,
	KEEP_MAX = 8,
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

static int run_work(const struct work *work, pid_t parent, int channel, struct err *err)
{
	int keep[KEEP_MAX + 1] = { channel };

	for (size_t i = 0; i < work->keep_count && i < KEEP_MAX; i++)
		keep[i + 1] = work->keep[i];
	if (fd_close_others(3, keep, KEEP_MAX + 1) < 0)
		return err_set(err, errno, "close descriptors");
	if (work->space)
		TRY(become_root(work->space, channel, err));
	/* Changing ids clears the death signal, so it comes after. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		return err_msg(err, ESRCH, "hedgerow has ended");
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
	pid_t parent = getpid();
	int ends[2];

	TRY(msg_channel(ends, err));
	auto_fd int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return err_set(err, errno, "start %s", work->name);
	if (pid == 0) {
		int r = run_work(work, parent, theirs, err);

		if (r < 0)
			msg_send_err(theirs, err);
		_exit(r < 0 ? EXIT_HEDGEROW : r);
	}
	fd_close(&theirs);
	*worker = (struct worker){ pid, fd_take(&ours), work->name };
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
