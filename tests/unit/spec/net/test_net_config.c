#include "tests/unit/unit.h"

#include "spec/net/net_config.h"
#include "spec/net/publish.h"
#include "spec/net/synthetic_range.h"
#include "spec/net/upstream.h"

static struct err err;

static void test_publish_takes_podmans_forms(void **state)
{
	static const struct {
		const char *text;
		struct publish expected;
	} cases[] = {
		{ "8080:3000", { "", 8080, 3000, 1 } },
		{ " 8080:3000/TCP\r", { "", 8080, 3000, 1 } },
		{ "3000", { "", 0, 3000, 1 } },
		{ "0.0.0.0:8080:3000", { "0.0.0.0", 8080, 3000, 1 } },
		{ "127.0.0.1::3000", { "127.0.0.1", 0, 3000, 1 } },
		{ "[0::1]:8080-8082:3000-3002", { "::1", 8080, 3000, 3 } },
		{ "65535:65535", { "", 65535, 65535, 1 } },
	};
	struct publish got;

	(void)state;
	array_each(row, cases) {
		assert_int_equal(publish_parse(row->text, &got, &err), 0);
		assert_memory_equal(&got, &row->expected, sizeof(got));
	}
}

static void test_publish_names_the_fault(void **state)
{
	static const struct pair cases[] = {
		{ "", "ports run" },	     { "80:0", "ports run" },	      { "65536:80", "ports run" },
		{ "80:80x", "ports run" },   { "9-8:9-8", "ports run" },      { "53:53/udp", "only TCP" },
		{ "1-2:1-3", "differ" },     { "host:80:80", "address" },     { "::1:80:80", "brackets" },
		{ "1-2000:1-2000", "1024" }, { "127.0.0.1:80", "ports run" },
	};
	struct publish got;

	(void)state;
	array_each(row, cases) {
		assert_int_equal(publish_parse(row->key, &got, &err), -EINVAL);
		assert_contains(err.cause, row->value);
	}
}

static void test_proxy_urls(void **state)
{
	static const char *const cases[][3] = {
		{ "http://proxy.test:3128", "http://proxy.test:3128", "" },
		{ " HTTP://proxy.test/\n", "http://proxy.test:80", "" },
		{ "proxy.test:8080", "http://proxy.test:8080", "" },
		{ "http://me:p%40ss%zz@[::1]:3128/", "http://[::1]:3128", "me:p@ss%zz" },
		{ "http://me:a@b/c@10.0.0.1:1", "http://10.0.0.1:1", "me:a@b/c" },
		{ "HTTPS://me:pw@proxy.test", "https://proxy.test:443", "me:pw" },
		{ "socks5h://proxy.test/", "socks5h://proxy.test:1080", "" },
		{ "socks5://me:pw@[::1]:9", "socks5://[::1]:9", "me:pw" },
		{ "http://token@[::1]", "http://[::1]:80", "token:" },
	};
	struct upstream got;

	(void)state;
	array_each(row, cases) {
		assert_int_equal(upstream_parse((*row)[0], &got, &err), 0);
		assert_string_equal(upstream_format(&got).text, (*row)[1]);
		assert_string_equal(got.login, (*row)[2]);
	}
}

static void test_a_bad_proxy_url_is_not_quoted(void **state)
{
	static const char *const urls[] = {
		"socks4://me:hunter2@proxy.test",
		"ftp://me:hunter2@proxy.test",
		"http://me:hunter2",
		"http://me:hunter2@",
		"http://me:hunter2%00@a.test",
		"http://hunter2@a.test/path",
	};
	struct upstream got;

	(void)state;
	array_each(url, urls) {
		assert_int_equal(upstream_parse(*url, &got, &err), -EINVAL);
		assert_null(strstr(err.cause, "hunter2"));
	}
}

static void test_no_proxy(void **state)
{
	static const struct {
		const char *list, *host;
		bool exempt;
	} cases[] = {
		{ NULL, "ok.test", false },
		{ " , ", "ok.test", false },
		{ "*", "ok.test", true },
		{ "x.test, OK.test.", "ok.test", true },
		{ "ok.test", "a.b.ok.test", true },
		{ ".ok.test", "ok.test", true },
		{ "*.ok.test", "a.ok.test", true },
		{ "ok.test", "notok.test", false },
		{ "ok.test:443", "ok.test", true },
		{ "ok.test:80", "ok.test", false },
		{ "10.0.0.0/9", "10.127.0.1", true },
		{ "10.0.0.0/9", "10.128.0.1", false },
		{ "0.1", "10.0.0.1", false },
		{ "[2001:db8::1]:443", "2001:db8::1", true },
		{ "2001:db8::/32", "2001:db8::1", true },
	};

	(void)state;
	array_each(row, cases)
		if (upstream_bypassed(row->list, row->host, 443) != row->exempt)
			fail_msg("%s against %s", row->host, row->list);
}

static void test_synthetic_ranges(void **state)
{
	static const char *const bad[] = { "10.0.0.0",	  "10.0.0.0/24", "10.0.1.0/16",
					   "127.0.0.0/8", "224.0.0.0/8", "::/16" };
	struct synthetic_range range;

	(void)state;
	assert_int_equal(synthetic_range_parse(NULL, &range, &err), 0);
	assert_int_equal(range.first, 0xc6120100);
	assert_int_equal(range.count, SYNTHETIC_MAX);
	assert_int_equal(synthetic_range_parse("10.0.2.0/23", &range, &err), 0);
	assert_int_equal(range.first + range.count, 0x0a0003ff);
	array_each(text, bad)
		assert_int_equal(synthetic_range_parse(*text, &range, &err), -EINVAL);
}

static void test_annotations_keep_the_rules_and_not_the_password(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct net_config config = { .upstream_proxy = "http://me:hunter2@proxy.test:1" }, read = { 0 };
	struct pairlist annotations = { 0 };

	(void)state;
	assert_int_equal(net_config_from_annotations(&arena, &annotations, &read, &err), 0);
	vec_push(&arena, &config.allow, { "*.ok.test:443" });
	vec_push(&arena, &config.allow, { "[2001:db8::1]:80" });
	vec_push(&arena, &config.deny, { "a.ok.test" });
	vec_push(&arena, &config.publish, "8080:80");
	assert_int_equal(net_config_to_annotations(&arena, &config, &annotations, &err), 0);
	assert_int_equal(net_config_from_annotations(&arena, &annotations, &read, &err), 1);
	assert_int_equal(read.allow.len, 2);
	assert_string_equal(read.allow.items[1].text, "[2001:db8::1]:80");
	assert_string_equal(read.deny.items[0].text, "a.ok.test");
	assert_string_equal(read.publish.items[0], "8080:80");
	assert_string_equal(read.upstream_proxy, "http://proxy.test:1");
}

static void test_a_rule_with_methods_never_widens_in_a_bundle(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct net_config config = { 0 }, read = { 0 };
	struct pairlist annotations = { 0 };

	(void)state;
	vec_push(&arena, &config.allow, { "ok.test", .methods = strlist_split(&arena, "GET", ',') });
	assert_int_equal(net_config_to_annotations(&arena, &config, &annotations, &err), 0);
	assert_null(pairlist_get(&annotations, "hedgerow.network.allow"));
	assert_int_equal(net_config_from_annotations(&arena, &annotations, &read, &err), -ENOTSUP);
}

static void test_a_misspelt_annotation_is_an_error(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct pairlist annotations = { 0 };
	struct net_config read = { 0 };

	(void)state;
	vec_push(&arena, &annotations, { "hedgerow.network.denny", "no.test" });
	assert_int_equal(net_config_from_annotations(&arena, &annotations, &read, &err), -EINVAL);
	assert_contains(err.remedy, "hedgerow.network.deny");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_publish_takes_podmans_forms),
		cmocka_unit_test(test_publish_names_the_fault),
		cmocka_unit_test(test_proxy_urls),
		cmocka_unit_test(test_a_bad_proxy_url_is_not_quoted),
		cmocka_unit_test(test_no_proxy),
		cmocka_unit_test(test_synthetic_ranges),
		cmocka_unit_test(test_annotations_keep_the_rules_and_not_the_password),
		cmocka_unit_test(test_a_rule_with_methods_never_widens_in_a_bundle),
		cmocka_unit_test(test_a_misspelt_annotation_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
