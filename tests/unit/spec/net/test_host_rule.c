#include "base/vec.h"
#include "spec/net/host_rule.h"
#include "tests/unit/unit.h"

static void every_form_has_one_spelling(void **state)
{
	static const struct pair forms[] = {
		{ "github.com", "github.com" },
		{ " GitHub.COM.:0443\r", "github.com:443" },
		{ "_srv.ok-1.test", "_srv.ok-1.test" },
		{ "*.example.com:443", "*.example.com:443" },
		{ "**.Example.com", "**.example.com" },
		{ "*", "*" },
		{ "*:22", "*:22" },
		{ "LOCALHOST:5432", "localhost:5432" },
		{ "192.0.2.1/32", "192.0.2.1" },
		{ "10.2.0.0/16:5432", "10.2.0.0/16:5432" },
		{ "0.0.0.0/0", "0.0.0.0/0" },
		{ "[2001:DB8:0::1]:443", "[2001:db8::1]:443" },
		{ "2001:db8::1", "[2001:db8::1]" },
		{ "2001:db8::/32", "[2001:db8::/32]" },
		{ "[2001:db8::]/32:443", "[2001:db8::/32]:443" },
		{ "::/0", "[::/0]" },
		{ "[::ffff:10.0.0.0/104]", "10.0.0.0/8" },
	};
	struct host_rule rule;
	struct err err;

	(void)state;
	array_each(form, forms) {
		assert_int_equal(host_rule_parse_ascii(form->key, &rule, &err), 0);
		assert_string_equal(host_rule_format(&rule).text, form->value);
		assert_int_equal(host_rule_parse_ascii(form->value, &rule, &err), 0);
		assert_string_equal(host_rule_format(&rule).text, form->value);
	}
}

static void a_bad_rule_gives_the_form_to_use(void **state)
{
	static const struct pair mistakes[] = {
		{ "a*b.test", "'*.example.com'" },
		{ "*ok.test", "'*.example.com'" },
		{ "a.*.test", "'*.example.com'" },
		{ "ok.test:0", "'ok.test:443'" },
		{ "ok.test:65536", "'ok.test:443'" },
		{ "ok.test:80x", "'ok.test:443'" },
		{ "ok.test:", "'ok.test:443'" },
		{ "https://ok.test/x", "'ok.test'" },
		{ "ok.test/x", "paths" },
		{ ".ok.test", "'**.ok.test'" },
		{ "a.test,b.test", "one rule for each" },
		{ "localhost", "'localhost:5432'" },
		{ "10.2.0.1/16", "'10.2.0.0/16'" },
		{ "10.0.0.0/33", "10.2.0.0/16" },
		{ "10.0.0.256", "10.2.0.0/16" },
		{ "0x7f.1", "example.com" },
		{ "[2001:db8::1", "[2001:db8::1]:443" },
		{ "[64:ff9b::a00:1]", "'10.0.0.1'" },
		{ "", "example.com" },
	};
	struct host_rule rule;
	struct err err;

	(void)state;
	array_each(mistake, mistakes) {
		assert_int_equal(host_rule_parse_ascii(mistake->key, &rule, &err), -EINVAL);
		assert_contains(err.remedy, mistake->value);
	}
	assert_int_equal(host_rule_parse_ascii("https://me:hunter2@ok.test/", &rule, &err), -EINVAL);
	assert_null(strstr(err.cause, "hunter2"));
	assert_null(strstr(err.remedy, "hunter2"));
}

static void malformed_names_are_refused(void **state)
{
	static const char *const bad[] = { "",	       ".",	     "a..test",	 ".a.test",
					   "a.test..", "a\1.test",   "a b.test", "b\xc3\xbc.test",
					   "1.2.3.4",  "2130706433", "a.0x1f" };
	struct hostname name;
	char text[300];

	(void)state;
	array_each(typed, bad)
		assert_false(hostname_parse(*typed, strlen(*typed), &name));
	assert_false(hostname_parse("no.test\0.ok.test", 16, &name));
	memset(text, 'a', sizeof(text));
	assert_true(hostname_parse(text, 63, &name));
	assert_false(hostname_parse(text, 64, &name));
	for (size_t at = 50; at < sizeof(text); at += 50)
		text[at] = '.';
	assert_true(hostname_parse(text, 253, &name));
	assert_false(hostname_parse(text, 254, &name));
}

static void endpoints_read_as_in_urls(void **state)
{
	static const char *const good[] = { "ok.test", "ok.test:80", "192.0.2.1:1", "[2001:db8::1]",
					    "[::1]:65535" };
	static const char *const bad[] = { "",	   ":80",    "ok.test:",  "::1",
					   "[::1", "[::1]x", "[1.2.3.4]", "a@ok.test" };
	struct endpoint endpoint;

	(void)state;
	array_each(text, good) {
		assert_true(endpoint_parse(*text, strlen(*text), &endpoint));
		assert_string_equal(endpoint_format(&endpoint).text, *text);
	}
	array_each(text, bad)
		assert_false(endpoint_parse(*text, strlen(*text), &endpoint));
}

static void overlap_is_symmetric(void **state)
{
	static const struct {
		const char *a, *b;
		bool overlap;
	} cases[] = {
		{ "*.ok.test", "a.ok.test:1", true },	 { "*.ok.test", "ok.test", false },
		{ "*.ok.test", "**.ok.test", true },	 { "*.a.ok.test", "*.ok.test", true },
		{ "*.ok.test:1", "*.ok.test:2", false }, { "*", "10.0.0.0/8", true },
		{ "10.0.0.0/8", "10.2.0.0/16", true },	 { "10.0.0.0/8", "::/0", false },
	};
	struct host_rule a, b;
	struct err err;

	(void)state;
	array_each(pair, cases) {
		assert_int_equal(host_rule_parse_ascii(pair->a, &a, &err), 0);
		assert_int_equal(host_rule_parse_ascii(pair->b, &b, &err), 0);
		assert_int_equal(host_rule_overlaps(&a, &b), pair->overlap);
		assert_int_equal(host_rule_overlaps(&b, &a), pair->overlap);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_has_one_spelling),
		cmocka_unit_test(a_bad_rule_gives_the_form_to_use),
		cmocka_unit_test(malformed_names_are_refused),
		cmocka_unit_test(endpoints_read_as_in_urls),
		cmocka_unit_test(overlap_is_symmetric),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
