/*
 * What a later start of a container needs: the file "recipe" in its folder. It is a series of kinds and
 * texts, each ending in a NUL, since a command may hold any bytes. The first is "version". It holds no
 * secret's value.
 */
#pragma once

#include "base/file.h"
#include "base/vec.h"

#define RECIPE_FILE "recipe"

enum recipe_kind {
	RECIPE_CWD,
	RECIPE_FLAG,   /* --NAME=VALUE */
	RECIPE_WORD,   /* of the command */
	RECIPE_POLICY, /* the merged one, as JSON */
	RECIPE_SOURCE, /* a file that it came from */
	RECIPE_PLAIN,  /* NAME=VALUE */
	RECIPE_PASSED, /* the name of a variable that the environment gives */
	RECIPE_FILED,  /* ... that an env file gives */
	RECIPE_SET,    /* ... that env.set in a policy file gives */
	RECIPE_NEEDED, /* ... that the policy takes from the environment */
	RECIPE_PROXY,  /* network.upstream_proxy without the login, which a policy file gives */
	RECIPE_PATH,   /* as it was named; its place follows */
	RECIPE_PLACE,  /* where it led */

	RECIPE_LOST, /* what could not be stored */
};

struct recipe_item {
	enum recipe_kind kind;
	const char *text;
};

struct recipe VEC_OF(struct recipe_item);

/* In a flag, a word or a value, a variable's name between two of these stands for its value. Two alone stand
 * for one. */
#define RECIPE_MARK "\x01"

struct bytes recipe_format(struct arena *arena, const struct recipe *recipe);
/* The texts point into TEXT. */
int recipe_parse(struct arena *arena, struct bytes text, struct recipe *recipe, struct err *err);

/* The first text of that kind, or NULL. */
const char *recipe_get(const struct recipe *recipe, enum recipe_kind kind);
