/* Which images a Dockerfile needs, and where a short name is pulled from. */
#include "tests/unit/unit.h"

#include "spec/image/dockerfile.h"
#include "spec/image/registries.h"

static struct arena arena;
static struct err err;

static const char *needed(const char *text, const char *target)
{
	struct dockerfile_query query = { { &(struct pair){ "GIVEN", "given" }, 1 }, target };
	struct pairlist images = { 0 };
	struct strlist names = { 0 };

	if (dockerfile_images(&arena, (struct bytes){ text, strlen(text) }, &query, &images, &err) < 0)
		return err.cause;
	vec_each(image, &images)
		vec_push(&arena, &names, image->value);
	strlist_sort(&names);
	return strlist_join(&arena, &names, " ");
}

static void a_dockerfile_needs_the_images_of_its_target(void **state)
{
	static const struct pair cases[] = {
		{ "FROM scratch", "" },
		{ "\xef\xbb\xbf# note\r\n\r\n  from --platform=$BUILDPLATFORM \\\r\n# note\r\n a:1 \r\n",
		  "a:1" },
		{ "# escape=`\nFROM `\n a\nRUN dir c:\\\nCOPY --from=b x y", "a b" },
		{ "FROM a AS One\nFROM unused\nFROM b\nCOPY --chown=1 --from=one x y", "a b" },
		{ "FROM a\nFROM b\nCOPY --from=0 x y\nRUN --mount=type=bind,from=c,target=/x echo --from=d",
		  "a b c" },
		{ "ARG A=\"a\" B\nARG GIVEN=other\nFROM $A/${B:-b}${B:+c}${A:+d}:${GIVEN}", "a/bd:given" },
		{ "ARG A=a\nFROM b\nARG A\nCOPY --from=$A x y", "a b" },
		{ "FROM a$GIVEN", "a" },
		{ "FROM $UNSET", "cannot tell which image '$UNSET' is" },
		{ "ARG A=ab\nFROM ${A%b}", "cannot tell which image '${A%b}' is" },
		{ "RUN true", "it has no FROM line" },
	};

	(void)state;
	array_each(each, cases)
		assert_string_equal(needed(each->key, NULL), each->value);
	assert_string_equal(needed("FROM a AS one\nFROM b", "one"), "a");
	assert_string_equal(needed("FROM a AS one", "two"), "it has no stage 'two'");
}

static const char *pulled(const char *text)
{
	struct registries registries = { 0 };
	const char *whole;

	if (registries_parse(&arena, "f", (struct bytes){ text, strlen(text) }, &registries, &err) < 0 ||
	    registries_resolve(&arena, &registries, "app:1", &whole, &err) < 0)
		return err.cause;
	return whole;
}

static void a_short_name_has_an_alias_or_one_registry(void **state)
{
	static const struct pair cases[] = {
		{ "unqualified-search-registries=['docker.io']", "docker.io/library/app:1" },
		{ "\xef\xbb\xbf[registries.search]\r\n registries = [ \"a.test\" , ] # b\r\n",
		  "a.test/app:1" },
		{ "unqualified-search-registries=['a.test']\n[aliases]\napp='b.test/c'", "b.test/c:1" },
		{ "aliases = { x = 'a.test/x', app = 'b.test/c' }", "b.test/c:1" },
		{ "unqualified-search-registries=['a.test']\n[aliases]\napp=''", "a.test/app:1" },
		{ "x = \"\"\"\n[aliases]\napp='b.test/c'\n\"\"\"\n[[registry]]\napp='b.test/c'",
		  "no registry" },
		{ "unqualified-search-registries=['a.test', 'b.test']", "more than one registry" },
		{ "[aliases]\napp='short'", "not a whole name" },
		{ "\nx = [", "f:2: this is not TOML" },
	};

	(void)state;
	array_each(each, cases)
		assert_contains(pulled(each->key), each->value);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dockerfile_needs_the_images_of_its_target),
		cmocka_unit_test(a_short_name_has_an_alias_or_one_registry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
