/* A command is one file that ends in COMMAND(...). The program's table is whatever is linked into it. */
#pragma once

#include "runtime/cli/flags.h"

struct invocation {
	struct arena *arena;
	const char *spelling; /* the name that the command was called by */
	char **argv;	      /* what came after it */
	void *options;	      /* options_size bytes, zeroed and then set by the flags */
	struct arguments arguments;
	struct err *err;
};

struct command {
	const char *name; /* one word, or a group and a word: "volume ls" */
	const char *also; /* other spellings, parted by commas: "container ls, container list" */
	const char *usage, *summary;
	const struct flag *flags[5]; /* up to four tables */
	size_t options_size;
	bool stop_at_word;
	unsigned min_words, max_words;
	/* Returns the exit status, or a negative errno with `err` set. */
	int (*run)(const struct invocation *call);
};

enum {
	ANY_WORDS = 1 << 30
};

#define COMMAND(id, ...)                                                                                   \
	static const struct command command_##id = { __VA_ARGS__ };                                        \
	__attribute__((used, section("commands"))) static const struct command *const command_entry_##id = \
		&command_##id

/* Finds ARGV[0], parses the rest and runs it; prints the help where that is asked for. Returns as `run` does.
 */
int command_dispatch(struct arena *arena, const char *program, char **argv, struct err *err);
