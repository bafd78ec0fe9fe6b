/* links: intercept_dep */
#include "netns/intercept/exclusive/internal.h"
#include "tests/unit/unit.h"

static struct digest numbered(size_t number)
{
	struct digest digest = { 0 };

	memcpy(digest.bytes, &number, sizeof(number));
	return digest;
}

static void the_oldest_is_forgotten_unless_it_is_in_use(void **state)
{
	(void)state;
	for (size_t number = 0; number < (size_t)2 * ISSUED_MAX; number++) {
		issued_add(numbered(number), NULL);
		if (number % 1000 == 0)
			assert_true(issued_has(numbered(0), NULL));
	}
	assert_false(issued_has(numbered(1), NULL));
	assert_true(issued_has(numbered(ISSUED_MAX + 100), NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_oldest_is_forgotten_unless_it_is_in_use) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
