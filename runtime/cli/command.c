#include "runtime/cli/command.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

/* The linker names the two ends of a section. */
extern const struct command *const commands_start[] __asm__("__start_commands");
extern const struct command *const commands_stop[] __asm__("__stop_commands");

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const struct command *const *)a)->name, (*(const struct command *const *)b)->name);
}

struct command_list command_list(struct arena *arena)
{
	struct command_list list = { 0 };

	for (const struct command *const *command = commands_start; command < commands_stop; command++)
		vec_push(arena, &list, *command);
	if (list.len)
		qsort(list.items, list.len, sizeof(const struct command *), by_name);
	return list;
}

static int print_commands(const char *program, const struct command_list *list)
{
	printf("Usage: %s COMMAND [FLAGS] [ARGUMENTS]\n\n", program);
	vec_each(command, list)
		if ((*command)->summary)
			printf("  %-12s %s\n", (*command)->name, (*command)->summary);
	printf("\n'%s COMMAND --help' lists a command's flags.\n", program);
	return 0;
}

static int run_command(struct arena *arena, const char *program, const struct command *command, char **argv,
		       struct err *err)
{
	struct invocation call = { .arena = arena,
				   .options = arena_alloc(arena, command->options_size),
				   .err = err };
	int r = flags_parse(arena, command->flags, command->stop_at_word, argv, call.options, &call.arguments,
			    err);
	size_t words = call.arguments.words.len;

	TRY(r);
	if (r) {
		printf("Usage: %s %s %s\n\n%s\n", program, command->name, command->usage,
		       command->summary ? command->summary : "");
		flags_print(command->flags);
		return 0;
	}
	if (words < command->min_words || words > command->max_words) {
		err_msg(err, EINVAL, "too %s arguments", words < command->min_words ? "few" : "many");
		return err_remedy(err, "use: %s %s %s", program, command->name, command->usage);
	}
	return command->run(&call);
}

int command_dispatch(struct arena *arena, const char *program, char **argv, struct err *err)
{
	struct command_list list = command_list(arena);
	struct nearest nearest = { .typed = argv[0] };

	if (!argv[0]) {
		err_msg(err, EINVAL, "no command given");
		return err_remedy(err, "'%s --help' lists them", program);
	}
	if (streq(argv[0], "help") && argv[1])
		return command_dispatch(arena, program, (char *[]){ argv[1], (char *)"--help", NULL }, err);
	if (streq(argv[0], "help") || streq(argv[0], "--help") || streq(argv[0], "-h"))
		return print_commands(program, &list);
	vec_each(command, &list)
		if (streq((*command)->name, argv[0]))
			return run_command(arena, program, *command, argv + 1, err);
	vec_each(command, &list)
		nearest_offer(&nearest, (*command)->name);
	err_msg(err, EINVAL, "unknown command '%s'", argv[0]);
	return err_remedy(err, "did you mean '%s'?", nearest.best);
}
