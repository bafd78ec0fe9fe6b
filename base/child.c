#include "base/child.h"

#include <alloca.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/vec.h"

enum {
	FRAME_MAX = 1024,
	DEAD_STACK_MAX = 1 << 20,
	MAIN_STACK_MAX = 64 << 20,
};

static int close_others(const struct child_options *options, int channel)
{
	auto_arena struct arena arena = { 0 };
	VEC(int) keep = { 0 };

	vec_push(&arena, &keep, channel);
	for (size_t i = 0; i < options->keep_count; i++)
		vec_push(&arena, &keep, options->keep[i]);
	return fd_close_others(options->flags & CHILD_NO_STDIO ? 0 : 3, keep.items, keep.len);
}

static int part_from_parent(const struct child_options *options, int parents_end, int channel)
{
	if (options->flags & CHILD_OWN_SESSION && setsid() < 0)
		return -errno;
	if (options->flags & CHILD_ALL_FDS)
		fd_close(&parents_end);
	else
		TRY(close_others(options, channel));
	if (options->title)
		child_forget(options->title, options->needs);
	return options->flags & CHILD_NULL_STDIO ? fd_silence_stdio() : 0;
}

pid_t child_fork(const struct child_options *options, int *channel, struct err *err)
{
	int ends[2] = { -1, -1 };

	if (channel)
		TRY(msg_channel(ends, err));
	pid_t pid = options->namespaces ? child_clone(options->namespaces) : fork();
	int r = pid < 0 ? -errno : pid == 0 ? part_from_parent(options, ends[0], ends[1]) : 0;

	if (r < 0)
		r = err_set(err, -r, "start %s", options->name);
	if (r < 0 && pid == 0)
		child_exit(ends[1], r, err);
	if (pid != 0)
		fd_close(&ends[1]);
	if (pid < 0)
		fd_close(&ends[0]);
	if (channel)
		*channel = ends[pid == 0];
	return r < 0 ? r : pid;
}

pid_t child_clone(unsigned long flags)
{
	return (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
}

__attribute__((noinline)) static void wipe_below(size_t size)
{
	explicit_bzero(alloca(size), size);
}

/* Earlier calls have left their variables below our frame. Only the main stack has nothing mapped under it.
 */
__attribute__((noinline)) static void wipe_dead_stack(void)
{
	char *frame = __builtin_frame_address(0);
	size_t near = FRAME_MAX + ((uintptr_t)frame - FRAME_MAX) % (size_t)getpagesize();

	wipe_below(near);
	if (getauxval(AT_RANDOM) - (uintptr_t)frame < MAIN_STACK_MAX)
		madvise(frame - near - DEAD_STACK_MAX, DEAD_STACK_MAX, MADV_DONTNEED);
}

void child_forget(const char *title, const void *needs)
{
	arena_free_withheld(needs);
	wipe_dead_stack();
	if (title)
		process_forget_origin(title);
}

/* getppid() is 0 in a new pid namespace, so the channel tells us whether the parent already died. */
struct errand {
	int (*run)(void *context);
	void *context;
	int result;
};

static int run_errand(void *argument)
{
	struct errand *errand = argument;

	errand->result = errand->run(errand->context);
	return 0;
}

int child_errand(int (*run)(void *context), void *context, int namespaces)
{
	static _Alignas(16) char stack[1 << 20];
	struct errand errand = { run, context, -ECHILD };
	pid_t pid = clone(run_errand, stack + sizeof(stack),
			  CLONE_VM | CLONE_VFORK | CLONE_FILES | namespaces, &errand);

	if (pid < 0)
		return -errno;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WCLONE));
	return errand.result;
}

int child_tie(int channel, struct err *err)
{
	struct pollfd parent = { .fd = channel };

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || poll(&parent, 1, 0) < 0)
		return err_set(err, errno, "tie a process to its parent");
	return parent.revents ? err_msg(err, EPIPE, "hedgerow has ended") : 0;
}

_Noreturn void child_exit(int channel, int result, const struct err *err)
{
	if (result < 0)
		msg_send_err(channel, err);
	_exit(result >= 0 ? result : err->status ? err->status : EXIT_HEDGEROW);
}
