/*
 * From a request to the recipe for later starts, and back. A later start has the policy and the plain -e
 * values of the first. It takes from files and the environment only the variables that the first took, and
 * refuses a path that has come to lead elsewhere.
 */
#pragma once

#include "runtime/state/recipe.h"
#include "spec/compile/compile.h"

struct memory {
	struct recipe recipe;
	struct pairlist secrets; /* those that are at hand; never stored */
	struct pairlist filed;	 /* likewise, what the env files gave, since any of it may be a secret */
};

/* remember.c */

void remember(struct arena *arena, const struct request *request, const struct facts *facts,
	      const struct plan *plan, struct memory *memory);
/* Where PATH leads now. */
const char *remember_path(struct arena *arena, const char *cwd, const char *path);

/* recall.c */

/* Reads the recipe in the container's folder, and changes to the folder that it was made in. */
int recall_load(struct arena *arena, const char *folder, struct memory *memory, struct err *err);
/* Likewise, with only what shapes its view of files, which needs no secret. */
int recall_load_files(struct arena *arena, const char *folder, struct memory *memory, struct err *err);
/* Only reads it. */
int recall_recipe(struct arena *arena, const char *folder, struct recipe *recipe, struct err *err);
/* Checks the paths, reads the secrets, and gives the flags. */
int recall_flags(struct arena *arena, struct memory *memory, struct strlist *flags, struct err *err);
/* For the REQUEST that those flags gave: adds the policy, the command and the variables. */
int recall_request(struct arena *arena, const struct memory *memory, struct request *request,
		   struct err *err);
/* For a supervisor that starts again, and still has its REQUEST: checks the paths, and sets the variables. */
int recall_again(struct arena *arena, struct memory memory, struct request *request, struct err *err);
