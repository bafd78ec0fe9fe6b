#include <dlfcn.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/file.h"
#include "runtime/cgroup/internal.h"
#include "runtime/hostfs/resolve.h"
#include "runtime/state/state.h"
#include "tests/unit/unit.h"

static char top[] = "/tmp/hedgerow-unit-XXXXXX";
static struct arena arena;
static struct err err;
static int listing_error;
static bool sharing_refused;

/* These take the place of libc's. */
struct dirent *readdir(DIR *entries)
{
	if (!listing_error)
		return ((__typeof__(&readdir))dlsym(RTLD_NEXT, "readdir64"))(entries);
	errno = listing_error;
	return NULL;
}

ssize_t copy_file_range(int in, off64_t *in_at, int out, off64_t *out_at, size_t len, unsigned flags)
{
	if (!sharing_refused)
		return ((__typeof__(&copy_file_range))dlsym(RTLD_NEXT, "copy_file_range"))(
			in, in_at, out, out_at, len, flags);
	errno = EXDEV;
	return -1;
}

static int make_tree(void **state)
{
	(void)state;
	if (!mkdtemp(top) || chdir(top) < 0 || dir_create(AT_FDCWD, "from/empty", 0750, &err) < 0)
		return -1;
	return file_create(AT_FDCWD, "from/tool", (struct bytes){ "12345", 5 }, 0700, &err) |
	       symlink("/etc", "from/link") | mkfifo("from/pipe", 0600);
}

static int remove_tree(void **state)
{
	(void)state;
	listing_error = 0;
	arena_free(&arena);
	return tree_remove(AT_FDCWD, top, &err);
}

static mode_t mode_of(const char *path)
{
	struct stat about;

	return lstat(path, &about) < 0 ? 0 : about.st_mode;
}

static int copy(const char *new_name, struct copy_rules rules)
{
	return tree_copy(AT_FDCWD, "from", AT_FDCWD, new_name, rules);
}

static void a_copy_has_files_folders_and_links(void **state)
{
	(void)state;
	struct bytes content;

	for (int exact = 0; exact < 2; exact++) {
		sharing_refused = exact;
		assert_int_equal(copy("copy", (struct copy_rules){ exact, 5, 5, 2 }), 0);
		assert_int_equal(file_read(&arena, AT_FDCWD, "copy/tool", 99, &content, &err), 0);
		assert_string_equal(content.data, "12345");
		assert_int_equal(mode_of("copy/tool"), S_IFREG | (exact ? 0700 : 0600));
		assert_int_equal(mode_of("copy/empty"), exact ? mode_of("from/empty") : S_IFDIR | 0700);
		assert_true(S_ISLNK(mode_of("copy/link")));
		assert_int_equal(mode_of("copy/pipe"), 0);
		assert_int_equal(tree_remove(AT_FDCWD, "copy", &err), 0);
	}
}

static void a_copy_stops_at_each_limit(void **state)
{
	(void)state;
	assert_int_equal(copy("bytes", (struct copy_rules){ false, 4, 5, 2 }), -EFBIG);
	assert_int_equal(copy("entries", (struct copy_rules){ false, 5, 4, 2 }), -EFBIG);
	assert_int_equal(copy("levels", (struct copy_rules){ false, 5, 5, 1 }), -ENAMETOOLONG);
}

static void an_absent_folder_holds_no_names(void **state)
{
	(void)state;
	struct strlist names = { 0 };

	assert_int_equal(dir_list(&arena, "absent", &names, &err), 0);
	assert_int_equal(dir_list(&arena, "from/tool", &names, &err), -ENOTDIR);
	assert_int_equal(dir_list(&arena, "from", &names, &err), 0);
	assert_int_equal(names.len, 4);
}

static void an_error_is_not_the_end_of_a_folder(void **state)
{
	(void)state;
	struct strlist names = { 0 };
	struct states states;

	for (listing_error = 0; listing_error <= EIO; listing_error += EIO) {
		assert_int_equal(copy(listing_error ? "part" : "whole", COPY_WHOLE), -listing_error);
		assert_int_equal(cgroup_tree(&arena, "from", &names, &err), -listing_error);
		assert_int_equal(state_list(&arena, "from/empty", &states, &err), -listing_error);
		assert_int_equal(folder_is_empty("from/empty"), !listing_error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_has_files_folders_and_links),
		cmocka_unit_test(a_copy_stops_at_each_limit),
		cmocka_unit_test(an_absent_folder_holds_no_names),
		cmocka_unit_test(an_error_is_not_the_end_of_a_folder),
	};

	return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
