/* Image names, and finding images by them. */
#include "tests/unit/unit.h"

#include "spec/image/index.h"
#include "spec/image/reference.h"

#define HEX(digit) digit "00000000000000000000000000000000000000000000000000000000000000f"

static struct arena arena;
static struct err err;

static void names_have_one_spelling(void **state)
{
	static const struct pair cases[] = {
		{ "a", "localhost/a:latest" },
		{ "a:5000", "localhost/a:5000" },
		{ "a.b", "localhost/a.b:latest" },
		{ "a/b__c--d.e", "localhost/a/b__c--d.e:latest" },
		{ "localhost:5000/a:V1", "localhost:5000/a:V1" },
		{ "docker://OK.test/a/b", "ok.test/a/b:latest" },
		{ "index.docker.io/a", "docker.io/library/a:latest" },
		{ "[::1]:5000/a", "[::1]:5000/a:latest" },
		{ "ok.test/a:1@sha256:" HEX("a"), "ok.test/a@sha256:" HEX("a") },
	};
	struct reference name;

	(void)state;
	array_each(row, cases) {
		assert_int_equal(reference_parse(&arena, row->key, &name, &err), 0);
		assert_string_equal(reference_format(&arena, &name, "localhost"), row->value);
	}
}

static void bad_names_are_refused(void **state)
{
	static const char *const cases[] = { "",	   "A",	   "a b",   "a/",	 "/a",	    "./a",
					     "../a",	   "a..b", "a:",    "a:-x",	 "-a",	    "a___b",
					     "a@sha256:0", "a\n",  "a:1:2", "-x.test/a", "ok.test/" };
	struct reference name;

	(void)state;
	array_each(text, cases)
		if (reference_parse(&arena, *text, &name, &err) != -EINVAL)
			fail_msg("'%s' was accepted", *text);
}

static void put(struct image_index *index, const char *id, const char *names)
{
	image_index_put(&arena, index,
			&(struct stored_image){ id, strlist_split(&arena, names, ' '), "one" });
}

static const char *found(const struct image_index *index, const char *typed)
{
	struct image_match match;

	return image_index_find(&arena, index, typed, &match, &err) < 0 ? err.cause : match.image->id;
}

static void a_short_name_prefers_local_images_and_is_never_a_guess(void **state)
{
	struct image_index index = { 0 };

	(void)state;
	put(&index, HEX("1"), "one.test/team/app:latest");
	assert_string_equal(found(&index, "app"), HEX("1"));
	assert_contains(found(&index, "pp"), "not known");
	assert_contains(found(&index, "localhost/app"), "not known");
	put(&index, HEX("2"), "two.test/app:latest");
	assert_contains(found(&index, "app"), "more than one");
	put(&index, HEX("3"), "docker.io/library/app:latest");
	assert_string_equal(found(&index, "app"), HEX("3"));
	put(&index, HEX("4"), "localhost/app:latest");
	assert_string_equal(found(&index, "app"), HEX("4"));
}

static void no_name_poses_as_a_whole_id(void **state)
{
	struct image_index index = { 0 };

	(void)state;
	put(&index, HEX("1"), "");
	put(&index, HEX("2"), "localhost/" HEX("1") ":latest localhost/sha256:" HEX("1"));
	assert_string_equal(found(&index, HEX("1")), HEX("1"));
	assert_string_equal(found(&index, "sha256:" HEX("1")), HEX("1"));
	assert_string_equal(found(&index, "200"), HEX("2"));
	assert_contains(found(&index, "20"), "not known");
}

static void each_name_stays_with_the_image_that_got_it_last(void **state)
{
	static const char *const ids[] = { HEX("1"), HEX("2"), HEX("3") };
	static const char *const names[] = { "a.test/x:1", "a.test/x:2", "b.test/x:1", "localhost/y:1" };
	const char *holders[ARRAY_LEN(names)] = { 0 };
	struct rng rng = rng_seeded(1);
	struct image_index index = { 0 };

	(void)state;
	for (int step = 0; step < 200; step++) {
		size_t which = rng_below(&rng, ARRAY_LEN(names));

		holders[which] = rng_pick(&rng, ids);
		put(&index, holders[which], names[which]);
		assert_int_equal(
			image_index_parse(&arena, "index", image_index_format(&arena, &index), &index, &err),
			0);
		for (size_t i = 0; i < ARRAY_LEN(names); i++)
			assert_contains(found(&index, names[i]), holders[i] ?: "not known");
	}
}

static void an_index_cannot_point_outside_the_store(void **state)
{
	static const char text[] =
		"{\"version\":1,\"images\":[{\"id\":\"" HEX("1") "\",\"ids\":\"one\","
								 "\"layers\":[\"../x\"]}]}";
	struct image_index index;

	(void)state;
	assert_int_equal(
		image_index_parse(&arena, "index", (struct bytes){ text, strlen(text) }, &index, &err),
		-EINVAL);
	assert_contains(err.cause, "damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_have_one_spelling),
		cmocka_unit_test(bad_names_are_refused),
		cmocka_unit_test(a_short_name_prefers_local_images_and_is_never_a_guess),
		cmocka_unit_test(no_name_poses_as_a_whole_id),
		cmocka_unit_test(each_name_stays_with_the_image_that_got_it_last),
		cmocka_unit_test(an_index_cannot_point_outside_the_store),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
