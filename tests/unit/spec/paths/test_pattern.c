#include "tests/unit/unit.h"

#include <fnmatch.h>

#include "base/text.h"
#include "spec/paths/pattern.h"

/* Walks PATH, whose last name is a file, and counts the patterns that match it. */
static size_t matches(const char *base, const char *text, const char *path)
{
	auto_arena struct arena arena = { 0 };
	struct strlist names = strlist_split(&arena, path, '/');
	struct pattern_state state = { 0 };
	const struct pattern_part *pattern;
	struct err err;
	size_t count = 0;

	assert_int_equal(pattern_compile(&arena, base, text, NULL, &pattern, &err), 0);
	pattern_begin(&arena, &state, pattern);
	vec_each(name, &names) {
		struct pattern_state next = { 0 };

		pattern_step(&arena, &state, *name, name[1] != NULL, &next);
		assert_true(next.len <= strlen(text) + strlen(base));
		state = next;
	}
	vec_each(part, &state)
		count += (*part)->type == PART_END;
	return count;
}

static void patterns_match_as_documented(void **state)
{
	(void)state;
	assert_true(matches("/w", "**/.env", "/w/.env"));
	assert_true(matches("/w", "**/.env", "/w/a/b/.env"));
	assert_false(matches("/w", "**/.env", "/w/a/x.env"));
	assert_true(matches("/w", "*.pem", "/w/.pem"));
	assert_false(matches("/w", "*.pem", "/w/a/b.pem"));
	assert_true(matches("/w[1]", "\\*[0-9]", "/w[1]/*7"));
	assert_false(matches("/w[1]", "*", "/w1/a"));
}

static void a_trailing_any_depth_names_the_folder(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };

	assert_string_equal(pattern_trim(&arena, "data/**/**/"), "data");
	assert_string_equal(pattern_trim(&arena, "/**"), "/");
	assert_string_equal(pattern_trim(&arena, "**"), ".");
	assert_string_equal(pattern_trim(&arena, "a**"), "a**");
	assert_int_equal(pattern_base_len("a/b"), -1);
	assert_int_equal(pattern_base_len("a/b*/c"), 2);
}

static bool backtrack(const char *const *parts, const char *const *names)
{
	if (!*parts || !*names)
		return !*parts && !*names;
	if (streq(*parts, "**"))
		return backtrack(parts + 1, names) || backtrack(parts, names + 1);
	return fnmatch(*parts, *names, 0) == 0 && backtrack(parts + 1, names + 1);
}

static void the_walk_agrees_with_backtracking_and_matches_once(void **state)
{
	(void)state;
	static const char *const parts[] = { "a", "ab", "*", "*b", "?", "[ab]b", "**", "**" };
	static const char *const names[] = { "a", "b", "ab" };
	struct rng rng = rng_seeded(2);

	for (int round = 0; round < 50000; round++) {
		auto_arena struct arena arena = { 0 };
		struct strlist pattern = { 0 }, path = { 0 };

		for (size_t n = rng_below(&rng, 6); n; n--)
			vec_push(&arena, &pattern, rng_pick(&rng, parts));
		vec_push(&arena, &pattern, parts[rng_below(&rng, ARRAY_LEN(parts) - 2)]);
		vec_push(&arena, &path, rng_pick(&rng, names));
		for (size_t n = rng_below(&rng, 9); n; n--)
			vec_push(&arena, &path, rng_pick(&rng, names));
		assert_int_equal(
			matches("/", strlist_join(&arena, &pattern, "/"), strlist_join(&arena, &path, "/")),
			backtrack(pattern.items, path.items));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_match_as_documented),
		cmocka_unit_test(a_trailing_any_depth_names_the_folder),
		cmocka_unit_test(the_walk_agrees_with_backtracking_and_matches_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
