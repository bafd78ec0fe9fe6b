#include "tests/unit/unit.h"

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/login/call.h"
#include "spec/login/slot.h"
#include "spec/login/template.h"
#include "spec/net/token_url.h"

#define TOKEN_BYTES "abcdefXYZ0123456789-_./+=&%\"\\"

static const char *const types[] = { "application/json", "application/x-www-form-urlencoded; charset=UTF-8" };

static const char *random_text(struct arena *arena, struct rng *rng, size_t least, const char *alphabet)
{
	size_t len = least + rng_below(rng, 120);

	return rng_text(rng, arena_alloc(arena, len + 1), len, alphabet);
}

/* PAIRS are keys and values by turns, up to a NULL. */
static struct body body_of(struct arena *arena, const char *type, const char *const *pairs)
{
	struct doc *map = doc_add(arena, NULL, NULL, DOC_MAP);

	for (; *pairs; pairs += 2)
		doc_add_string(arena, map, pairs[0], pairs[1]);
	return body_format(arena, map, (struct body){ type });
}

static struct token_call next_call(struct arena *arena, const char *project, struct grants grants)
{
	static const char *account = "sub";
	static const struct login login = { "x", .account = { &account, 1 } };
	static unsigned count;

	return (struct token_call){
		arena, &login, project, true, .seed = arena_printf(arena, "%u", count++), .grants = grants
	};
}

/* Returns what the sandbox gets. */
static const struct doc *answer(struct token_call *call, const char *type, const char *const *pairs)
{
	struct body body = body_of(call->arena, type, pairs);

	assert_null(token_call_answer(call, 200, &body));
	return body_parse(call->arena, body);
}

static void any_earlier_stand_in_refreshes_with_the_newest_token(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct rng rng = rng_seeded(1);
	struct grants grants = { 0 };
	struct strlist given = { 0 };
	const char *newest = "none";

	(void)state;
	for (int round = 0; round < 300; round++) {
		struct token_call call = next_call(&arena, round % 2 ? "/a" : "/b", grants);
		const char *type = rng_pick(&rng, types),
			   *access = random_text(&arena, &rng, 12, TOKEN_BYTES);
		const char *held = given.len ? given.items[rng_below(&rng, given.len)] : newest;
		struct body body = body_of(
			&arena, type,
			(const char *[]){ "grant_type", "refresh_token", "refresh_token", held, NULL });

		assert_null(token_call_request(&call, &body));
		assert_string_equal(doc_get_string(body_parse(&arena, body), "refresh_token"), newest);
		newest = random_text(&arena, &rng, 12, TOKEN_BYTES);
		const struct doc *passed = answer(&call, type,
						  (const char *[]){ "access_token", access, "refresh_token",
								    newest, "session_secret", access, NULL });

		doc_each(member, passed)
			assert_true(!strstr(member->text, access) && !strstr(member->text, newest));
		assert_true(strlen(doc_get_string(passed, "access_token")) >= strlen(access));
		vec_push(&arena, &given, doc_get_string(passed, "refresh_token"));
		assert_int_equal(slot_parse(&arena, slot_format(&arena, &call.grants), &grants), 0);
		assert_int_equal(grants.list.len, 1);
	}
}

static void only_the_same_account_with_as_many_scopes_replaces_the_shared_login(void **state)
{
	static const char *const logins[][4] = {
		{ "alice", "a b", "1", "1" },	{ "mallory", "a b", "2", "1" }, { "alice", "a", "3", "1" },
		{ "", "a b", "4", "1" },	{ "x", "", "5", "1" },		{ "y", "", "6", "1" },
		{ "alice", "b c a", "7", "7" },
	};
	auto_arena struct arena arena = { 0 };
	struct grants grants = { 0 };

	(void)state;
	array_each(row, logins) {
		struct token_call call = next_call(&arena, "/a", grants);

		answer(&call, types[0],
		       (const char *[]){ "sub", (*row)[0], "scope", (*row)[1], "access_token", (*row)[2],
					 NULL });
		grants = call.grants;
		assert_string_equal(grants_shared(&grants)->tokens[TOKEN_ACCESS], (*row)[3]);
	}
	assert_int_equal(grants.list.len, 1 + 4);
}

static void a_damaged_slot_is_never_read_as_other_grants(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct rng rng = rng_seeded(2);
	struct grants grants = { 7, "x" }, read;

	(void)state;
	vec_push(&arena, &grants.list, { "seed", "/a", 1, .tokens = { "access", "refresh" } });
	const char *whole = slot_format(&arena, &grants);

	assert_int_equal(slot_parse(&arena, whole, &read), 0);
	for (int round = 0; round < 2000; round++) {
		char *text = arena_strdup(&arena, whole), *at = text + rng_below(&rng, strlen(text));

		*at = (char)(round % 4 ? *at ^ (1 + (int)rng_below(&rng, 127)) : 0);
		assert_true(slot_parse(&arena, text, &read) < 0);
	}
}

static struct doc *parsed(struct arena *arena, const char *text)
{
	struct doc *root;
	struct err err;

	assert_int_equal(json_parse(arena, "", (struct bytes){ text, strlen(text) }, &root, &err), 0);
	return root;
}

static void a_filled_template_reads_back_as_its_grant(void **state)
{
	auto_arena struct arena arena = { 0 };
	const struct doc *template =
		parsed(&arena, "{\"t\": {\"a\": \"$access_token\", \"s\": [\"$scope\"]}}");
	const struct doc *old = parsed(&arena, "{\"t\": 1, \"own\": true}");
	struct rng rng = rng_seeded(3);

	(void)state;
	assert_null(template_fill(&arena, template, &(struct grant){ "seed" }));
	for (int round = 0; round < 200; round++) {
		struct grant grant = { "seed", "/a",
				       .tokens = { random_text(&arena, &rng, 1, TOKEN_BYTES) } },
			     back = { 0 };
		const char *scope = arena_printf(&arena, "%s b", random_text(&arena, &rng, 1, TOKEN_BYTES));
		struct grants grants = { .list = { &grant, 1 } };

		vec_push(&arena, &grant.facts, { "scope", scope });
		const struct doc *file =
			template_merge(&arena, template, old, template_fill(&arena, template, &grant));

		assert_true(template_read(&arena, template,
					  parsed(&arena, json_format(&arena, file, true).data), &back));
		assert_true(doc_is_true(doc_get(file, "own")));
		assert_string_equal(grant_fact(&back, "scope"), scope);
		assert_ptr_equal(grants_find(&arena, &grants, "/a", TOKEN_ACCESS, back.tokens[TOKEN_ACCESS]),
				 &grant);
		assert_null(grants_find(&arena, &grants, "/b", TOKEN_ACCESS, back.tokens[TOKEN_ACCESS]));
	}
}

static void an_endpoint_has_one_spelling(void **state)
{
	static const char *const bad[] = { "http://a.test/t",	"https://a.test",     "https://a.test/t?x",
					   "https://a.test//t", "https://u@a.test/t", "https://a.test/a/../t",
					   "https://*.test/t",	"https://a.test/*" };
	struct token_url url;
	struct err err;

	(void)state;
	assert_int_equal(token_url_parse("https://A.test/oauth/token", &url, &err), 0);
	assert_string_equal(endpoint_format(&url.host).text, "a.test:443");
	array_each(text, bad)
		assert_int_equal(token_url_parse(*text, &url, &err), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_earlier_stand_in_refreshes_with_the_newest_token),
		cmocka_unit_test(only_the_same_account_with_as_many_scopes_replaces_the_shared_login),
		cmocka_unit_test(a_damaged_slot_is_never_read_as_other_grants),
		cmocka_unit_test(a_filled_template_reads_back_as_its_grant),
		cmocka_unit_test(an_endpoint_has_one_spelling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
