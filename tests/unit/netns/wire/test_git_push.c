#include "netns/wire/git_push.h"

#include "base/text.h"
#include "spec/net/push_rule.h"
#include "tests/unit/unit.h"

#define ID "1234567890123456789012345678901234567890"
#define ZERO "0000000000000000000000000000000000000000"
#define COMMAND ZERO " " ID " refs/heads/a\n"
#define CERT "push-cert|report-status", "certificate version 0.1\n", "pusher ann 1 +0000\n", "\n"
#define SIGNATURE "-----BEGIN PGP SIGNATURE-----\n", "\n", "AAAA\n", "-----END PGP SIGNATURE-----\n"

/* An empty line is a flush, and '|' is a NUL. */
static struct bytes packets(struct arena *arena, const struct strlist *lines)
{
	struct strlist framed = { 0 };

	vec_each(line, lines)
		vec_push(arena, &framed,
			 arena_printf(arena, "%04zx%s", **line ? strlen(*line) + 4 : 0, *line));
	char *text = strlist_join(arena, &framed, "");
	size_t len = strlen(text);

	for (char *bar = text; (bar = strchr(bar, '|'));)
		*bar++ = '\0';
	return (struct bytes){ text, len };
}

static void only_what_git_writes_is_taken(void **state)
{
	static const struct {
		enum parse result;
		const char *lines[16];
	} rows[] = {
		{ PARSE_DONE, { "" } },
		{ PARSE_DONE, { "shallow " ID "\n", COMMAND, COMMAND, "" } },
		{ PARSE_DONE, { CERT, COMMAND, SIGNATURE, "push-cert-end\n", "" } },
		{ PARSE_MORE, { ZERO " " ID " refs/heads/a|push-options", "" } },
		{ PARSE_BAD, { COMMAND, "shallow " ID } },
		{ PARSE_BAD, { COMMAND COMMAND } },
		{ PARSE_BAD, { COMMAND, ZERO " " ID " refs/heads/a|push-options" } },
		{ PARSE_BAD, { ZERO " " ID ID " refs/heads/a" } },
		{ PARSE_BAD, { COMMAND, CERT } },
		{ PARSE_BAD, { "push-cert", COMMAND } },
		{ PARSE_BAD, { CERT, ZERO " " ID " refs/heads/a" } },
		{ PARSE_BAD, { CERT, COMMAND, "" } },
		{ PARSE_BAD, { CERT, COMMAND, SIGNATURE, COMMAND } },
		{ PARSE_BAD, { CERT, COMMAND, SIGNATURE, SIGNATURE } },
		{ PARSE_BAD, { CERT, COMMAND, SIGNATURE, "push-cert-end\n", COMMAND } },
	};
	static const char *const lengths[] = { "0001", "0004", "00 8", "+008", "ffff" };
	auto_arena struct arena arena = { 0 };

	(void)state;
	array_each(row, rows) {
		struct strlist lines = { 0 };

		strlist_add_all(&arena, &lines, row->lines);
		if (git_push_parse(&arena, packets(&arena, &lines), &(struct git_push){ 0 }) != row->result)
			fail_msg("row %td", row - rows);
	}
	array_each(text, lengths)
		assert_int_equal(git_push_parse(&arena, (struct bytes){ *text, 4 }, &(struct git_push){ 0 }),
				 PARSE_BAD);
}

static struct strlist random_push(struct rng *rng, struct arena *arena, struct git_push *made)
{
	bool is_signed = rng_below(rng, 2);
	int digits = rng_below(rng, 2) ? 40 : 64;
	struct strlist lines = { 0 };
	char name[16];

	if (is_signed)
		strlist_add_all(arena, &lines, (const char *[]){ CERT, NULL });
	for (size_t left = 1 + rng_below(rng, 20); left--;) {
		struct git_command command = {
			arena_printf(arena, "refs/%s", rng_text(rng, name, 1 + rng_below(rng, 15), "ab/0")),
			rng_below(rng, 2)
		};

		vec_push(arena, &made->commands, command);
		vec_push(arena, &lines,
			 arena_printf(arena, "%.*s %.*s %s\n", digits, ID ID, digits,
				      command.deletes ? ZERO ZERO : ID ID, command.ref));
	}
	if (is_signed)
		strlist_add_all(arena, &lines, (const char *[]){ SIGNATURE, "push-cert-end\n", NULL });
	vec_push(arena, &lines, "");
	return lines;
}

static void every_command_is_found_wherever_the_bytes_are_split(void **state)
{
	struct rng rng = rng_seeded(1);

	(void)state;
	for (int round = 0; round < 500; round++) {
		auto_arena struct arena arena = { 0 };
		struct git_push made = { 0 }, found = { 0 };
		struct strlist lines = random_push(&rng, &arena, &made);
		struct bytes bytes = packets(&arena, &lines);

		for (size_t len = 0; len < bytes.len; len += 1 + rng_below(&rng, 200))
			assert_int_equal(git_push_parse(&arena, (struct bytes){ bytes.data, len }, &found),
					 PARSE_MORE);
		assert_int_equal(git_push_parse(&arena, bytes, &found), PARSE_DONE);
		assert_int_equal(found.commands.len, made.commands.len);
		for (size_t at = 0; at < made.commands.len; at++) {
			assert_string_equal(found.commands.items[at].ref, made.commands.items[at].ref);
			assert_int_equal(found.commands.items[at].deletes, made.commands.items[at].deletes);
		}
	}
}

static void commands_past_the_limit_are_refused(void **state)
{
	auto_arena struct arena arena = { 0 };
	struct strlist lines = { 0 };

	(void)state;
	while (lines.len * strlen(COMMAND) < GIT_PUSH_MAX)
		vec_push(&arena, &lines, COMMAND);
	assert_int_equal(git_push_parse(&arena, packets(&arena, &lines), &(struct git_push){ 0 }), PARSE_BAD);
}

static void a_pattern_names_only_well_formed_branches(void **state)
{
	const struct strlist patterns = { (const char *[]){ "agent/*" }, 1 };
	static const char *const others[] = { "refs/heads/agent/",	 "refs/heads/agent/../main",
					      "refs/heads/agent/a.lock", "refs/heads/Agent/a",
					      "refs/tags/agent/a",	 "agent/a",
					      "refs/heads/agent/a\\b" };

	(void)state;
	assert_true(push_allows(&patterns, "refs/heads/agent/a/b"));
	array_each(ref, others)
		assert_false(push_allows(&patterns, *ref));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_git_writes_is_taken),
		cmocka_unit_test(every_command_is_found_wherever_the_bytes_are_split),
		cmocka_unit_test(commands_past_the_limit_are_refused),
		cmocka_unit_test(a_pattern_names_only_well_formed_branches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
