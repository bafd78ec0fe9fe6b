#include "tests/unit/unit.h"

#include "base/text.h"
#include "spec/git/config.h"
#include "spec/git/index.h"

#define TEXT(literal) ((struct bytes){ literal, sizeof(literal) - 1 })

static void settings_read_as_git_reads_them(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct pairlist config = { 0 };

	assert_true(
		git_config_parse(&arena,
				 TEXT("\xef\xbb\xbf# note\r\n[Core] HooksPath = \" a#b\" c ; note\r\n\tbare\n"
				      "[remote \"O\\\"x\"]\nurl = one\\\n two\\n\n[Old.Style]\nkey="),
				 &config));
	assert_string_equal(pairlist_get(&config, "core.hookspath"), " a#b c");
	assert_string_equal(pairlist_get(&config, "core.bare"), "true");
	assert_string_equal(pairlist_get(&config, "remote.O\"x.url"), "one two\n");
	assert_string_equal(pairlist_get(&config, "old.style.key"), "");
}

static void a_comment_does_not_swallow_the_next_line(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct pairlist config = { 0 };

	assert_true(git_config_parse(&arena, TEXT("[user]\nname = a # \\\n[core]fsmonitor=x"), &config));
	assert_string_equal(pairlist_get(&config, "core.fsmonitor"), "x");
}

static void damaged_settings_are_refused(void **state)
{
	(void)state;
	const struct bytes texts[] = { TEXT("[core"),	     TEXT("[]"),	   TEXT("[a \"b]\n"),
				       TEXT("[a]\nb = \"c"), TEXT("[a]\nb = \\q"), TEXT("[a]\n1 = 2"),
				       TEXT("[a]\nb=c\0d") };

	array_each(text, texts) {
		auto_arena struct arena arena = { 0 };

		assert_false(git_config_parse(&arena, *text, &(struct pairlist){ 0 }));
	}
}

static void written_settings_read_back_the_same(void **state)
{
	(void)state;
	struct rng rng = rng_seeded(3);

	for (int round = 0; round < 5000; round++) {
		auto_arena struct arena arena = { 0 };
		struct pairlist written = { 0 }, read = { 0 };
		char subsection[9], value[13];

		rng_text(&rng, subsection, rng_below(&rng, 9), "aB.\"\\] #");
		rng_text(&rng, value, rng_below(&rng, 13), "a\"\\\n\r\t #;[");
		vec_push(&arena, &written, { arena_printf(&arena, "branch.%s.merge", subsection), value });
		assert_true(git_config_parse(&arena, git_config_format(&arena, &written), &read));
		assert_int_equal(read.len, 1);
		assert_string_equal(read.items[0].key, written.items[0].key);
		assert_string_equal(read.items[0].value, value);
	}
}

static void only_known_settings_are_harmless(void **state)
{
	(void)state;
	static const struct {
		struct pair setting;
		enum git_risk risk;
	} cases[] = {
		{ { "user.name", "A" }, GIT_HARMLESS },
		{ { "color.diff.old", "red" }, GIT_HARMLESS },
		{ { "remote.o.url", "https://ok.test/x" }, GIT_HARMLESS },
		{ { "remote.o.url", "git@ok.test:x" }, GIT_HARMLESS },
		{ { "branch.a.b.remote", "origin" }, GIT_HARMLESS },
		{ { "remote.o.url", "./x" }, GIT_LOCAL_REMOTE },
		{ { "remote.o.url", "file:///w/x" }, GIT_LOCAL_REMOTE },
		{ { "branch.a.remote", "/w/x" }, GIT_LOCAL_REMOTE },
		{ { "core.worktree", "../sub" }, GIT_WORK_TREE },
		{ { "commit.template", "~/.ssh/key" }, GIT_READS_FILE },
		{ { "core.fsmonitor", "x" }, GIT_MAY_RUN },
		{ { "include.path", "x" }, GIT_MAY_RUN },
		{ { "remote.o.url", "ext::sh x" }, GIT_MAY_RUN },
		{ { "remote.o.url", "helper://x" }, GIT_MAY_RUN },
		{ { "remote.o.url", "ssh://-oProxyCommand=x/y" }, GIT_MAY_RUN },
		{ { "remote.o.uploadpack", "x" }, GIT_MAY_RUN },
		{ { "submodule.a.update", "!x" }, GIT_MAY_RUN },
		{ { "branch.merge", "x" }, GIT_MAY_RUN },
	};

	array_each(each, cases)
		assert_int_equal(git_setting_risk(&each->setting), each->risk);
}

/* Appends an entry whose name, as stored, is the LEN bytes of STORED. */
static size_t add_entry(char *index, size_t at, bool submodule, size_t name_len, const char *stored,
			size_t len)
{
	index[11]++;
	index[at + 26] = (char)(submodule ? 0xe0 : 0x81);
	index[at + 61] = (char)name_len;
	memcpy(index + at + 62, stored, len);
	return at + (index[7] == 4 ? 62 + len + 1 : (62 + len + 8) & ~(size_t)7);
}

static void the_index_gives_its_submodules_or_says_that_it_cannot(void **state)
{
	(void)state;
	for (char version = 2; version <= 4; version++) {
		auto_arena struct arena arena = { 0 };
		char index[256] = { 'D', 'I', 'R', 'C', 0, 0, 0, version };
		struct strlist paths = { 0 };
		size_t len = version == 4 ? add_entry(index, 12, false, 6, "\0deps/a", 7)
					  : add_entry(index, 12, false, 6, "deps/a", 6);

		len = version == 4 ? add_entry(index, len, true, 8, "\1lib", 4)
				   : add_entry(index, len, true, 8, "deps/lib", 8);
		assert_true(git_index_links(&arena, (struct bytes){ index, len }, GIT_SHA1_LEN, &paths));
		assert_string_equal(strlist_join(&arena, &paths, ","), "deps/lib");
		while (len--)
			assert_false(
				git_index_links(&arena, (struct bytes){ index, len }, GIT_SHA1_LEN, &paths));
	}
}

static void a_mark_changes_one_entry_and_can_be_taken_away(void **state)
{
	(void)state;
	for (char version = 2; version <= 4; version++) {
		auto_arena struct arena arena = { 0 };
		char text[256] = { 'D', 'I', 'R', 'C', 0, 0, 0, version };
		size_t len = add_entry(text, 12, false, 6, &"\0deps/a"[version < 4], 6 + (version == 4));

		len = version == 4 ? add_entry(text, len, false, 5, "\2x", 2)
				   : add_entry(text, len, false, 5, "depsx", 5);
		struct bytes index = { text, len + GIT_SHA1_LEN };

		for (int skipped = 1; skipped >= 0; skipped--) {
			struct git_entries mark = { &(struct git_entry){ "deps/a", skipped }, 1 },
					   all = { 0 }, below = { 0 };

			index = git_index_mark(&arena, index, GIT_SHA1_LEN, &mark);
			assert_true(git_index_select(&arena, index, GIT_SHA1_LEN, NULL, &all));
			assert_true(git_index_select(&arena, index, GIT_SHA1_LEN,
						     &(struct strlist){ (const char *[]){ "deps" }, 1 },
						     &below));
			assert_true(all.len == 2 && below.len == 1 && below.items->skipped == skipped &&
				    !all.items[1].skipped);
		}
		assert_memory_equal(index.data + 8, text + 8, len - 8);
	}
}

static struct pairlist random_settings(struct arena *arena, struct rng *rng)
{
	static const char *const keys[] = { "a.x", "a.y", "a.S.x", "a.s.x", "b.x", "b.\"] #.y" };
	struct pairlist settings = { 0 };

	for (size_t left = rng_below(rng, 7); left; left--) {
		char *value = arena_alloc(arena, 8);

		rng_text(rng, value, rng_below(rng, 4), "a\"\\\n #");
		vec_push(arena, &settings, { keys[rng_below(rng, ARRAY_LEN(keys))], value });
	}
	return settings;
}

static void taken_keys_change_and_no_others(void **state)
{
	(void)state;
	struct rng rng = rng_seeded(3);

	for (int round = 0; round < 2000; round++) {
		auto_arena struct arena arena = { 0 };
		struct pairlist old = random_settings(&arena, &rng), new = random_settings(&arena, &rng),
				got = { 0 };
		struct strlist keys = git_config_differences(&arena, &old, &new);
		size_t all = keys.len;

		keys.len = rng_below(&rng, all + 1);
		assert_true(git_config_parse(
			&arena, git_config_take(&arena, git_config_format(&arena, &old), &new, &keys), &got));
		assert_int_equal(git_config_differences(&arena, &old, &got).len, keys.len);
		assert_int_equal(git_config_differences(&arena, &got, &new).len, all - keys.len);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_read_as_git_reads_them),
		cmocka_unit_test(a_comment_does_not_swallow_the_next_line),
		cmocka_unit_test(damaged_settings_are_refused),
		cmocka_unit_test(written_settings_read_back_the_same),
		cmocka_unit_test(taken_keys_change_and_no_others),
		cmocka_unit_test(a_mark_changes_one_entry_and_can_be_taken_away),
		cmocka_unit_test(only_known_settings_are_harmless),
		cmocka_unit_test(the_index_gives_its_submodules_or_says_that_it_cannot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
