#include <signal.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "runtime/state/log.h"
#include "runtime/state/state.h"
#include "tests/unit/unit.h"

static struct arena arena;
static struct err err;
static char *root;

static int make_root(void **unused)
{
	(void)unused;
	root = mkdtemp(arena_strdup(&arena, "/tmp/test_state.XXXXXX"));
	return !root;
}

static int remove_root(void **unused)
{
	(void)unused;
	return tree_remove(AT_FDCWD, root, &err);
}

static void put(const char *path, const char *text)
{
	path = path_join(&arena, root, path);
	assert_int_equal(dir_create(AT_FDCWD, path_parent(&arena, path), 0700, &err), 0);
	assert_int_equal(file_replace(AT_FDCWD, path, (struct bytes){ text, strlen(text) }, 0600, &err), 0);
}

static bool exists(const char *path)
{
	return access(path_join(&arena, root, path), F_OK) == 0;
}

static void test_a_state_is_read_back_and_removed(void **unused)
{
	auto_state struct state saved = { .id = "a", .bundle = "/b", .exit_code = { true, 0 } },
				read = STATE_INIT;
	auto_state struct state twin = { .id = "a" };
	struct states states;

	(void)unused;
	vec_push(&arena, &saved.labels, { "k", "line\n\"\xff" });
	assert_int_equal(state_create(&arena, root, &saved, &err), 0);
	state_unlock(&saved);
	assert_int_equal(state_create(&arena, root, &twin, &err), -EEXIST);
	assert_int_equal(state_open(&arena, root, "a", &read, &err), 0);
	assert_string_equal(read.bundle, "/b");
	assert_contains(pairlist_get(&read.labels, "k"), "line\n\"");
	assert_true(read.exit_code.set && read.created_ns == saved.created_ns);
	assert_int_equal(state_list(&arena, root, &states, &err), 0);
	assert_int_equal(states.len, 1);

	put("a/more/file", "");
	assert_int_equal(state_remove(root, "a", &err), 0);
	assert_false(exists("a"));
	assert_int_equal(state_lock(&arena, &read, &err), -ENOENT);
	assert_contains(err.cause, "does not exist");
	assert_int_equal(state_remove(root, "a", &err), 0);
}

static void test_ids_cannot_leave_the_root(void **unused)
{
	static const char *const bad[] = { "", ".", "..", "a/b", "../a", "-a", ".a", "a b", "a\n" };

	(void)unused;
	assert_int_equal(state_check_id("A_b+c-1.2", &err), 0);
	array_each(id, bad)
		assert_int_equal(state_remove(root, *id, &err), -EINVAL);
}

static void test_debris_gives_way_and_a_stranger_s_folder_stays(void **unused)
{
	auto_state struct state over_debris = { .id = "half" }, over_stranger = { .id = "theirs" };

	(void)unused;
	put("half/state.json.7.new", "{");
	put("theirs/notes", "");
	assert_int_equal(state_create(&arena, root, &over_debris, &err), 0);
	assert_int_equal(state_create(&arena, root, &over_stranger, &err), -EEXIST);
	assert_int_equal(state_remove(root, "theirs", &err), 0);
	assert_true(exists("theirs/notes"));
}

static void test_a_newer_or_damaged_state_is_refused_but_removable(void **unused)
{
	struct state state;

	(void)unused;
	put("new/state.json", "{\"version\":3, \"status\": 7}");
	assert_int_equal(state_open(&arena, root, "new", &state, &err), -EPROTO);
	assert_contains(err.cause, "format version 3");
	put("bad/state.json", "");
	assert_int_equal(state_open(&arena, root, "bad", &state, &err), -EINVAL);
	assert_int_equal(state_remove(root, "bad", &err), 0);
	assert_false(exists("bad"));
}

static void test_liveness_needs_pid_start_time_and_boot(void **unused)
{
	auto_state struct state state = { .id = "a" };
	pid_t pid = process_spawn((const char *[]){ "sleep", "60", NULL }, NULL, NULL, 0, &err);

	(void)unused;
	assert_int_equal(state_create(&arena, root, &state, &err), 0);
	assert_int_equal(state_status(&state), STATE_CREATING);
	assert_int_equal(state_note_process(&state.process, pid, &err), 0);
	state.status = STATE_RUNNING;
	struct state reused = state, rebooted = state;

	reused.process.start_time++;
	rebooted.boot_id = "another";
	assert_int_equal(state_status(&state), STATE_RUNNING);
	assert_int_equal(state_status(&reused), STATE_STOPPED);
	assert_int_equal(state_status(&rebooted), STATE_STOPPED);
	kill(pid, SIGKILL);
	process_wait(pid);
	assert_int_equal(state_status(&state), STATE_STOPPED);
}

/* Checks that the records count up from *NEXT. */
static void read_numbers(struct log_reader *reader, long *next)
{
	auto_free char *buffer = malloc(LOG_READ_MAX);
	struct bytes records;

	assert_int_equal(log_read(buffer, reader, &records, &err), 0);
	for (struct log_record record; log_parse(&records, &record) > 0; ++*next) {
		assert_int_equal(strtol(record.content.data, NULL, 10), *next);
	}
}

static void test_the_log_keeps_its_end_and_a_reader_follows_it(void **unused)
{
	auto_fd int dir = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct log_reader follower = { .dir = dir, .file = -1 }, sleeper = follower;
	struct log_writer log;
	long followed = 0, slept = 0;
	static char line[50000];

	(void)unused;
	assert_int_equal(log_create(&log, dir, &err), 0);
	read_numbers(&sleeper, &slept);
	for (int i = 0; i < 400; i++) {
		snprintf(line, sizeof(line), "%d", i);
		log_append(&log, 1, line, sizeof(line));
		if (i % 57 == 0)
			read_numbers(&follower, &followed);
	}
	assert_int_equal(followed, 400);
	assert_false(follower.overtaken);
	assert_true(!exists("log.4") && exists("log.5") && exists("log.9") && !exists("log.10"));
	auto_free char *buffer = malloc(LOG_READ_MAX);

	assert_int_equal(log_read(buffer, &sleeper, &(struct bytes){ 0 }, &err), 0);
	assert_true(sleeper.overtaken);
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_ROOT(test_a_state_is_read_back_and_removed),
		IN_ROOT(test_ids_cannot_leave_the_root),
		IN_ROOT(test_debris_gives_way_and_a_stranger_s_folder_stays),
		IN_ROOT(test_a_newer_or_damaged_state_is_refused_but_removable),
		IN_ROOT(test_liveness_needs_pid_start_time_and_boot),
		IN_ROOT(test_the_log_keeps_its_end_and_a_reader_follows_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
