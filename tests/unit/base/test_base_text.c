#include <signal.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"
#include "spec/doc/json.h"
#include "tests/unit/unit.h"

static void sizes_and_durations(void **state)
{
	(void)state;
	static const struct {
		bool (*parse)(const char *, uint64_t *);
		const char *text;
		uint64_t value;
	} good[] = {
		{ parse_size, "512", 512 },
		{ parse_size, "10k", 10240 },
		{ parse_size, "1.5G", 3ULL << 29 },
		{ parse_size, "4 MiB", 4 << 20 },
		{ parse_size, "7b", 7 },
		{ parse_duration, "90", 90000 },
		{ parse_duration, "500ms", 500 },
		{ parse_duration, "1.5S", 1500 },
		{ parse_duration, "1h30m", 5400000 },
		{ parse_duration, "0.0001s", 1 },
	};
	static const char *const bad[] = { "",	   "-1",  "inf",
					   "0x10", "1e3", "1x",
					   "1h30", ".",	  "99999999999999999999" };
	uint64_t value;

	array_each(row, good) {
		assert_true(row->parse(row->text, &value));
		assert_int_equal(value, row->value);
	}
	array_each(text, bad)
		assert_false(parse_size(*text, &value) || parse_duration(*text, &value) ||
			     parse_uint(*text, UINT64_MAX, &value));
}

static void signals_by_name_and_number(void **state)
{
	(void)state;
	static const char *const terms[] = { "15", "TERM", "sigterm" }, *const bad[] = { "", "65", "SIG",
											 "RTMIN-1", "-9" };
	int signal;

	array_each(text, terms) {
		assert_true(parse_signal(*text, &signal));
		assert_int_equal(signal, SIGTERM);
	}
	assert_true(parse_signal("SIGRTMIN+3", &signal));
	assert_int_equal(signal, SIGRTMIN + 3);
	array_each(text, bad)
		assert_false(parse_signal(*text, &signal));
}

static void paths_are_cleaned(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };

	assert_string_equal(path_absolute(&arena, "/a/b", "../c//./d/"), "/a/c/d");
	assert_string_equal(path_absolute(&arena, "/a", "/../.."), "/");
	assert_string_equal(path_parent(&arena, "/a"), "/");
	assert_true(path_within("/a/b", "/a") && path_within("/a", "/a") && path_within("/a", "/"));
	assert_false(path_within("/ab", "/a"));
}

static void escaping_keeps_text_and_nothing_else(void **state)
{
	(void)state;
	static const char typed[] = "b\xc3\xbc\x1b[2J\n\xc2\x9b\xff";
	struct rng rng = rng_seeded(1);
	char bytes[40], once[200], twice[200];

	text_escape(once, sizeof(once), typed, strlen(typed));
	assert_string_equal(once, "b\xc3\xbc\\x1b[2J\\x0a\\xc2\\x9b\\xff");
	for (int round = 0; round < 5000; round++) {
		size_t size = 1 + rng_below(&rng, sizeof(once));

		rng_bytes(&rng, bytes, sizeof(bytes));
		size_t len = text_escape(once, size, bytes, sizeof(bytes));

		assert_true(len < size && len == strlen(once));
		for (size_t i = 0; i < len; i++)
			assert_true((unsigned char)once[i] >= 0x20);
		text_escape(twice, sizeof(twice), once, len);
		assert_string_equal(twice, once);
	}
}

static void lists_end_in_null(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct strlist list = strlist_split(&arena, " a,, b ,c", ',');

	assert_string_equal(strlist_join(&arena, &list, "+"), "a+b+c");
	for (int i = 0; i < 10000; i++) {
		vec_push(&arena, &list, "x");
		assert_null(list.items[list.len]);
	}
	assert_string_equal(list.items[1], "b");
}

static int parse(struct arena *arena, const char *text, struct doc **root, struct err *err)
{
	return json_parse(arena, "f", (struct bytes){ text, strlen(text) }, root, err);
}

static void json_keeps_lines_and_values(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	struct doc *root;
	struct err err;

	assert_int_equal(
		parse(&arena, "\xef\xbb\xbf{\r\n\"a\": [1.50, null],\r\n\"b\": \"\\u001b\"}", &root, &err),
		0);
	assert_int_equal(doc_get(root, "b")->line, 3);
	assert_string_equal(json_format(&arena, root, false).data, "{\"a\":[1.50,null],\"b\":\"\\u001B\"}\n");
}

static void json_errors_quote_nothing(void **state)
{
	(void)state;
	auto_arena struct arena arena = { 0 };
	char deep[DOC_DEPTH_MAX + 2] = "";
	struct doc *root;
	struct err err;

	assert_int_equal(parse(&arena, "{\n\"a\": hunter2}", &root, &err), -EINVAL);
	assert_contains(err.cause, "f:2: ");
	assert_null(strstr(err.cause, "hunter2"));
	assert_int_equal(parse(&arena, "\"a\\u0000b\"", &root, &err), -EINVAL);
	assert_int_equal(parse(&arena, "", &root, &err), -EINVAL);
	assert_int_equal(parse(&arena, memset(deep, '[', DOC_DEPTH_MAX + 1), &root, &err), -EINVAL);
	assert_contains(err.cause, "deeper");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_and_durations),
		cmocka_unit_test(signals_by_name_and_number),
		cmocka_unit_test(paths_are_cleaned),
		cmocka_unit_test(escaping_keeps_text_and_nothing_else),
		cmocka_unit_test(lists_end_in_null),
		cmocka_unit_test(json_keeps_lines_and_values),
		cmocka_unit_test(json_errors_quote_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
