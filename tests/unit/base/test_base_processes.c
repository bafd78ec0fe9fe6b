#include <sched.h>
#include <sys/stat.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/unix.h"
#include "tests/unit/base/scratch_folder.h"

static bool is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

/* Bit 0: KEPT is open in the child; bit 1: OTHER is; bit 2: stderr is. */
static int open_in_child(unsigned flags, int kept, int other)
{
	pid_t pid = child_fork(&(struct child_options){ "a child", flags, CHILD_KEEP(-1, kept) }, NULL, &err);

	if (pid == 0)
		_exit(is_open(kept) | is_open(other) << 1 | is_open(STDERR_FILENO) << 2);
	return process_wait(pid);
}

static void a_child_keeps_only_the_descriptors_that_it_names(void **state)
{
	(void)state;
	auto_fd int kept = open(".", O_PATH | O_CLOEXEC), other = open(".", O_PATH | O_CLOEXEC);

	assert_int_equal(open_in_child(0, kept, other), 5);
	assert_int_equal(open_in_child(CHILD_NO_STDIO, kept, other), 1);
	assert_int_equal(open_in_child(CHILD_ALL_FDS, kept, other), 7);
}

static void the_failure_of_a_child_reaches_its_parent(void **state)
{
	(void)state;
	auto_fd int channel = -1;
	pid_t pid = child_fork(&(struct child_options){ "a child" }, &channel, &err);

	if (pid == 0)
		child_exit(channel, err_msg(&err, ENOSPC, "no room"), &err);
	assert_int_equal(msg_expect(channel, "a child", MSG_FIRST, NULL, &err), -ENOSPC);
	assert_string_equal(err.cause, "no room");
	assert_int_equal(msg_expect(channel, "a child", MSG_FIRST, NULL, &err), -EPIPE);
	assert_int_equal(process_wait(pid), EXIT_HEDGEROW);
}

/* The kernel reports a bad address, where a read of our own would fault. */
static bool is_mapped(const char *name)
{
	return access(name, F_OK) == 0 || errno != EFAULT;
}

static void a_child_keeps_only_the_withheld_arena_that_it_needs(void **state)
{
	(void)state;
	struct arena *large = arena_withheld();
	const char *first = arena_strdup(large, "a"), *needed = arena_alloc(large, 1 << 20);
	const char *secret = arena_strdup(process_secrets(), "b");
	pid_t pid = child_fork(&(struct child_options){ "a child", .title = "child", .needs = needed }, NULL,
			       &err);

	if (pid == 0)
		_exit(is_mapped(first) | is_mapped(needed) << 1 | is_mapped(secret) << 2);
	assert_int_equal(process_wait(pid), 3);
	assert_string_equal(secret, "b");
}

__attribute__((noinline, no_sanitize_address)) static uintptr_t mark_stack(size_t depth)
{
	volatile char *mark = __builtin_alloca(depth);

	*mark = 'x';
	return (uintptr_t)mark; // NOLINT(clang-analyzer-core.StackAddressEscape)
}

__attribute__((no_sanitize_address)) static void
a_child_forgets_what_earlier_calls_left_on_the_stack(void **state)
{
	(void)state;
	for (size_t depth = 2048; depth < 1 << 20; depth *= 2) {
		pid_t pid = child_clone(0);

		if (pid == 0) {
			const volatile char *mark =
				(const char *)mark_stack(depth); // NOLINT(performance-no-int-to-ptr)
			bool before = *mark == 'x';

			child_forget(NULL, NULL);
			_exit(!before || *mark == 'x');
		}
		assert_int_equal(process_wait(pid), 0);
	}
}

static void a_socket_may_have_a_long_path(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	const char *folder = arena_printf(&arena, "%s/%0200d", top, 0),
		   *path = path_join(&arena, folder, "s");
	struct stat about;

	assert_int_equal(mkdir(folder, 0700), 0);
	assert_int_equal(unix_connect(AT_FDCWD, path, SOCK_SEQPACKET), -ENOENT);
	auto_fd int listener = unix_listen(AT_FDCWD, path, SOCK_SEQPACKET);
	auto_fd int client = unix_connect(AT_FDCWD, path, SOCK_SEQPACKET);

	assert_true(listener >= 0 && client >= 0);
	assert_int_equal(stat(path, &about), 0);
	assert_int_equal(about.st_mode, S_IFSOCK | 0600);
	assert_int_equal(unix_listen(AT_FDCWD, folder, SOCK_SEQPACKET), -ENAMETOOLONG);
}

static bool caller_is_outside(int listener, unsigned long namespaces, uid_t owner)
{
	auto_fd int channel = -1;
	pid_t pid =
		child_fork(&(struct child_options){ "a caller", .namespaces = namespaces }, &channel, &err);

	if (pid == 0)
		_exit(unix_connect(AT_FDCWD, "door", SOCK_SEQPACKET) < 0 ||
		      msg_expect(channel, "the test", MSG_FIRST, NULL, &err) != -EPIPE);
	assert_true(pid > 0);
	auto_fd int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	bool outside = unix_peer_is_outside(peer, owner);

	fd_close(&channel);
	assert_int_equal(process_wait(pid), 0);
	return outside;
}

static void only_the_owner_in_our_own_namespaces_is_outside(void **state)
{
	(void)state;
	auto_fd int listener = unix_listen(AT_FDCWD, "door", SOCK_SEQPACKET);

	assert_true(caller_is_outside(listener, 0, geteuid()));
	assert_false(caller_is_outside(listener, 0, geteuid() + 1));
	assert_false(caller_is_outside(listener, CLONE_NEWUSER | CLONE_NEWPID, geteuid()));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_keeps_only_the_descriptors_that_it_names),
		cmocka_unit_test(the_failure_of_a_child_reaches_its_parent),
		cmocka_unit_test(a_child_keeps_only_the_withheld_arena_that_it_needs),
		cmocka_unit_test(a_child_forgets_what_earlier_calls_left_on_the_stack),
		cmocka_unit_test(a_socket_may_have_a_long_path),
		cmocka_unit_test(only_the_owner_in_our_own_namespaces_is_outside),
	};

	return cmocka_run_group_tests(tests, enter, leave);
}
