#include <stdio.h>

#include "spec/net/rule_set.h"
#include "tests/unit/unit.h"

static struct arena arena;

/* RULES is separated by spaces. In front: '!' deny, '$' a credential's host. Behind: "=METHOD". */
static void add_rules(struct rule_set *set, const char *rules)
{
	struct strlist texts = strlist_split(&arena, rules, ' ');
	struct err err;

	vec_each(text, &texts) {
		enum rule_list list = **text == '!' ? RULES_DENY : **text == '$' ? RULES_SECRET : RULES_ALLOW;
		char *rest = arena_strdup(&arena, *text + (list != RULES_ALLOW));
		struct net_rule rule = { strsep(&rest, "="), "policy.yaml:1" };

		if (rest)
			vec_push(&arena, &rule.methods, rest);
		assert_int_equal(rule_set_add(set, list, &rule, &err), 0);
	}
}

static struct rule_set *make(const char *rules)
{
	struct rule_set *set = rule_set_new(&arena, false);

	add_rules(set, rules);
	return set;
}

/* "HOST[:PORT]", or "NAME:PORT>ADDRESS" for the address check, with '!' behind for one of the host's own
 * addresses.
 */
static struct question ask(const char *text)
{
	struct endpoint *endpoint = arena_new(&arena, struct endpoint);
	const char *address = strchr(text, '>');

	assert_true(endpoint_parse(text, strcspn(text, ">!"), endpoint));

	struct question question = question_about(endpoint);

	question.own = strchr(text, '!');
	if (address) {
		assert_true(address_parse(address + 1, strcspn(address + 1, "!"), &endpoint->address));
		question.address = &endpoint->address;
	}
	return question;
}

static struct decision decide(const struct rule_set *set, const char *text)
{
	struct question question = ask(text);

	return rule_set_decide(set, &question);
}

static void expect(const struct rule_set *set, const char *allowed, const char *refused)
{
	struct strlist yes = strlist_split(&arena, allowed, ' '), no = strlist_split(&arena, refused, ' ');

	vec_each(text, &yes)
		if (!decide(set, *text).allow)
			fail_msg("%s is refused", *text);
	vec_each(text, &no)
		if (decide(set, *text).allow)
			fail_msg("%s is allowed", *text);
}

static void nothing_is_allowed_by_default(void **state)
{
	(void)state;
	expect(make("$ok.test"), "", "ok.test ok.test:80 192.0.2.1:80 localhost:80");
	assert_false(rule_set_decide(make("*"), &(struct question){ .port = 80 }).allow);
}

static void wildcards_cover_whole_labels_in_any_spelling(void **state)
{
	(void)state;
	expect(make("*.ok.test"), "a.ok.test:1 a.b.ok.test:1 A.OK.TEST:1 a.ok.test.:1",
	       "ok.test:1 notok.test:1 ok.test.no.test:1");
	expect(make("**.ok.test"), "ok.test:1 a.ok.test:1", "notok.test:1 test:1");
}

static void deny_wins_on_its_port_alone(void **state)
{
	(void)state;
	expect(make("*.test !ok.test:22"), "ok.test ok.test:80 no.test:22", "ok.test:22");
	expect(make("ok.test:22 ok.test:80 !*:22"), "ok.test ok.test:80", "ok.test:22");
	expect(make("ok.test:22 !*:22"), "", "ok.test");
	expect(make("a.ok.test !*.test"), "", "a.ok.test a.ok.test:1");
}

static void the_address_check_follows_the_rule_and_the_class(void **state)
{
	struct question question = ask("a.ok.test:80>::ffff:127.0.0.1");
	struct decision decision = rule_set_decide(make("*.ok.test"), &question);

	(void)state;
	assert_false(decision.allow);
	assert_string_equal(decision_describe(&decision, &question).add, "127.0.0.1:80");
	assert_contains(decision_describe(&decision, &question).reason, "loopback");
	expect(make("ok.test *.ok.test"), "ok.test:1>192.0.2.1 ok.test:1>10.0.0.1 a.ok.test:1>192.0.2.1",
	       "a.ok.test:1>10.0.0.1 ok.test:1>127.0.0.1 ok.test:1>169.254.169.254 ok.test:1>192.0.2.1! "
	       "ok.test:1>64:ff9b::7f00:1 ok.test:1>0.0.0.0 192.0.2.1:1");
	expect(make("* 10.2.0.0/16:5 127.0.0.1:80 !192.0.2.0/24"),
	       "a.test:5>10.2.0.1 10.2.0.1:5 a.test:80>127.0.0.1 198.51.100.1:1 [2001:db8::1]:1",
	       "a.test:6>10.2.0.1 10.3.0.1:5 127.0.0.1:81 198.51.100.1:1! a.test:1>192.0.2.1 "
	       "[2002:c000:201::]:1");
	expect(make("10.0.0.0/8 [::/0]"), "[fd00::1]:1",
	       "a.test:1>10.0.0.1 192.0.2.1:1 [::ffff:127.0.0.1]:1");
}

static void localhost_is_its_addresses(void **state)
{
	(void)state;
	expect(make("localhost:5 *"), "localhost:5 127.0.0.1:5 [::1]:5 localhost:5>::1",
	       "localhost:6 127.0.0.1:6 127.0.0.2:5");
}

static void learning_opens_public_hosts_only(void **state)
{
	struct rule_set *set = rule_set_new(&arena, true);

	(void)state;
	add_rules(set, "!no.test");
	expect(set, "a.test a.test:1>192.0.2.1 192.0.2.1:1",
	       "no.test a.test:1>10.0.0.1 10.0.0.1:1 localhost:1");
	assert_int_equal(decide(set, "a.test:1").reason, REASON_LEARNING);
}

static void a_restricted_host_has_no_way_around(void **state)
{
	struct rule_set *set =
		make("* a.test a.test:443 a.test:443=GET a.test:22 b.test:443 b.test=GET 192.0.2.1=GET");

	(void)state;
	expect(set, "a.test a.test:443 a.test:22 c.test:80", "a.test:80 c.test:80>192.0.2.1");
	assert_true(decide(set, "a.test:443").restricted && decide(set, "b.test:443").restricted);
	assert_true(decide(set, "192.0.2.1:80").intercept);
	assert_false(decide(set, "a.test:22").intercept || decide(set, "c.test:443").intercept);
}

static void requests_follow_the_most_specific_pattern(void **state)
{
	static const struct {
		const char *target, *method;
		bool allow;
	} cases[] = {
		{ "x.test:1", "GET", true },	 { "x.test:1", "PUT", false }, { "a.test:1", "PUT", true },
		{ "a.test:1", "POST", true },	 { "a.test:1", "GET", false }, { "b.test:1", "PUT", true },
		{ "b.test:1", "DELETE", false },
	};
	struct rule_set *set =
		make("*=GET a.test=PUT a.test:1=POST b.test !*.test=DELETE c.other $c.other:443");

	(void)state;
	array_each(one, cases) {
		struct question question = ask(one->target);

		assert_true(rule_set_decide(set, &question).restricted);
		assert_int_equal(rule_set_decide_request(set, &question, one->method, "/").allow, one->allow);
	}
	assert_true(decide(set, "c.other:443").intercept);
	assert_false(decide(set, "c.other:443").restricted || decide(set, "c.other:22").intercept);
}

static const char *random_host(struct rng *rng, bool pattern)
{
	static const char *const fronts[] = { "", "", "*.", "**." }, *const labels[] = { "a.", "b.", "ab.",
											 "" };
	unsigned bits = pattern ? 24 + (unsigned)rng_below(rng, 9) : 32;
	const char *port =
		pattern && rng_below(rng, 2) ? "" : arena_printf(&arena, ":%zu", 1 + rng_below(rng, 3));

	if (rng_below(rng, 4) == 0)
		return arena_printf(&arena, "192.0.2.%zu%s%s",
				    rng_below(rng, 256) >> (32 - bits) << (32 - bits),
				    pattern ? arena_printf(&arena, "/%u", bits) : "", port);
	if (pattern && rng_below(rng, 20) == 0)
		return arena_printf(&arena, "*%s", port);
	return arena_printf(&arena, "%s%s%stest%s", pattern ? rng_pick(rng, fronts) : "",
			    rng_pick(rng, labels), rng_pick(rng, labels), port);
}

static bool any_covers(const struct strlist *rules, const char *target)
{
	struct endpoint endpoint;
	struct host_rule rule;
	struct err err;

	assert_true(endpoint_parse(target, strlen(target), &endpoint));
	vec_each(text, rules)
		if (host_rule_parse_ascii(*text, &rule, &err) == 0 && host_rule_covers(&rule, &endpoint))
			return true;
	return false;
}

static void the_table_agrees_with_a_scan_as_rules_are_added(void **state)
{
	struct rng rng = rng_seeded(3);

	(void)state;
	for (int round = 0; round < 200; round++, arena_free(&arena)) {
		struct rule_set *set = make("");
		struct strlist lists[2] = { 0 };

		for (int step = 0; step < 24; step++) {
			const char *rule = random_host(&rng, true);
			bool deny = rng_below(&rng, 4) == 0;

			vec_push(&arena, &lists[deny], rule);
			add_rules(set, arena_printf(&arena, "%s%s", deny ? "!" : "", rule));

			const char *target = random_host(&rng, false);
			bool allow = any_covers(&lists[0], target) && !any_covers(&lists[1], target);

			assert_int_equal(decide(set, target).allow, allow);
			if (allow && target[0] != '1')
				assert_true(
					decide(set, arena_copy(&arena, target, strcspn(target, ":"))).allow);
		}
	}
}

static void thousands_of_rules_all_hold(void **state)
{
	struct rule_set *set = make("");

	(void)state;
	for (int number = 0; number < 5000; number++)
		add_rules(set, arena_printf(&arena, "h%d.test:%d", number, number + 1));
	for (int number = 0; number < 5000; number++)
		expect(set, arena_printf(&arena, "h%d.test:%d", number, number + 1),
		       arena_printf(&arena, "h%d.test:%d", number, number + 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nothing_is_allowed_by_default),
		cmocka_unit_test(wildcards_cover_whole_labels_in_any_spelling),
		cmocka_unit_test(deny_wins_on_its_port_alone),
		cmocka_unit_test(the_address_check_follows_the_rule_and_the_class),
		cmocka_unit_test(localhost_is_its_addresses),
		cmocka_unit_test(learning_opens_public_hosts_only),
		cmocka_unit_test(a_restricted_host_has_no_way_around),
		cmocka_unit_test(requests_follow_the_most_specific_pattern),
		cmocka_unit_test(the_table_agrees_with_a_scan_as_rules_are_added),
		cmocka_unit_test(thousands_of_rules_all_hold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
