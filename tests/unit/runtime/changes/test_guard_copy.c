#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/changes/copy.h"
#include "tests/unit/unit.h"

static int listing_error;

/* Takes the place of libc's. */
struct dirent *readdir(DIR *entries)
{
	(void)entries;
	if (listing_error)
		errno = listing_error;
	return NULL;
}

/* The guard removes the original once it is copied. */
static void a_folder_that_was_listed_in_part_is_not_copied(void **state)
{
	(void)state;
	char top[] = "/tmp/hedgerow-unit-XXXXXX";

	assert_int_equal(mkdtemp(top) ? chdir(top) : -1, 0);
	assert_int_equal(mkdir("from", 0700), 0);
	int whole = copy_tree(AT_FDCWD, "from", AT_FDCWD, "whole");

	listing_error = EIO;
	int part = copy_tree(AT_FDCWD, "from", AT_FDCWD, "part");

	assert_int_equal(rmdir("from") | rmdir("whole") | rmdir("part") | rmdir(top), 0);
	assert_int_equal(whole, 0);
	assert_int_equal(part, -EIO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_folder_that_was_listed_in_part_is_not_copied),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
