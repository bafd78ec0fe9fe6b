/* The launcher's side with the installed helper, in a folder that holds home/, work/, far/ and project/home/.
 */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "runtime/launch/settings.h"
#include "tests/unit/unit.h"

static struct arena arena;
static struct settings_job job;
static struct err err;
static const char *top, *program, *denied, *shown, *entering;

static enum settings_access access_of(const void *context, const char *path)
{
	(void)context;
	if (denied && text_ends_with(path, denied))
		return SETTINGS_DENIED;
	if (shown && text_ends_with(path, shown))
		return SETTINGS_SHOWN;
	return path_within(path, path_join(&arena, top, "work")) ? SETTINGS_WRITABLE : SETTINGS_HIDDEN;
}

static bool enters(const void *context, const char *name)
{
	(void)context;
	return entering && streq(name, entering);
}

/* $T is the top folder, and $IN the project's home. */
static void sh(const char *script)
{
	const char *argv[] = { "sh", "-ec",
			       arena_printf(&arena, "T=%s; IN=$T/project/home; cd $T; %s", top, script),
			       NULL };
	struct bytes output;

	if (process_capture(&arena, argv, &output, &err) != 0)
		fail_msg("%s: %s", script, output.data);
}

static int set_up(void **state)
{
	static const char *const no_variables[] = { NULL };

	(void)state;
	top = mkdtemp(arena_strdup(&arena, "/tmp/hedgerow-settings.XXXXXX"));
	sh("mkdir -p home work far $IN");
	job = (struct settings_job){ path_join(&arena, top, "home"),
				     no_variables,
				     open(path_join(&arena, top, "project"), O_PATH | O_CLOEXEC),
				     open(path_join(&arena, top, "project/home"), O_PATH | O_CLOEXEC),
				     access_of,
				     enters,
				     NULL,
				     geteuid(),
				     getegid() };
	denied = shown = entering = NULL;
	process_set_program(program);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	close(job.project);
	close(job.project_home);
	return tree_remove(AT_FDCWD, top, &err);
}

/* Returns the warnings, or the failure. */
static const char *sync_once(void)
{
	struct strlist warnings = { 0 };

	if (settings_sync(&arena, &job, &warnings, &err) < 0)
		return arena_printf(&arena, "STOP %s; %s", err.cause, err.remedy);
	return strlist_join(&arena, &warnings, "\n");
}

static bool needs_helper(void)
{
	process_set_program("/absent/bin/hedgerow");
	const char *said = sync_once();

	process_set_program(program);
	return strstr(said, "cannot use the helper");
}

/* A file that is as young as the clock's tick is read again. */
static void settle(void)
{
	for (int i = 0; i < 1000 && needs_helper(); i++)
		sync_once();
	assert_false(needs_helper());
}

#define assert_quiet() assert_string_equal(sync_once(), "")
#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(the_helper_runs_only_after_a_change)
{
	assert_false(needs_helper());
	sh("test -z \"$(ls -A $IN)\"; printf '[include]\\npath = more\\n' > home/.gitconfig; echo "
	   "'_auth=${A}' > home/.npmrc");
	static const char *const changes[] = { "echo '[a]b' > home/more",
					       "echo '[a]c' > home/more",
					       "mkdir -p home/.gradle/init.d",
					       "touch home/.gradle/init.d/a.gradle",
					       "rm $IN/more",
					       "rm home/more",
					       "echo > project/settings.record" };

	array_each(change, changes) {
		settle();
		sh(*change);
		assert_true(needs_helper());
	}
	settle();
	entering = "A";
	assert_true(needs_helper());
	settle();
	job.environ = (const char *[]){ "GOENV=off", NULL };
	assert_true(needs_helper());
}

TEST(edits_and_removals_on_the_host_are_followed)
{
	for (int i = 0; i < 10; i++) {
		assert_int_equal(file_replace(AT_FDCWD, path_join(&arena, job.home, ".npmrc"),
					      (struct bytes){ arena_printf(&arena, "a=%d\n", i), 4 }, 0600,
					      &err),
				 0);
		assert_quiet();
		sh(arena_printf(&arena, "grep -qx a=%d $IN/.npmrc", i));
	}
	sh("rm home/.npmrc");
	assert_quiet();
	sh("test -z \"$(ls -A $IN)\"");
}

TEST(an_edit_inside_lasts_until_the_hosts_version_changes)
{
	sh("echo a=1 > home/.npmrc");
	assert_quiet();
	sh("echo b=2 >> $IN/.npmrc; echo _auth=hush >> home/.npmrc; touch home/.yarnrc");
	assert_quiet();
	sh("grep -q b=2 $IN/.npmrc; echo a=3 > home/.npmrc");
	assert_contains(sync_once(), "beside it as .npmrc.inside");
	assert_quiet();
	sh("cmp home/.npmrc $IN/.npmrc; echo c=4 >> $IN/.npmrc; rm home/.npmrc");
	assert_contains(sync_once(), "beside it as .npmrc.inside.2");
	sh("grep -q b=2 $IN/.npmrc.inside; grep -q c=4 $IN/.npmrc.inside.2; test ! -e $IN/.npmrc");
}

TEST(nothing_planted_in_the_projects_home_is_followed_or_waited_for)
{
	static const char *const plants[] = {
		"ln -s $T/far .ssh",
		"mkfifo .ssh",
		"echo > .ssh",
		"mkdir -m 0 .ssh",
		"chmod 0 .",
		"mkdir .ssh; ln -s $T/far/config .ssh",
		"mkdir .ssh; ln $T/far/config .ssh",
		"mkdir .ssh; mkfifo .ssh/config",
		"mkdir -p .ssh/config/a; chmod 0 .ssh/config",
		"mkdir .ssh; echo x > .ssh/config; ln -s $T/far/config .ssh/.config.inside",
		"mkdir .ssh; cp $T/home/.ssh/config .ssh; chmod 666 .ssh/config",
	};

	sh("mkdir home/.ssh; echo far > far/config");
	array_each(plant, plants) {
		sh(arena_printf(
			&arena,
			"echo Host h%td > home/.ssh/config; cd $IN; chmod -R u+rwx .; rm -rf .ssh; %s",
			plant - plants, *plant));
		assert_null(strstr(sync_once(), "STOP"));
		sh("cmp home/.ssh/config $IN/.ssh/config; test \"$(stat -c %a%F $IN/.ssh/config)\" = "
		   "'600regular file';"
		   "test \"$(ls -A far; cat far/config)\" = 'config\nfar'");
	}
	sh("rm -r $IN/.ssh home/.ssh; ln -s $T/far $IN/.ssh");
	assert_quiet();
	sh("test -f far/config");
}

TEST(named_files_are_copied_from_the_home_and_from_elsewhere)
{
	sh("mkdir -p home/hooks/lib home/.ssh/d/e; echo true | tee home/hooks/lib/a home/hooks/.env > "
	   "home/hooks/pre-commit;"
	   "chmod +x home/hooks/pre-commit; echo .env > far/ignore; echo Host a | tee home/.ssh/d/a "
	   "home/.ssh/d/e/b.c > home/.ssh/key;"
	   "echo 'Include d/* d/*/*.c config' > home/.ssh/config;"
	   "printf '[core]\\nhooksPath = ~/hooks\\nexcludesFile = %s/far/ignore\\n' $T > home/.gitconfig");
	assert_quiet();
	sh("cd $IN; test -x hooks/pre-commit -a -f hooks/lib/a -a ! -x hooks/lib/a -a ! -e hooks/.env;"
	   "cmp $T/far/ignore .hedgerow-settings/$T/far/ignore; grep -q "
	   "$T/home/.hedgerow-settings$T/far/ignore .gitconfig;"
	   "test -f .ssh/d/a -a -f .ssh/d/e/b.c -a ! -e .ssh/key");
	shown = "far/ignore";
	assert_quiet();
	sh("test ! -e $IN/.hedgerow-settings/$T/far/ignore; grep -q \" $T/far/ignore\" $IN/.gitconfig");
	sh("truncate -s 9M home/hooks/big");
	assert_contains(sync_once(), "hooks/big is larger than the limit");
}

TEST(a_file_in_the_workspace_leads_nowhere_outside_it)
{
	sh("echo '[a]b = private' > home/other; echo '[a]b = near' > work/near; ln -s ../work/near home/near;"
	   "printf '[include]\\npath = other\\npath = near\\n' > home/.gitconfig");
	assert_quiet();
	sh("test -f $IN/other; mv home/.gitconfig work/config; ln -s ../work/config home/.gitconfig");
	assert_contains(sync_once(), "home/other is reached through a file or link that commands can change");
	sh("test -f $IN/.gitconfig -a -f $IN/near -a ! -e $IN/other; ln -sf ../home/other work/config");
	assert_contains(sync_once(), ".gitconfig is reached through");
	sh("test -z \"$(ls -A $IN)\"");
}

TEST(a_denied_file_is_left_out_silently)
{
	sh("echo a=1 > far/rc; ln -s ../far/rc home/.npmrc");
	settle();
	sh("test -f $IN/.npmrc");
	denied = "far/rc";
	assert_quiet();
	sh("test ! -e $IN/.npmrc");
}

TEST(a_bad_file_is_named_at_every_start_and_stops_one_that_it_could_mislead)
{
	sh("echo '[a]b' > home/.gitconfig");
	assert_quiet();
	sh("echo '[' >> home/.gitconfig");
	settle();
	assert_contains(sync_once(), ".gitconfig: it is not in git's format");
	sh("test ! -e $IN/.gitconfig; echo insteadOf >> home/.gitconfig");
	assert_contains(sync_once(), "STOP");
	sh("rm home/.gitconfig; mkfifo home/.npmrc");
	assert_contains(sync_once(), "STOP packages could come from the wrong place");
	sh("rm home/.npmrc; ln -s .npmrc home/.npmrc");
	assert_contains(sync_once(), "cannot read");
	assert_contains(sync_once(), "--deny-read");
	denied = ".npmrc";
	assert_quiet();
}

TEST(pips_variable_replaces_its_files_only_if_it_names_one)
{
	job.environ = (const char *[]){ arena_printf(&arena, "PIP_CONFIG_FILE=%s/far/pip", top), NULL };
	sh("mkdir -p home/.pip home/.config/pip; echo [usual] | tee home/.pip/pip.conf > "
	   "home/.config/pip/pip.conf");
	assert_quiet();
	sh("grep -q usual $IN/.pip/pip.conf; echo [named] > far/pip");
	assert_quiet();
	sh("grep -q named $IN/.config/pip/pip.conf; test ! -e $IN/.pip/pip.conf");
}

TEST(what_root_creates_belongs_to_the_owner)
{
	if (geteuid() != 0) {
		print_message("only root can give files away\n");
		skip();
	}
	job.owner = job.group = 41001;
	sh("mkdir home/.ssh; echo Host a > home/.ssh/config");
	assert_quiet();
	sh("test -f $IN/.ssh/config; test -z \"$(find $IN/.ssh ! -uid 41001 -o ! -gid 41001)\"");
}

/* It exits 0 if it is told nothing and finds the host's version. */
static pid_t start_sync(void)
{
	pid_t pid = fork();

	if (pid == 0) {
		setpgid(0, 0);
		_exit(*sync_once() || faccessat(job.project_home, ".npmrc", R_OK, 0) < 0);
	}
	setpgid(pid, pid);
	return pid;
}

TEST(twenty_starts_at_once_agree)
{
	pid_t pids[20];

	sh("echo a=1 > home/.npmrc; echo a 1 > home/.yarnrc");
	array_each(pid, pids)
		*pid = start_sync();
	array_each(pid, pids)
		assert_int_equal(process_wait(*pid), 0);
	sh("diff -r home $IN");
}

TEST(a_kill_at_any_moment_leaves_no_stray_copy_and_no_false_edit)
{
	struct rng rng = rng_seeded(7);

	sh("mkdir home/h; printf '[core]\\n\\thookspath = ~/h\\n' > home/.gitconfig");
	for (int i = 0; i < 30; i++) {
		sh(arena_printf(&arena,
				"rm -f home/h/*; echo a=%d | tee home/h/a home/h/b home/h/%d > home/.npmrc",
				i % 3, i));
		pid_t pid = start_sync();

		usleep((unsigned)rng_below(&rng, 20000));
		kill(i % 2 ? pid : -pid, SIGKILL);
		process_wait(pid);
	}
	assert_quiet();
	sh("diff -r home $IN");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_helper_runs_only_after_a_change),
		CASE(edits_and_removals_on_the_host_are_followed),
		CASE(an_edit_inside_lasts_until_the_hosts_version_changes),
		CASE(nothing_planted_in_the_projects_home_is_followed_or_waited_for),
		CASE(named_files_are_copied_from_the_home_and_from_elsewhere),
		CASE(a_file_in_the_workspace_leads_nowhere_outside_it),
		CASE(a_denied_file_is_left_out_silently),
		CASE(a_bad_file_is_named_at_every_start_and_stops_one_that_it_could_mislead),
		CASE(pips_variable_replaces_its_files_only_if_it_names_one),
		CASE(what_root_creates_belongs_to_the_owner),
		CASE(twenty_starts_at_once_agree),
		CASE(a_kill_at_any_moment_leaves_no_stray_copy_and_no_false_edit),
	};
	auto_free char *self = realpath("/proc/self/exe", NULL);

	program = path_absolute(&arena, self, "../../prefix/bin/hedgerow");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
