#include "runtime/cli/flags.h"
#include "tests/unit/unit.h"

struct options {
	bool tty, input;
	struct strlist env;
};

static const struct flag flags[] = {
	{ "tty", 't', NULL, flag_bool, offsetof(struct options, tty), "" },
	{ "interactive", 'i', NULL, flag_bool, offsetof(struct options, input), "" },
	{ "env", 'e', "X", flag_strings, offsetof(struct options, env), "" },
	{ 0 },
};

static struct arena arena;
static struct options options;
static struct arguments arguments;
static struct err err;

static int parse(const char *line, bool stop_at_word)
{
	options = (struct options){ 0 };
	return flags_parse(&arena, (const struct flag *[]){ flags, NULL }, stop_at_word,
			   (char **)strlist_split(&arena, line, ' ').items, &options, &arguments, &err);
}

static void every_spelling(void **state)
{
	(void)state;
	assert_int_equal(parse("-ite a -eb -e=c --env d --env=e=f --tty=false", false), 0);
	assert_string_equal(strlist_join(&arena, &options.env, " "), "a b c d e=f");
	assert_true(options.input && !options.tty);
	assert_int_equal(parse("--help", false), 1);
}

static void flags_end(void **state)
{
	(void)state;
	assert_int_equal(parse("image -t", true), 0);
	assert_true(!options.tty && !arguments.after_dashes && arguments.words.len == 2);
	assert_int_equal(parse("name -t", false), 0);
	assert_true(options.tty && arguments.words.len == 1);
	assert_int_equal(parse("-- -t --", true), 0);
	assert_true(!options.tty && arguments.after_dashes && arguments.words.len == 2);
}

static void mistakes_are_named(void **state)
{
	(void)state;
	assert_int_equal(parse("--evn=SECRET", false), -EINVAL);
	assert_string_equal(err.cause, "unknown flag --evn");
	assert_string_equal(err.remedy, "did you mean --env?");
	assert_int_equal(parse("--env", false), -EINVAL);
	assert_int_equal(parse("--tty=maybe", false), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling),
		cmocka_unit_test(flags_end),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
