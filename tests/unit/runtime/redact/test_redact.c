#include <stdio.h>

#include "runtime/redact/redact.h"
#include "spec/secrets/shapes.h"
#include "tests/unit/unit.h"

#define R REDACTED
#define SECRET "Zq7 w/Xv+k9?>~Lm2&Tt"
#define BODY "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
/* In two parts, so that scanners for committed keys pass over this file. */
#define BEGIN(kind)                  \
	"-----BEGIN " kind "PRIVATE" \
	" KEY-----"
#define END(kind)                  \
	"-----END " kind "PRIVATE" \
	" KEY-----"

static struct arena arena;
static VEC(char) output;

static void collect(void *context, const char *bytes, size_t len)
{
	(void)context;
	for (size_t i = 0; i < len; i++)
		vec_push(&arena, &output, bytes[i]);
}

static const char *taken(void)
{
	const char *text = arena_copy(&arena, output.items, output.len);

	output.len = 0;
	return text;
}

static struct redactor *redactor_for(const char *const *secrets)
{
	struct strlist list = { 0 };

	strlist_add_all(&arena, &list, secrets);
	output.len = 0;
	return redactor_new(&arena, &list, collect, NULL);
}

#define REDACTOR(...) redactor_for((const char *[]){ __VA_ARGS__, NULL })

static const char *feed(struct redactor *redactor, const char *text)
{
	redactor_feed(redactor, text, strlen(text));
	return taken();
}

static const char *feed_and_pause(struct redactor *redactor, const char *text)
{
	redactor_feed(redactor, text, strlen(text));
	redactor_pause(redactor);
	return taken();
}

static const char *whole(struct redactor *redactor, const char *text)
{
	redactor_feed(redactor, text, strlen(text));
	redactor_end(redactor);
	return taken();
}

/* Wrapped after WIDTH characters with BREAK. */
static const char *base64(const char *text, const char *last_two, size_t width, const char *line_break)
{
	const char *alphabet = arena_printf(
		&arena, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%s", last_two);
	size_t bits = strlen(text) * 8;
	char *result = arena_alloc(&arena, bits + 8), *out = result;

	for (size_t bit = 0; bit < bits; bit += 6) {
		unsigned value = 0;

		for (size_t i = bit; i < bit + 6; i++)
			value = value << 1 | (i < bits && text[i / 8] >> (7 - i % 8) & 1);
		*out++ = alphabet[value];
		if ((bit / 6 + 1) % width == 0)
			out = stpcpy(out, line_break);
	}
	return result;
}

static const struct pair cases[] = {
	{ "a " SECRET " b", "a " R " b" },
	{ SECRET SECRET, R },
	{ "Zq7 w/Xv+k9?>~Lm2&T!", NULL },
	{ "?k=Zq7%20w%2FXv%2Bk9%3F%3E~Lm2%26Tt&", "?k=" R "&" },
	{ "Zq7%20w/Xv%2Bk9%3F%3E~Lm2%26Tt", R },
	{ "Zq7+w%2FXv%2Bk9%3F%3E%7ELm2%26Tt", R },
	{ "Zq7%20w%2fXv%2bk9%3f%3e~Lm2%26Tt", R },
	{ "one\"line\ntwo\n", R "\n" },
	{ "one\"line\r\ntwo\r\n", R "\r\n" },
	{ "{\"k\":\"one\\\"line\\ntwo\"}", "{\"k\":\"" R "\"}" },
	{ "ghp_" BODY ".", R "." },
	{ "x github_pat_11" BODY "_" BODY " y", "x " R " y" },
	{ "glpat-" BODY " glrt-" BODY, R " " R },
	{ "key sk-ant-api03-" BODY "\n", "key " R "\n" },
	{ "\033[1;31msk-" BODY "\033[0m", "\033[1;31m" R "\033[0m" },
	{ "a\\nsk-" BODY, "a\\n" R },
	{ "sk_live_" BODY " xoxb-12-34-" BODY, R " " R },
	{ "AKIA"
	  "ABCDEFGH12345678,AIza" BODY,
	  R "," R },
	{ "hf_" BODY " npm_" BODY " pypi-" BODY, R " " R " " R },
	{ "jwt eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln end", "jwt " R " end" },
	{ "> Authorization: Basic dTpw\r\n", "> Authorization: Basic " R "\r\n" },
	{ "{\"authorization\": \"abc def\"}", "{\"authorization\": \"" R "\"}" },
	{ "use bearer " BODY " now", "use bearer " R " now" },
	{ "postgres://me:p@ss@db.test:5432/x", "postgres://me:" R "@db.test:5432/x" },
	{ "redis://:pw@db.test", "redis://:" R "@db.test" },
	{ "?access_token=abc&x=1 DB_PASSWORD='a b' secret=\"c d\"",
	  "?access_token=" R "&x=1 DB_PASSWORD='" R "' secret=\"" R "\"" },
	{ "a\n" BEGIN("RSA ") "\r\n" BODY "\r\nAb==\r\n" END("RSA ") "\r\n" BODY, "a\n" R "\r\n" BODY },
	{ "\"" BEGIN("") "\\n" BODY "\\n" END("") "\\n\"", "\"" R "\\n\"" },
	{ "1: " BEGIN("EC ") "\n2: " BODY "\n3: " END("EC "), "1: " R ": " R "\n3: " R },
	{ "secret=" BEGIN("") "\n" BODY "\n" END(""), "secret=" R },
	{ "-----BEGIN CERTIFICATE-----\n" BODY "\n-----END CERTIFICATE-----\n", NULL },
	{ "task-list-of-many-long-words disk-usage-by-every-folder sk-learn npm_config_registry hf_hub",
	  NULL },
	{ "the bearer of news; if token==x; token= ; Authorization is needed", NULL },
	{ "http://ok.test:8080/a@b ssh://git@ok.test:22/x http://[::1]:80 eyJhbGciOiJub25lIn0", NULL },
};

static void test_each_case_at_every_split(void **state)
{
	struct redactor *redactor = REDACTOR(SECRET, "one\"line\r\ntwo\n", "abc");

	(void)state;
	array_each(item, cases)
		for (size_t cut = 0; cut <= strlen(item->key); cut++) {
			redactor_feed(redactor, item->key, cut);
			assert_string_equal(whole(redactor, item->key + cut),
					    item->value ? item->value : item->key);
		}
}

/* Long runs of ordinary text are passed over in leaps. */
static void assert_found_at_every_offset(struct redactor *redactor, const char *text)
{
	static const char filler[] = "a b c d e f g h i j k l m n o p q r s t u v w x y z a b c d e f g h i "
				     "j k l m n o p q r s t u v w x y z";
	const char *expected = arena_strdup(&arena, whole(redactor, arena_printf(&arena, " %s\n", text)));

	for (int before = 64; before < 96; before++) {
		const char *padded = arena_printf(&arena, "%.*s %s\n%s", before, filler, text, filler);

		assert_string_equal(whole(redactor, padded),
				    arena_printf(&arena, "%.*s%s%s", before, filler, expected, filler));
	}
}

static void test_secrets_amid_ordinary_text(void **state)
{
	(void)state;
	for (size_t len = REDACT_SECRET_MIN; len < 12; len++) {
		const char *secret = arena_copy(&arena, BODY, len);
		struct redactor *redactor = REDACTOR(secret);

		assert_string_equal(whole(redactor, secret), R);
		assert_found_at_every_offset(redactor, secret);
		for (int cut = 4; cut < (int)len; cut++)
			assert_found_at_every_offset(
				redactor, arena_printf(&arena, "%.*s\r%s", cut, secret, secret + cut));
	}
	struct redactor *redactor = REDACTOR(BODY);

	for (int cut = 1; cut < 9; cut++) {
		const char *wrapped =
			arena_printf(&arena, "%0*d%.*s\n%s", 60 - cut, 0, cut, BODY, &BODY[cut]);

		assert_string_equal(whole(redactor, wrapped), arena_printf(&arena, "%0*d" R, 60 - cut, 0));
		assert_found_at_every_offset(redactor, wrapped);
	}
	for (const struct shape *shape = shape_table; shape->prefix; shape++) {
		char *text = arena_printf(&arena, "%s" BODY, shape->prefix);

		if (strchr(text, '?'))
			*strchr(text, '?') = 'b';
		assert_found_at_every_offset(redactor, text);
	}
}

static void test_base64_at_every_alignment_and_line_break(void **state)
{
	static const char *const alphabets[] = { "+/", "-_" }, *const breaks[] = { "", "\n", "\r\n" };
	struct redactor *redactor = REDACTOR(SECRET);

	(void)state;
	for (int before = 0; before < 70; before++)
		array_each(alphabet, alphabets)
			array_each(line_break, breaks) {
				const char *text = arena_printf(&arena, "%*s" SECRET "after", before, "");
				const char *encoded = base64(text, *alphabet, 76, *line_break);
				const char *result = whole(redactor, encoded), *mark = strstr(result, R);

				assert_non_null(mark);
				assert_null(strstr(mark + 1, R));
				assert_true(strlen(encoded) - (strlen(result) - strlen(R)) >=
					    strlen(SECRET) * 8 / 6 - 1);
			}
}

static void test_overlapping_and_long_secrets_leave_nothing(void **state)
{
	struct rng rng = rng_seeded(1);
	char big[20001];

	(void)state;
	assert_string_equal(whole(REDACTOR("abcdef", "defghi", "cdefghijk"), "<abcdefghijk>"), "<" R ">");
	assert_string_equal(whole(REDACTOR("cdef", "abcdefgh"), "<abcdefg>"), "<ab" R "g>");
	assert_string_equal(
		whole(REDACTOR("a\nbcd"), "some ordinary words come first: a\r\nbcd, and more follow"),
		"some ordinary words come first: " R ", and more follow");
	struct redactor *redactor = REDACTOR(rng_text(&rng, big, sizeof(big) - 1, "0123456789abcdef"));

	assert_string_equal(whole(redactor, arena_printf(&arena, "<%s>", big)), "<" R ">");
	assert_true(strlen(whole(redactor, base64(big, "+/", 64, "\r\n"))) <= strlen(R) + 1);
}

static void test_prompts_and_whole_lines_are_not_held(void **state)
{
	static const char *const prompts[] = { "Password: ", "Enter token=", "Authorization: ", "$ ",
					       "done Zq7\n" };
	struct redactor *redactor = REDACTOR(SECRET);

	(void)state;
	array_each(prompt, prompts) {
		assert_string_equal(feed(redactor, *prompt), *prompt);
		redactor_end(redactor);
	}
	assert_string_equal(feed(redactor, "is " SECRET), "is " R);
	for (const char *key = "\ngit ask-me Zq7\ncurl http://localhost:8080/ -H sk-a"; *key; key++)
		assert_int_equal(*feed_and_pause(redactor, (char[]){ *key, 0 }), *key);
}

static void test_a_pause_inside_a_secret_shows_at_most_three_bytes(void **state)
{
	static const struct pair secrets[] = { { SECRET, "" },
					       { "ghp_" BODY, "ghp_" },
					       { "x://u:" BODY "@", "x://u:" } };

	(void)state;
	array_each(secret, secrets) {
		struct redactor *redactor = REDACTOR(SECRET);
		const char *shown = "";

		for (const char *byte = secret->key; *byte; byte++)
			shown = arena_printf(&arena, "%s%s", shown,
					     feed_and_pause(redactor, (char[]){ *byte, 0 }));
		shown = arena_printf(&arena, "%s%s", shown, whole(redactor, ""));
		assert_non_null(strstr(shown, R));
		assert_true((size_t)(strstr(shown, R) - shown) <= strlen(secret->value) + 3);
	}
}

/* Cases cut short and run together, several windows long. */
static const char *random_text(struct rng *rng)
{
	struct strlist parts = { 0 };

	for (int i = 0; i < 4000; i++) {
		const char *part = rng_below(rng, 8) ? rng_pick(rng, cases).key
						     : base64(BODY BODY SECRET, "+/", 60, "\r\n");
		size_t len = strlen(part);

		vec_push(&arena, &parts,
			 arena_copy(&arena, part, rng_below(rng, 2) ? len : rng_below(rng, len)));
	}
	return strlist_join(&arena, &parts, rng_below(rng, 2) ? "" : "\n");
}

static void test_the_result_is_the_same_wherever_the_input_is_split(void **state)
{
	struct rng rng = rng_seeded(2);

	(void)state;
	for (int round = 0; round < 12; round++) {
		struct redactor *redactor = REDACTOR(SECRET, round % 2 ? "one\"line\ntwo" : "ne\ntwo");
		const char *text = random_text(&rng), *expected = whole(redactor, text);

		assert_null(strstr(expected, SECRET));
		for (size_t rest = strlen(text), len; rest; text += len, rest -= len) {
			len = 1 + rng_below(&rng, (size_t)1 << round);
			len = len < rest ? len : rest;
			redactor_feed(redactor, text, len);
		}
		assert_true(strcmp(whole(redactor, ""), expected) == 0);
	}
}

static void test_endless_near_misses_pass_through(void **state)
{
	static const char *const units[] = { "a", "\r", "eyJ-", "://u:", "-----BEGIN " };
	static const char *const starts[] = { "", "eyJ", "://", "://u:", "aaaaa" };
	struct redactor *redactor = REDACTOR("aaaaaaaaaaaaaaaaaaaab");

	(void)state;
	array_each(start, starts)
		array_each(unit, units) {
			size_t fed = strlen(*start);

			redactor_feed(redactor, *start, fed);
			for (char block[4096]; fed < 100000; fed += strlen(block)) {
				for (char *out = block; out < block + 4000;)
					out = stpcpy(out, *unit);
				redactor_feed(redactor, block, strlen(block));
			}
			assert_true(output.len + 8192 > fed);
			assert_int_equal(strlen(whole(redactor, "")), fed);
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_case_at_every_split),
		cmocka_unit_test(test_secrets_amid_ordinary_text),
		cmocka_unit_test(test_base64_at_every_alignment_and_line_break),
		cmocka_unit_test(test_overlapping_and_long_secrets_leave_nothing),
		cmocka_unit_test(test_prompts_and_whole_lines_are_not_held),
		cmocka_unit_test(test_a_pause_inside_a_secret_shows_at_most_three_bytes),
		cmocka_unit_test(test_the_result_is_the_same_wherever_the_input_is_split),
		cmocka_unit_test(test_endless_near_misses_pass_through),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
