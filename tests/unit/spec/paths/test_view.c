#include "tests/unit/unit.h"

#include <stdio.h>

#include "base/mountinfo.h"
#include "base/path.h"
#include "base/text.h"
#include "spec/paths/builtin.h"
#include "spec/paths/guard_plan.h"
#include "spec/paths/mounts.h"

#define RULE(path, effect, rank)                                         \
	{                                                                \
		path, KIND_FOLDER, EFFECT_##effect, RANK_##rank, #effect \
	}
#define VIEW(arena, ...)                                                              \
	({                                                                            \
		struct path_rule rules_[] = { __VA_ARGS__ };                          \
		view_build(arena, &(struct path_rules){ rules_, ARRAY_LEN(rules_) }); \
	})

static enum path_access access_at(struct view view, const char *path)
{
	return view_lookup(&view, path)->access;
}

static void built_in_rules_give_way_on_their_own_path_only(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct view view = VIEW(&arena, RULE("/h", WRITE, POLICY), RULE("/h/.ssh", HIDE, BUILT_IN),
				RULE("/h/.aws", HIDE, BUILT_IN), RULE("/h/.aws", SHOW, POLICY),
				RULE("/h/.idea", PROTECT, BUILT_IN), RULE("/h/.idea", WRITE, POLICY));

	assert_int_equal(access_at(view, "/h/.ssh/key"), ACCESS_HIDDEN);
	assert_int_equal(access_at(view, "/h/.ssh-not"), ACCESS_WRITE);
	assert_int_equal(access_at(view, "/h/.aws/config"), ACCESS_READ);
	assert_int_equal(access_at(view, "/h/.idea"), ACCESS_WRITE);
}

static void nothing_opens_a_locked_or_denied_place_in_passing(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct view view = VIEW(&arena, RULE("/state", HIDE, LOCKED), RULE("/state/x", WRITE, POLICY),
				RULE("/h", HIDE, POLICY), RULE("/h/.cache", SCRATCH, BUILT_IN),
				RULE("/h/doc", PROTECT, POLICY), RULE("/r", PROTECT, POLICY),
				RULE("/r/objects", WRITE, BUILT_IN));

	assert_int_equal(access_at(view, "/state/x"), ACCESS_HIDDEN);
	assert_int_equal(access_at(view, "/h/.cache"), ACCESS_HIDDEN);
	assert_int_equal(access_at(view, "/h/doc"), ACCESS_HIDDEN);
	assert_int_equal(access_at(view, "/r/objects"), ACCESS_READ);
}

/* Names that sort on both sides of "/". */
static const char *random_path(struct arena *arena, struct rng *rng)
{
	static const char *const names[] = { "a", "a-", "a.b", "ab" };
	const char *path = "/";

	for (size_t depth = 1 + rng_below(rng, 4); depth; depth--)
		path = path_join(arena, path, rng_pick(rng, names));
	return path;
}

static struct path_rules random_rules(struct arena *arena, struct rng *rng)
{
	static const enum path_effect effects[] = { EFFECT_SHOW, EFFECT_WRITE, EFFECT_PROTECT, EFFECT_HIDE };
	struct path_rules rules = { 0 };

	for (size_t count = rng_below(rng, 24); count; count--)
		vec_push(arena, &rules,
			 { random_path(arena, rng), KIND_FOLDER, rng_pick(rng, effects), RANK_POLICY, "" });
	return rules;
}

/* The manual's words: the most specific rule wins, and at a tie a denial does. */
static enum path_access expected(struct arena *arena, const struct path_rules *rules, const char *path)
{
	enum path_access access =
		streq(path, "/") ? ACCESS_READ : expected(arena, rules, path_parent(arena, path));
	bool has[EFFECT_HIDE + 1] = { 0 };

	vec_each(rule, rules)
		has[rule->effect] |= streq(rule->path, path);
	if (has[EFFECT_HIDE])
		return ACCESS_HIDDEN;
	if (has[EFFECT_WRITE])
		access = ACCESS_WRITE;
	else if (has[EFFECT_SHOW] && access == ACCESS_HIDDEN)
		access = ACCESS_READ;
	return has[EFFECT_PROTECT] && access == ACCESS_WRITE ? ACCESS_READ : access;
}

/* What the kernel would show: the last mount at or above the path. */
static enum path_access mounted_access(const struct oci_mounts *mounts, const char *path)
{
	const struct oci_mount *last = mounts->items;

	vec_each(mount, mounts)
		if (path_within(path, mount->destination))
			last = mount;
	if (!streq(last->source, last->destination))
		return ACCESS_HIDDEN;
	return strlist_has(&last->options, "rro") ? ACCESS_READ : ACCESS_WRITE;
}

static bool is_mount_point(const struct oci_mounts *mounts, const char *path)
{
	vec_each(mount, mounts)
		if (streq(mount->destination, path))
			return true;
	return false;
}

static void assert_cannot_move(struct arena *arena, const struct view *view, const struct oci_mounts *mounts)
{
	vec_each(place, view) {
		if (!place->mounted)
			continue;
		for (const char *path = place->path; !streq(path, "/"); path = path_parent(arena, path))
			if (view_lookup(view, path_parent(arena, path))->access == ACCESS_WRITE)
				assert_true(is_mount_point(mounts, path));
	}
}

static void any_rules_give_the_documented_view_and_mounts(void **state)
{
	(void)state;
	struct rng rng = rng_seeded(1);

	for (int round = 0; round < 2000; round++) {
		auto_arena struct arena arena = { 0 };
		struct path_rules rules = random_rules(&arena, &rng);
		struct view view = view_build(&arena, &rules);
		struct bundle bundle = { .dir = "/bundle", .config.root.path = "rootfs" };
		struct guard_plan guard = { .files = &(struct files_facts){ 0 }, .nested = round % 2 };
		struct mounter mounter = { &arena, &bundle, &view, &guard };

		mount_top(&mounter, &host_root);
		mount_places(&mounter);
		assert_cannot_move(&arena, &view, &bundle.config.mounts);
		for (int probe = 0; probe < 20; probe++) {
			const char *path = random_path(&arena, &rng);

			assert_int_equal(access_at(view, path), expected(&arena, &rules, path));
			assert_int_equal(mounted_access(&bundle.config.mounts, path),
					 expected(&arena, &rules, path));
		}
	}
}

static void an_absent_denial_is_guarded_and_never_mounted(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct files_facts files = {
		.view = VIEW(&arena, RULE("/w", WRITE, POLICY),
			     { "/w/a/b", KIND_ABSENT, EFFECT_PROTECT, 0, "" },
			     { "/elsewhere", KIND_ABSENT, EFFECT_PROTECT, 0, "" }),
	};
	struct guard_plan *plan = &(struct guard_plan){ .files = &files };
	struct bundle bundle = { .dir = "/bundle" };
	struct mounter mounter = { &arena, &bundle, &files.view, plan };

	mount_top(&mounter, &(struct volume){ VOLUME_BIND, "-v", "/w", "/work" });
	mount_places(&mounter);
	assert_string_equal(plan->paths.items[0].inner, "/work/a/b");

	assert_false(view_lookup(&files.view, "/w/a/b")->mounted);
	assert_int_equal(plan->paths.len, 1);
	assert_string_equal(plan->paths.items[0].path, "/w/a/b");
	assert_string_equal(plan->paths.items[0].top, "/w");
	assert_true(plan->paths.items[0].writable && !plan->paths.items[0].present);
}

static void the_mount_table_is_unescaped(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct host_mounts mounts = mountinfo_parse(&arena, "1 0 8:1 / / rw shared:1 - ext4 /dev/sda rw\n"
							    "torn\n"
							    "2 1 0:5 / /my\\040disk/a rw - nfs4 host:/ rw\n"
							    "3 2 0:6 / /my\\040disk/a rw - tmpfs none rw\n");

	assert_string_equal(mountinfo_type(&mounts, "/my disk/a/b"), "tmpfs");
	assert_string_equal(mountinfo_type(&mounts, "/my disk/ab"), "ext4");
	assert_non_null(mountinfo_below(&mounts, "/my disk"));
	assert_null(mountinfo_below(&mounts, "/my disk/a"));
}

static void a_file_system_mounted_twice_gives_aliases(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct host_mounts mounts = mountinfo_parse(&arena, "1 0 8:1 / / rw - ext4 a rw\n"
							    "2 1 8:2 /home /home rw - xfs b rw\n"
							    "3 1 8:2 / /disk rw - xfs b rw\n"
							    "4 1 8:2 /home/u/.ssh/sub /part rw - xfs b rw\n"
							    "5 1 8:2 / /covered rw - xfs b rw\n"
							    "6 5 0:9 / /covered/home rw - tmpfs c rw\n");
	struct strlist aliases = mountinfo_aliases(&arena, &mounts, "/home/u/.ssh");

	assert_string_equal(strlist_join(&arena, &aliases, " "), "/disk/home/u/.ssh /part");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(built_in_rules_give_way_on_their_own_path_only),
		cmocka_unit_test(nothing_opens_a_locked_or_denied_place_in_passing),
		cmocka_unit_test(any_rules_give_the_documented_view_and_mounts),
		cmocka_unit_test(an_absent_denial_is_guarded_and_never_mounted),
		cmocka_unit_test(the_mount_table_is_unescaped),
		cmocka_unit_test(a_file_system_mounted_twice_gives_aliases),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
