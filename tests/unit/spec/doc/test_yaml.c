#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/doc/yaml.h"
#include "spec/doc/yaml_edit.h"
#include "tests/unit/unit.h"

static struct arena arena;
static struct err err;

static struct bytes bytes_of(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

/* The document as one line of JSON, or the error. */
static const char *as_json(const char *text)
{
	struct doc *root;

	if (yaml_parse(&arena, "f", bytes_of(text), &root, &err) < 0)
		return arena_printf(&arena, "%s; %s", err.cause, err.remedy);
	return text_trim((char *)json_format(&arena, root, false).data);
}

static void reads_types_aliases_and_merges(void **state)
{
	static const struct pair cases[] = {
		{ "a: [1, -2.5, 010, '1', 80:80, True, no, ~, !!str 5]",
		  "{\"a\":[1,-2.5,\"010\",\"1\",\"80:80\",true,\"no\",null,\"5\"]}" },
		{ "\xef\xbb\xbf# c\r\n\r\na:  x  \r\n", "{\"a\":\"x\"}" },
		{ "a: &x [1]\nb: *x\nc: 2", "{\"a\":[1],\"b\":[1],\"c\":2}" },
		{ "a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}",
		  "{\"a\":{\"p\":1,\"q\":2},\"b\":{\"p\":1,\"q\":3}}" },
		{ "---\na: 1\n---\n", "{\"a\":1}" },
		{ "# nothing\n", "null" },
	};

	(void)state;
	array_each(each, cases)
		assert_string_equal(as_json(each->key), each->value);
}

static void refuses_with_the_line(void **state)
{
	static const struct pair cases[] = {
		{ "a: 1\nb: 2\na: 3", "f:3: repeated key 'a' (first on line 1)" },
		{ "a:\n  - *.ok.test", "f:2: invalid YAML" },
		{ "a:\n  - *ok", "f:2: a value that starts with * is a YAML alias" },
		{ "a: &x [*x]", "f:1: a value that starts with *" },
		{ "a:\n  - !ok.test", "f:2: a value that starts with !" },
		{ "a: 1\n---\nb: 2", "f:3: a second YAML document" },
		{ "a: \"\\0\"", "f:1: a string holds a NUL" },
		{ "a: 1\nb: \xff", "f:2: invalid YAML" },
		{ "a:\n\tb: 1", "indent with plain spaces" },
		{ "[a]: 1", "f:1: a list or a map stands where a key should" },
		{ "<<: 1", "f:1: << takes a map" },
	};

	(void)state;
	array_each(each, cases)
		assert_contains(as_json(each->key), each->value);
}

static const char *nested(size_t depth, const char *core)
{
	char *opening = memset(arena_alloc(&arena, depth + 1), '[', depth);
	char *closing = memset(arena_alloc(&arena, depth + 1), ']', depth);

	return arena_printf(&arena, "%s%s%s", opening, core, closing);
}

static void holds_its_limits(void **state)
{
	const char *laughs = "a0: &a0 [x, x, x, x, x, x, x, x]\n";

	(void)state;
	assert_string_equal(as_json(nested(64, "1")), nested(64, "1"));
	assert_contains(as_json(nested(65, "1")), "limit of 64 levels");
	assert_contains(as_json(nested(400000, "1")), "limit of 64 levels");
	assert_contains(as_json(arena_printf(&arena, "- &a %s\n- %s", nested(40, "1"), nested(40, "*a"))),
			"limit of 64 levels");
	assert_contains(as_json(nested(YAML_SIZE_MAX, "")), "larger than the limit");
	for (int i = 0; i < 30; i++)
		laughs = arena_printf(&arena, "%sa%d: &a%d [*a%d, *a%d, *a%d]\n", laughs, i + 1, i + 1, i, i,
				      i);
	assert_contains(as_json(laughs), "aliases expand past the limit");
}

static const char *random_text(struct rng *rng)
{
	static const char *const odd[] = { "null", "No",  "~", "1",	   "0x1f", "<<",
					   "a: b", "- x", "#", "\xc3\xa9", "" };
	size_t len = rng_below(rng, 7);

	return rng_below(rng, 3)
		       ? rng_text(rng, arena_alloc(&arena, len + 1), len, "ab1.:*[]{},#'\" \n\t\\&!-%@")
		       : rng_pick(rng, odd);
}

static void add_random(struct rng *rng, struct doc *parent, const char *key, unsigned depth)
{
	size_t kind = depth ? rng_below(rng, 4) : 0;

	if (kind < 2) {
		doc_add_string(&arena, parent, key, random_text(rng));
		return;
	}
	struct doc *node = doc_add(&arena, parent, key, kind == 2 ? DOC_LIST : DOC_MAP);

	for (size_t i = rng_below(rng, 4); i > 0; i--)
		add_random(rng, node, kind == 2 ? NULL : arena_printf(&arena, "%zu%s", i, random_text(rng)),
			   depth - 1);
}

static void what_is_written_reads_back(void **state)
{
	struct rng rng = rng_seeded(1);

	(void)state;
	for (int round = 0; round < 2000; round++) {
		struct doc *root = doc_add(&arena, NULL, NULL, DOC_MAP);
		struct bytes text;

		add_random(&rng, root, "k", 3);
		assert_int_equal(yaml_format(&arena, root, &text, &err), 0);
		assert_string_equal(as_json(text.data),
				    text_trim((char *)json_format(&arena, root, false).data));
	}
}

static const char *with_item(const char *text, const char *item)
{
	struct bytes edited = bytes_of(text);
	struct doc list = { DOC_LIST };

	doc_add_string(&arena, &list, NULL, item);
	return yaml_edit_add(&arena, "f", &edited, "n.a", &list, &err) < 0 ? err.cause : edited.data;
}

static void moves_a_list_below_a_new_key(void **state)
{
	static const struct pair cases[] = {
		{ "n: [p] # c\n", "n: {\"a\": [p]} # c\n" },
		{ "n: [\n  p, # c\n]\nz: 1", "n: {\"a\": [\n  p, # c\n]}\nz: 1" },
		{ "{\"n\": []}", "{\"n\": {\"a\": []}}" },
		{ "n:\n- p", "n:\n  a:\n  - p" },
		{ "n: # c\r\n\r\n  # d\r\n  - p\r\n\r\nz: 1\r\n",
		  "n: # c\r\n  a:\r\n\r\n    # d\r\n    - p\r\n\r\nz: 1\r\n" },
		{ "n:\n- h: 1\n  m: |\n    t\n# z\n", "n:\n  a:\n  - h: 1\n    m: |\n      t\n# z\n" },
		{ "n: &l [p]\nz: *l", "f: cannot add to n without changing something else" },
		{ "n: 1", "f: cannot add to n without changing something else" },
	};

	(void)state;
	array_each(each, cases) {
		struct bytes text = bytes_of(each->key);
		int r = yaml_edit_nest(&arena, "f", &text, "n", "a", &err);

		assert_string_equal(r < 0 ? err.cause : text.data, each->value);
	}
}

static void adds_and_changes_nothing_else(void **state)
{
	static const struct pair cases[] = {
		{ "", "n:\n  a:\n    - x\n" },
		{ "# only", "# only\nn:\n  a:\n    - x\n" },
		{ "v: 1 # one", "v: 1 # one\nn:\n  a:\n    - x\n" },
		{ "n: # later\nz: 1\n", "n: # later\n  a:\n    - x\nz: 1\n" },
		{ "n:\n    d: [q]\n# z\nz: 1\n", "n:\n    d: [q]\n    a:\n      - x\n# z\nz: 1\n" },
		{ "n:\r\n  a:\r\n  - p # why\r\n  d: 1\r\n",
		  "n:\r\n  a:\r\n  - p # why\r\n  - x\r\n  d: 1\r\n" },
		{ "n:\n  a:\n    - h: 1\n      m: |\n        t\nz: 1",
		  "n:\n  a:\n    - h: 1\n      m: |\n        t\n    - x\nz: 1" },
		{ "\xef\xbb\xbfn: {a: [\xc3\xa9,]} # c", "\xef\xbb\xbfn: {a: [\xc3\xa9, \"x\",]} # c" },
		{ "n: {a: []}", "n: {a: [\"x\"]}" },
		{ "n:\n  a: p # c\n", "n:\n  a: [\"p\", \"x\"] # c\n" },
		{ "n: false # c\n", "n: {\"a\": [\"x\"]} # c\n" },
		{ "{\n\t\"v\": 1\n}\n", "{\n\t\"v\": 1, \"n\": {\"a\": [\"x\"]}\n}\n" },
		{ "n: {a: &l [p], d: *l}", "f: cannot add to n.a without changing something else" },
		{ "n: [p]", "f: cannot add to n.a without changing something else" },
	};

	(void)state;
	array_each(each, cases)
		assert_string_equal(with_item(each->key, "x"), each->value);
}

static void added_text_stays_one_string(void **state)
{
	static const char *const bases[] = { "n:\n  a:\n    - p\n", "n: {a: [p]}", "n:\n  a: p\n" };
	struct rng rng = rng_seeded(2);

	(void)state;
	for (int round = 0; round < 1000; round++) {
		const char *item = random_text(&rng);
		struct doc *root;

		assert_int_equal(yaml_parse(&arena, "f", bytes_of(with_item(rng_pick(&rng, bases), item)),
					    &root, &err),
				 0);
		assert_string_equal(doc_get(doc_get(root, "n"), "a")->last->text, item);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_types_aliases_and_merges),
		cmocka_unit_test(refuses_with_the_line),
		cmocka_unit_test(holds_its_limits),
		cmocka_unit_test(what_is_written_reads_back),
		cmocka_unit_test(adds_and_changes_nothing_else),
		cmocka_unit_test(moves_a_list_below_a_new_key),
		cmocka_unit_test(added_text_stays_one_string),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
