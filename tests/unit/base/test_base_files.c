#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/msg.h"
#include "tests/unit/base/scratch_folder.h"

static void links_stay_under_the_root(void **state)
{
	(void)state;
	assert_int_equal(mkdir("root", 0700), 0);
	assert_int_equal(symlink("../outside", "root/up"), 0);
	assert_int_equal(symlink("loop", "root/loop"), 0);
	auto_fd int root = open("root", O_PATH | O_CLOEXEC);
	auto_fd int made = inroot_ensure(root, "/up/a/file", false);

	assert_true(made >= 0);
	assert_int_equal(access("root/outside/a/file", F_OK), 0);
	assert_int_equal(access("outside", F_OK), -1);
	assert_int_equal(inroot_ensure(root, "/loop/x", true), -ELOOP);
	assert_int_equal(open_no_links(root, "up/a", O_PATH, 0), -ELOOP);
}

static void any_tree_can_be_removed(void **state)
{
	(void)state;
	assert_int_equal(dir_create(AT_FDCWD, "kept/inner", 0700, &err), 0);
	auto_fd int at = open(".", O_PATH | O_CLOEXEC);

	for (int depth = 0; depth < 3000; depth++) {
		auto_fd int parent = fd_take(&at);

		assert_int_equal(mkdirat(parent, "deep", 0700), 0);
		at = openat(parent, "deep", O_PATH | O_CLOEXEC);
	}
	assert_int_equal(symlinkat(top, at, "link"), 0);
	assert_int_equal(chmod("deep/deep", 0), 0);
	assert_int_equal(tree_remove(AT_FDCWD, "deep", &err), 0);
	assert_int_equal(access("deep", F_OK), -1);
	assert_int_equal(access("kept/inner", F_OK), 0);
}

static void reading_stops_at_the_limit(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct bytes content = { arena_alloc(&arena, 100000), 100000 }, back;

	assert_int_equal(file_replace(AT_FDCWD, "file", content, 0600, &err), 0);
	assert_int_equal(file_read(&arena, AT_FDCWD, "file", content.len, &back, &err), 0);
	assert_int_equal(back.len, content.len);
	assert_int_equal(file_read(&arena, AT_FDCWD, "file", content.len - 1, &back, &err), -EFBIG);
	assert_int_equal(file_read(&arena, AT_FDCWD, "/dev/zero", 1 << 20, &back, &err), -EFBIG);
}

static void last_words_arrive(void **state)
{
	(void)state;
	struct err sent;
	int ends[2];

	assert_int_equal(msg_channel(ends, &err), 0);
	assert_int_equal(msg_send(ends[0], MSG_FIRST, NULL, 0), 0);
	err_msg(&sent, ENOSPC, "no room");
	assert_int_equal(msg_send_err(ends[1], &sent), 0);
	close(ends[1]);
	assert_int_equal(msg_expect(ends[0], "the peer", MSG_FIRST, NULL, &err), -ENOSPC);
	assert_string_equal(err.cause, "no room");
	assert_int_equal(msg_expect(ends[0], "the peer", MSG_FIRST, NULL, &err), -EPIPE);
	close(ends[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(links_stay_under_the_root),
		cmocka_unit_test(any_tree_can_be_removed),
		cmocka_unit_test(reading_stops_at_the_limit),
		cmocka_unit_test(last_words_arrive),
	};

	return cmocka_run_group_tests(tests, enter, leave);
}
