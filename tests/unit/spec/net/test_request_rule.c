#include "spec/net/request_rule.h"
#include "tests/unit/unit.h"

static void a_path_has_one_spelling(void **state)
{
	static const struct pair paths[] = {
		{ "/", "/" },
		{ "/a/./b/../c", "/a/c" },
		{ "/a/%2e%2E/b", "/b" },
		{ "/a/b/..", "/a/" },
		{ "/a/.", "/a/" },
		{ "/%61%7e/%2f", "/a~/%2F" },
		{ "/caf\xc3\xa9 x", "/caf%C3%A9%20x" },
		{ "/a/.../.git/x..y", "/a/.../.git/x..y" },
		{ "/100%25", "/100%25" },
	};
	char out[REQUEST_PATH_MAX];

	(void)state;
	array_each(path, paths) {
		assert_null(request_path_normalise(path->key, strlen(path->key), out));
		assert_string_equal(out, path->value);
	}
}

static void ambiguous_paths_are_refused(void **state)
{
	static const char *const paths[] = {
		"",
		"a",
		"/..",
		"/a/../..",
		"//a",
		"/a//b",
		"/a/..%2fb",
		"/a%2f../b",
		"/a/%252e%252e/b",
		"/a/..;x/b",
		"/a/..%20/b",
		"/a\\b",
		"/a%5cb",
		"/a%00",
		"/a%0d%0a",
		"/a%",
		"/a%zz",
		"/a#b",
		"/a/%c0%ae%c0%ae/b",
		"/a/%2525252e",
	};
	char out[REQUEST_PATH_MAX], huge[REQUEST_PATH_MAX];

	(void)state;
	array_each(path, paths)
		if (!request_path_normalise(*path, strlen(*path), out))
			fail_msg("'%s' became '%s'", *path, out);
	memset(huge, 'a', sizeof(huge));
	huge[0] = '/';
	assert_non_null(request_path_normalise(huge, sizeof(huge), out));
	assert_null(request_path_normalise(huge, sizeof(huge) - 4, out));
}

static void normalising_twice_changes_nothing(void **state)
{
	struct rng rng = rng_seeded(4);
	char path[24] = "/", once[REQUEST_PATH_MAX], twice[REQUEST_PATH_MAX];
	int accepted = 0;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		rng_text(&rng, path + 1, rng_below(&rng, 14), "//...%22eEf5a;");
		if (request_path_normalise(path, strlen(path), once))
			continue;
		accepted++;
		assert_null(request_path_normalise(once, strlen(once), twice));
		assert_string_equal(once, twice);
		assert_null(strstr(once, "/../"));
	}
	assert_true(accepted > 1000);
}

static void allowing_is_exact_and_denying_is_loose(void **state)
{
	static const struct {
		const char *pattern, *path;
		bool allows, denies;
	} cases[] = {
		{ "/repos/acme/*", "/repos/acme/app/issues", true, true },
		{ "/repos/acme/*", "/repos/acme-evil/app", false, false },
		{ "/repos/acme/*", "/repos/acme", false, true },
		{ "/repos/acme/*", "/repos/ACME/app", false, true },
		{ "/repos/acme/*", "/repos/acme%2Fapp", false, true },
		{ "/admin", "/admin/", false, true },
		{ "/admin", "/admin;x=1", false, true },
		{ "/admin", "/administrator", false, false },
		{ "/*/pulls/*/merge", "/a/b/pulls/1/merge", true, true },
		{ "/*/pulls/*/merge", "/a/pulls/merge", false, false },
		{ "/a%2fb/**", "/a%2Fb/c", true, true },
	};

	(void)state;
	array_each(one, cases) {
		struct net_rule rule = { .paths = { (const char *[]){ one->pattern }, 1 },
					 .methods = { (const char *[]){ "get" }, 1 } };

		assert_int_equal(request_rule_matches(&rule, false, "GET", one->path), one->allows);
		assert_int_equal(request_rule_matches(&rule, true, "GET", one->path), one->denies);
		assert_false(request_rule_matches(&rule, false, "HEAD", one->path));
	}
}

static void typing_mistakes_are_load_errors(void **state)
{
	struct err err;

	(void)state;
	assert_int_equal(request_method_check("propfind", &err), 0);
	assert_int_equal(request_method_check("DELTE", &err), -EINVAL);
	assert_contains(err.remedy, "DELETE");
	assert_int_equal(request_path_check("/a/*", &err), 0);
	assert_int_equal(request_path_check("repos/*", &err), -EINVAL);
	assert_int_equal(request_path_check("/a?b=1", &err), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_has_one_spelling),
		cmocka_unit_test(ambiguous_paths_are_refused),
		cmocka_unit_test(normalising_twice_changes_nothing),
		cmocka_unit_test(allowing_is_exact_and_denying_is_loose),
		cmocka_unit_test(typing_mistakes_are_load_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
