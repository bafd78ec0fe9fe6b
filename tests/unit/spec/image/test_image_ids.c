/* An image's users, and the host ids that stand for them. */
#include "tests/unit/unit.h"

#include "spec/image/account.h"
#include "spec/image/ids.h"

static struct arena arena;
static struct err err;

static const char *described(const char *user, const char *passwd, const char *group)
{
	struct account account;

	if (account_resolve(&arena, user, passwd, group, &account, &err) < 0)
		return err.cause;
	const char *text =
		arena_printf(&arena, "%u:%u %s", account.user.uid, account.user.gid, account.home ?: "-");

	vec_each(gid, &account.user.additional_gids)
		text = arena_printf(&arena, "%s %u", text, *gid);
	return text;
}

static void users_resolve_as_in_podman_however_the_files_were_saved(void **state)
{
	static const struct pair files[] = {
		{ "root:x:0:0::/root:/bin/sh\napp:x:7:8::/app:/bin/sh\n", "g:x:8:\nmore:x:9:other,app\n" },
		{ "\xef\xbb\xbfroot:x:0:0::/root\r\n\r\n#app:x:1:1::/\r\nbroken\r\n app:x:7:8::/app \r\n",
		  "g:x:8:\r\nmore:x:9:other, app\r\n" },
	};
	static const struct pair cases[] = {
		{ "", "0:0 /root 0" },	      { "app", "7:8 /app 8 9" },  { "7", "7:8 /app 8 9" },
		{ "app:more", "7:9 /app 9" }, { "app:", "7:8 /app 8 9" }, { "55", "55:0 - 0" },
		{ "55:66", "55:66 - 66" },    { "ap", "no user 'ap'" },	  { "app:x", "no group 'x'" },
		{ "4294967296", "no user" },  { "-1", "no user" },
	};

	(void)state;
	array_each(pair, files)
		array_each(row, cases)
			assert_contains(described(row->key, pair->key, pair->value), row->value);
}

static const char *range_of(const char *subuid, const char *subgid)
{
	struct id_space space = id_space_from_subids(subuid, subgid, "me", 1000), again;
	const char *text = id_space_format(&arena, &space);

	assert_true(id_space_parse(text, &again));
	assert_string_equal(id_space_format(&arena, &again), text);
	return text;
}

static void the_longest_range_in_both_files_is_used(void **state)
{
	(void)state;
	assert_string_equal(range_of("you:5:900\nme:100:10\r\n1000:200:20\n", "me:300:15"), "200-300-15");
	assert_string_equal(range_of("me:100:10", "meg:100:10"), "one");
	assert_string_equal(range_of("me:0:10\nme:4294967290:10\nme:5\nme:5:0", "me:100:10"), "one");
}

/* The copy for keep-id is written in the plain maps, and then seen in the others. */
static void a_shifted_owner_is_the_same_host_id(void **state)
{
	struct rng rng = rng_seeded(2);

	(void)state;
	for (int round = 0; round < 2000; round++) {
		struct id_space space = { false, 100000, 200000, 1 + (uint32_t)rng_below(&rng, 20) };
		struct id_pair own = { 1 + (uint32_t)rng_below(&rng, 30), 1 };
		struct id_maps plain = id_space_maps(&arena, &space, own, (struct id_pair){ 0 });
		struct id_maps kept = id_space_maps(&arena, &space, own, own);
		uint32_t owner = (uint32_t)rng_below(&rng, space.count), written = 0, seen = 1;

		assert_true(id_map_lookup(&plain.uids, id_shift(owner, own.uid), &written));
		assert_true(id_map_lookup(&kept.uids, owner, &seen));
		assert_int_equal(written, seen);
		assert_true(id_map_lookup(&kept.uids, own.uid, &seen));
		assert_int_equal(seen, own.uid);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(users_resolve_as_in_podman_however_the_files_were_saved),
		cmocka_unit_test(the_longest_range_in_both_files_is_used),
		cmocka_unit_test(a_shifted_owner_is_the_same_host_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
