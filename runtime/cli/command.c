#include "runtime/cli/command.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

/* The linker names the two ends of a section. */
extern const struct command *const commands_start[] __asm__("__start_commands");
extern const struct command *const commands_stop[] __asm__("__stop_commands");

struct spelling {
	const char *words;
	const struct command *command;
};

struct spellings VEC_OF(struct spelling);

static int by_words(const void *a, const void *b)
{
	return strcmp(((const struct spelling *)a)->words, ((const struct spelling *)b)->words);
}

/* The spellings that start with PREFIX, without it. */
static struct spellings spellings_after(struct arena *arena, const char *prefix)
{
	struct spellings list = { 0 };

	for (const struct command *const *command = commands_start; command < commands_stop; command++) {
		struct strlist names = strlist_split(arena, (*command)->also ?: "", ',');

		vec_push(arena, &names, (*command)->name);
		vec_each(name, &names)
			if (text_after(*name, prefix))
				vec_push(arena, &list, { text_after(*name, prefix), *command });
	}
	return list;
}

/* A group takes one line. */
static int print_commands(struct arena *arena, const char *program, struct spellings list)
{
	const char *group = "\n";

	if (list.len)
		qsort(list.items, list.len, sizeof(*list.items), by_words);
	printf("Usage: %s COMMAND [FLAGS] [ARGUMENTS]\n\n", program);
	vec_each(one, &list) {
		int len = (int)strcspn(one->words, " ");

		if (!one->command->summary || *one->words == '-' || text_after(one->words, group))
			continue;
		if (one->words[len])
			group = arena_copy(arena, one->words, (size_t)len + 1);
		printf("  %-12.*s %s\n", len, one->words,
		       one->words[len] ? arena_printf(arena, "The %scommands", group)
				       : one->command->summary);
	}
	printf("\n'%s COMMAND --help' lists a command's flags.\n", program);
	return 0;
}

static int run_command(struct arena *arena, const char *program, const struct command *command,
		       const char *spelling, char **argv, struct err *err)
{
	struct invocation call = { .arena = arena,
				   .spelling = spelling,
				   .argv = argv,
				   .options = arena_alloc(arena, command->options_size),
				   .err = err };
	int r = flags_parse(arena, command->flags, command->stop_at_word, argv, call.options, &call.arguments,
			    err);
	size_t words = call.arguments.words.len;

	TRY(r);
	if (r) {
		printf("Usage: %s %s %s\n\n%s\n", program, spelling, command->usage,
		       command->summary ? command->summary : "");
		flags_print(command->flags);
		return 0;
	}
	if (words < command->min_words || words > command->max_words) {
		err_msg(err, EINVAL, "too %s arguments", words < command->min_words ? "few" : "many");
		return err_remedy(err, "use: %s %s %s", program, spelling, command->usage);
	}
	return command->run(&call);
}

/* GROUP is "", or a group's name and a space. */
static int dispatch(struct arena *arena, const char *program, const char *group, char **argv, struct err *err)
{
	struct spellings list = spellings_after(arena, group);
	const char *caller = text_trim(arena_printf(arena, "%s %s", program, group));
	struct nearest nearest = { .typed = argv[0] };

	if (!argv[0]) {
		err_msg(err, EINVAL, "no command given");
		return err_remedy(err, "'%s --help' lists them", caller);
	}
	if (streq(argv[0], "help") && argv[1])
		return dispatch(arena, program, group,
				(char *[]){ argv[1], argv[2] ?: (char *)"--help", (char *)"--help", NULL },
				err);
	if (streq(argv[0], "help") || streq(argv[0], "--help") || streq(argv[0], "-h"))
		return print_commands(arena, caller, list);
	vec_each(one, &list) {
		const char *rest = strchr(argv[0], ' ') ? NULL : text_after(one->words, argv[0]);

		if (rest && !*rest)
			return run_command(arena, program, one->command,
					   arena_printf(arena, "%s%s", group, one->words), argv + 1, err);
		if (rest && *rest == ' ')
			return dispatch(arena, program, arena_printf(arena, "%s ", argv[0]), argv + 1, err);
	}
	vec_each(one, &list)
		nearest_offer(&nearest, arena_copy(arena, one->words, strcspn(one->words, " ")));
	err_msg(err, EINVAL, "unknown command '%s%s'", group, argv[0]);
	return err_remedy(err, "did you mean '%s%s'?", group, nearest.best);
}

int command_dispatch(struct arena *arena, const char *program, char **argv, struct err *err)
{
	return dispatch(arena, program, "", argv, err);
}
